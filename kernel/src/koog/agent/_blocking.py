"""Running a coroutine from code that is not async, on one background loop."""

import asyncio
import atexit
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from koog._loops import spawn
from koog._threads import as_waiter
from koog.errors import ConfigError

T = TypeVar("T")

_starting = threading.Lock()
_EXIT_SECONDS = 10


def run_blocking(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Wait for `work()`, which sees the caller's context variables. Ctrl-C cancels it."""
    with _starting:
        loop, thread = _background(os.getpid())
    if threading.current_thread() is thread:
        raise ConfigError(
            "run_sync would block the loop that it runs on. Use `await agent.run(…)`."
        )
    ended: concurrent.futures.Future[asyncio.Task[T]] = concurrent.futures.Future()
    started: list[asyncio.Task[T]] = []

    def begin() -> None:
        started.append(spawn(work()))
        started[0].add_done_callback(ended.set_result)

    as_waiter(lambda: loop.call_soon_threadsafe(begin))
    try:
        while not ended.done():  # in slices, because a lock's wait hides Ctrl-C on Windows
            concurrent.futures.wait([ended], timeout=0.2)
    except BaseException:
        loop.call_soon_threadsafe(lambda: started[0].cancel())
        ended.result()  # the journal is closed first; a second Ctrl-C does not wait for that
        raise
    return ended.result().result()


@cache
def _background(process: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    loop = asyncio.new_event_loop()
    leaving = asyncio.Event()

    async def live() -> None:
        await leaving.wait()
        # Not asyncio.Runner: its shutdown starts a thread, which an exiting interpreter refuses.
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await loop.shutdown_asyncgens()

    def serve() -> None:
        life = loop.create_task(live())
        while not life.done():
            with suppress(SystemExit, KeyboardInterrupt):  # a run's own; its caller gets it
                loop.run_until_complete(life)
        loop.close()

    def leave() -> None:
        if os.getpid() == process:
            loop.call_soon_threadsafe(leaving.set)
            thread.join(_EXIT_SECONDS)

    thread = threading.Thread(target=serve, name="koog-loop", daemon=True)
    thread.start()
    atexit.register(leave)
    return loop, thread
