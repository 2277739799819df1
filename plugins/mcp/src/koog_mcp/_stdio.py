"""Serving on the process's stdin and stdout."""

from __future__ import annotations

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import Any

from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from koog_mcp._handlers import Handlers
from koog_mcp._lines import read_lines
from koog_mcp._settings import Settings


async def serve_stdio(settings: Settings) -> None:
    """Serve until stdin ends, a signal comes or the task is cancelled, and then drain."""
    handlers = Handlers(settings)
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | types.JSONRPCError | None] = asyncio.Queue()
    ending = asyncio.Event()

    def end(*_: object) -> None:
        loop.call_soon_threadsafe(ending.set)

    # The SDK's own reader cannot be interrupted, so a signal would wait for the next line.
    def read(wire: int) -> None:
        with suppress(RuntimeError), os.fdopen(wire, "rb") as stdin:  # the loop may have closed
            try:
                for line in read_lines(stdin):
                    loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                end()

    async def serve() -> None:
        async def received() -> AsyncIterator[str]:
            while (line := await lines.get()) is not None:
                if isinstance(line, str):
                    yield line
                else:
                    await outgoing.send(SessionMessage(line))

        source: Any = received()
        try:
            # The SDK also sends stray prints to stderr.
            async with stdio_server(source) as (incoming, outgoing):
                await handlers.run(incoming, outgoing)
        finally:
            ending.set()

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                undo.callback(signal.signal, number, signal.signal(number, end))
        reader = threading.Thread(target=read, args=[os.dup(0)], daemon=True)
        with open(os.devnull) as nothing:  # noqa: ASYNC230
            os.dup2(nothing.fileno(), 0)  # a tool's child process must not eat requests
        reader.start()
        serving = asyncio.create_task(serve())
        try:
            await ending.wait()
        finally:
            try:
                await handlers.drain()
            finally:
                lines.put_nowait(None)
                await serving
