"""The inspector. It loads the web stack when one is made, so that `koog --help` does not."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from koog import AIAgent, ConfigError, PluginHost, default_host
from koog.journal import Store

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

    from koog_server import Caller, GuardOptions


def announce(url: str) -> None:
    print(f"The inspector is at {url}", file=sys.stderr, flush=True)


class Inspector:
    """A web page that shows a store's sessions. It is an ASGI application, and can be mounted.

    Args:
        source: A store or its URL, to read only. Or an agent, whose store it shows, and with which
            it can also approve, deny, resume and fork.
        deps: Makes a resumed run's `deps` from the caller and the session's metadata. Plain or
            async.
        host: The plugin host that opens a URL, if not the default one.
        **guard: `token` and the other options of `koog_server.Guard`.
    """

    def __init__(
        self,
        source: AIAgent | Store | str,
        *,
        deps: Callable[[Caller, Mapping[str, Any]], Any] | None = None,
        host: PluginHost | None = None,
        **guard: Unpack[GuardOptions],
    ) -> None:
        from koog_inspector._actions import Actions
        from koog_inspector._app import PAGE, App
        from koog_server import Guard

        if not isinstance(source, AIAgent | Store | str):
            raise ConfigError("Give the inspector an agent, a store, or a store's URL.")
        if deps is not None and not callable(deps):
            raise ConfigError("deps is a function of the caller and the session's metadata.")
        self._actions = Actions(source, deps) if isinstance(source, AIAgent) else None
        self._owns_store = isinstance(source, str)
        if isinstance(source, AIAgent):
            source = source.sessions.store
        self._store: Store = (
            (host or default_host()).open_store(source) if isinstance(source, str) else source
        )
        self._guard = Guard(App(self._store, self._actions), public=PAGE, **guard)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._guard(scope, receive, send)

    async def serve(
        self,
        *,
        address: str = "127.0.0.1",
        port: int = 0,
        on_ready: Callable[[str], object] = announce,
    ) -> None:
        """Serve until SIGTERM, Ctrl-C or cancellation.

        Args:
            address: Where to listen. Any but a loopback address needs a token.
            port: The port, or 0 for a free one.
            on_ready: Called with the page's URL. The default prints it to stderr.
        """
        from koog_server import Listener

        drain = self._actions.drain if self._actions else None
        listener = Listener(self._guard, address=address, port=port, drain=drain, on_ready=on_ready)
        try:
            await self._store.list(limit=1)  # a store that cannot be read fails here, not later
            await listener.serve()
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        """Stop the runs that the page resumed, and close a store that was opened from a URL."""
        if self._actions:
            await self._actions.drain()
        if self._owns_store:
            await self._store.aclose()
