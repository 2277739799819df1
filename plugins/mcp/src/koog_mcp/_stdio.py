"""Serving on the process's stdin and stdout."""

from __future__ import annotations

import asyncio
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import Any

from mcp.server.stdio import stdio_server

from koog_mcp._handlers import Handlers
from koog_mcp._settings import Settings

MAX_LINE_BYTES = 32 * 2**20


async def serve_stdio(settings: Settings) -> None:
    """Serve until stdin ends, a signal comes or the task is cancelled, and then drain."""
    handlers, loop = Handlers(settings), asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    ending = asyncio.Event()

    def end(*_: object) -> None:
        loop.call_soon_threadsafe(ending.set)

    # The SDK's own reader cannot be interrupted, so a signal would wait for the next line.
    def read(wire: int) -> None:
        with suppress(RuntimeError), os.fdopen(wire, "rb") as stdin:  # the loop may have closed
            try:
                while line := stdin.readline(MAX_LINE_BYTES):
                    if text := line.decode("utf-8-sig", "replace").strip():
                        loop.call_soon_threadsafe(lines.put_nowait, text)
            finally:
                end()

    async def received() -> AsyncIterator[str]:
        while (line := await lines.get()) is not None:
            yield line

    async def serve() -> None:
        source: Any = received()
        try:
            async with stdio_server(source) as streams:  # which sends stray prints to stderr
                await handlers.run(*streams)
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
