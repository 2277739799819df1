"""Serving an application on a port."""

from __future__ import annotations

import asyncio
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, TypeAlias

import uvicorn

from koog import ConfigError
from koog.plugins import Bounds, checked
from koog_server._guard import Guard, is_loopback

Address: TypeAlias = str | IPv4Address | IPv6Address
Port: TypeAlias = Annotated[int, Bounds(ge=0, le=65535)]

_LAST_BYTES_SECONDS = 3


def _announce(url: str) -> None:
    print(f"Serving on {url}", file=sys.stderr, flush=True)


@checked
class Listener:
    """Serves a guarded application with uvicorn.

    Args:
        app: The application.
        address: Where to listen. Any but a loopback address needs a guard that authenticates.
        port: The port, or 0 for a free one.
        drain: Awaited on SIGTERM, Ctrl-C or cancellation, while connections are still open. A
            second signal cancels it.
        on_ready: Called with the URL once the port is open. The default prints it to stderr.
    """

    def __init__(
        self,
        app: Guard,
        *,
        address: Address = "127.0.0.1",
        port: Port = 8000,
        drain: Callable[[], Awaitable[object]] | None = None,
        on_ready: Callable[[str], object] = _announce,
    ) -> None:
        address = str(address).strip("[]")
        if not is_loopback(address) and not app.authenticates:
            raise ConfigError(
                f"Anyone who can reach {address!r} could use this server. Set a token or your own "
                "authentication, or listen on 127.0.0.1."
            )
        self._app, self._address, self._port = app, address, port
        self._drain, self._on_ready = drain, on_ready

    async def serve(self) -> None:
        """Serve until SIGTERM, Ctrl-C or cancellation, and then drain."""
        config = uvicorn.Config(
            self._app,
            interface="asgi3",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=self._app.authenticates,
            timeout_graceful_shutdown=_LAST_BYTES_SECONDS,
        )
        _allow_many_connections()
        server, signalled = _Uvicorn(config), asyncio.Event()
        with await asyncio.to_thread(self._bind) as listening, _signals(signalled):
            serving = asyncio.create_task(server.serve([listening]))
            try:
                await _either(serving, server.ready)
                if server.started:
                    host = f"[{self._address}]" if ":" in self._address else self._address
                    self._on_ready(f"http://{host}:{listening.getsockname()[1]}")
                    await _either(serving, signalled)
            finally:
                signalled.clear()
                try:
                    if self._drain and server.started:
                        await self._finish(asyncio.ensure_future(self._drain()), signalled)
                finally:
                    server.should_exit = True
                    await serving

    async def _finish(self, draining: asyncio.Future[object], signalled: asyncio.Event) -> None:
        try:
            await _either(draining, signalled)
        finally:
            draining.cancel()
            await asyncio.wait([draining])
        if not draining.cancelled():
            draining.result()

    def _bind(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._address else socket.AF_INET
        try:
            listening = socket.create_server((self._address, self._port), family=family)
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on {self._address} port {self._port}: {error.strerror}. "
                "Choose another address or port."
            ) from error
        # asyncio leaves this to us for a socket that it did not make. Connections inherit it.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listening


class _Uvicorn(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.ready = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would close the port before the runs have drained

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        except SystemExit:
            self.should_exit = True
        if not self.started:
            raise ConfigError("The application failed to start. The log above says why.")
        self.ready.set()


@contextmanager
def _signals(signalled: asyncio.Event) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
        for number in ((signal.SIGINT, signal.SIGTERM) if is_main else ())
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


async def _either(
    work: asyncio.Future[None] | asyncio.Future[object], event: asyncio.Event
) -> None:
    waiting = asyncio.create_task(event.wait())
    try:
        await asyncio.wait([work, waiting], return_when=asyncio.FIRST_COMPLETED)
    finally:
        waiting.cancel()


def _allow_many_connections() -> None:
    """A stream takes two sockets, and many systems start a process with room for 1,024 or 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        if 0 < soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
