"""Running users' plain functions off the event loop."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from typing import Any

MAX_THREADS = 256


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a plain one in a thread with the caller's context."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        call = partial(contextvars.copy_context().run, function, *args, **kwargs)
        value = await asyncio.wrap_future(_workers(os.getpid()).submit(call))
        return await value if inspect.isawaitable(value) else value
    except SystemExit as error:  # from argparse, say; it would end the event loop
        raise RuntimeError(f"the function raised {error!r}") from error


class _Workers:
    """Daemon threads. A `ThreadPoolExecutor` would keep the process alive for a tool that hangs."""

    def __init__(self) -> None:
        self._jobs = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]()
        self._idle = threading.Semaphore(0)
        self._unborn = threading.Semaphore(MAX_THREADS)

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        if not self._idle.acquire(blocking=False) and self._unborn.acquire(blocking=False):
            threading.Thread(target=self._work, name="koog-tool", daemon=True).start()
        self._jobs.put((future := Future[Any](), call))
        return future

    def _work(self) -> None:
        while True:
            _settle(*self._jobs.get())
            self._idle.release()


def _settle(future: Future[Any], call: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except StopIteration as error:  # an asyncio future cannot carry this one
            future.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)


@cache
def _workers(_process: int) -> _Workers:
    return _Workers()
