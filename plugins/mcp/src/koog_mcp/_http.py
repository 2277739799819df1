"""Serving on Streamable HTTP, behind koog-server's guard."""

from __future__ import annotations

import asyncio
import contextvars
import sys

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from koog import PerLoop
from koog_mcp._handlers import Handlers
from koog_mcp._settings import Settings
from koog_server import Caller, Guard, GuardOptions, Listener, Refusal

PATH = "/mcp"


class HttpApp:
    """An ASGI application that needs no lifespan, since a mounted one is given none."""

    def __init__(self, settings: Settings) -> None:
        self._live = PerLoop(lambda: _Live(settings), _Live.aclose)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            await self._live.get()  # runs may be due before any request comes
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self.aclose()
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] != "http":
            await send({"type": "websocket.close", "code": 1008})
        elif scope["path"].removeprefix(scope.get("root_path", "")).rstrip("/") not in ("", PATH):
            refusal = Refusal(404, "not_found", f"MCP is served at {PATH}.")
            await refusal.response()(scope, receive, send)
        else:
            # The SDK lets only the user who opened an MCP session use it.
            identity = AccessToken(token="", client_id=Caller.of(scope).id, scopes=[])
            live = await self._live.get()
            await live.handle({**scope, "user": AuthenticatedUser(identity)}, receive, send)

    def guarded(self, options: GuardOptions) -> Guard:
        return Guard(self, **options)

    async def serve(self, address: str, port: int, options: GuardOptions) -> None:
        def announce(url: str) -> None:
            print(f"Serving MCP on {url}{PATH}", file=sys.stderr, flush=True)

        app = self.guarded(options)
        await Listener(
            app, address=address, port=port, drain=self._drain, on_ready=announce
        ).serve()

    async def _drain(self) -> None:
        """End the calls and the sessions, and refuse every later request."""
        await (await self._live.get()).aclose()

    async def aclose(self) -> None:
        await self._live.aclose()


class _Live:
    def __init__(self, settings: Settings) -> None:
        self._handlers = Handlers(settings, Caller.of, Caller)
        self._manager = StreamableHTTPSessionManager(
            self._handlers.server,
            max_request_body_size=sys.maxsize,  # the guard has the limit
        )
        self._ready, self._closed = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._own(), context=contextvars.Context())

    async def _own(self) -> None:
        async with self._manager.run():
            self._ready.set()
            await self._closed.wait()

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._ready.wait()
        if self._closed.is_set():
            refusal = Refusal(503, "draining", "The server is shutting down.")
            await refusal.response()(scope, receive, send)
        else:
            await self._manager.handle_request(scope, receive, send)

    async def aclose(self) -> None:
        try:
            await self._handlers.drain()
        finally:
            self._closed.set()
            await asyncio.wait([self._task])
