"""JSON and event streams on the wire."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from typing import Any

from starlette.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

KEEP_ALIVE = ": waiting\n\n"


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # as ASCII, since a model's text may not be valid UTF-8


def frame(name: str | None, data: Mapping[str, Any], id: str | None = None) -> str:
    fields = {"id": id, "event": name, "data": json.dumps(data)}
    return "".join(f"{key}: {value}\n" for key, value in fields.items() if value) + "\n"


class EventStream(StreamingResponse):
    """Sends frames until they end or the client leaves, and then awaits `after`."""

    def __init__(
        self, frames: AsyncIterator[str], after: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(frames, headers=headers, media_type="text/event-stream")
        self._after = after

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await while_connected(self.stream_response(send), receive)
        finally:
            if self._after:
                await self._after()


async def while_connected(work: Coroutine[Any, Any, object], receive: Receive) -> None:
    async def hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if working.done() and not isinstance(working.exception(), OSError):  # also a hang-up
            working.result()
    finally:
        working.cancel()
        leaving.cancel()
