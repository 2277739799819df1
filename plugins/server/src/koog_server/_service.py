"""The shape that the servers of every protocol share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Self, Unpack

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from koog_server._guard import Guard, GuardOptions
from koog_server._listen import Listener
from koog_server._refusal import Refusal
from koog_server._tracing import in_callers_trace
from koog_supervisor import log_failure


class Service(Guard, ABC):
    """A guarded ASGI application that has work to resume when it starts, and to drain at its end.

    Serve it with `serve`, or with any ASGI server. A mounted application gets no lifespan events,
    so enter it with `async with` in your own lifespan.
    """

    def __init__(
        self, routes: Sequence[BaseRoute], *, public: Iterable[str], **guard: Unpack[GuardOptions]
    ) -> None:
        app = Starlette(
            routes=routes,
            middleware=[Middleware(_Refusing)],
            exception_handlers={HTTPException: _no_such_route},
            lifespan=self._lifespan,
        )
        super().__init__(app, public=public, **guard)
        self._was_opened = False

    @abstractmethod
    def open(self) -> None:
        """Take requests, and begin to resume unfinished runs. The first request also does this."""

    @abstractmethod
    async def drain(self) -> None:
        """Refuse new runs, and bring the others to a point from which they can be resumed."""

    def listener(self, address: str = "127.0.0.1", port: int = 8000) -> Listener:
        """Return what `serve` runs, after checking the address."""
        return Listener(self, address=address, port=port, drain=self.drain)

    async def serve(self, address: str = "127.0.0.1", port: int = 8000) -> None:
        """Serve until SIGTERM, Ctrl-C or cancellation, and then drain."""
        await self.listener(address, port).serve()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._was_opened:
            await self.__aenter__()
        with in_callers_trace(scope):
            await super().__call__(scope, receive, send)

    async def __aenter__(self) -> Self:
        self._was_opened = True
        self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.drain()

    @asynccontextmanager
    async def _lifespan(self, _app: Starlette) -> AsyncIterator[None]:
        async with self:
            yield


class _Refusing:
    """Answers for an exception. Starlette would raise it again, and uvicorn would log its text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except Exception as error:
            if scope["type"] != "http":
                raise
            refusal = Refusal.of(error)
            is_failure = refusal.code in ("internal", "unavailable") and refusal is not error
            if has_answered or is_failure:
                log_failure("server", "a request failed", error)
            if not has_answered:  # else the web server breaks the unfinished response off
                await refusal.response()(scope, receive, send)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "not_found" if error.status_code == 404 else "bad_request"
    response = Refusal(error.status_code, code, f"{error.detail}. Check the route.").response()
    response.headers.update(error.headers or {})
    return response
