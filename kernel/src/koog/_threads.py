"""Running users' plain functions off the event loop.

A pool has at most `MAX_THREADS` threads, and further calls wait. A call may itself wait for a run
that needs threads, which would deadlock a full pool. So whatever a waiting thread has started uses
that thread's own pool.
"""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

MAX_THREADS = 256
_IDLE_SECONDS = 30

# Pools are kept by process id, because threads do not survive a fork.
_shared_pools: dict[int, _Pool] = {}
_pools = contextvars.ContextVar("koog_pools", default=_shared_pools)
_this_thread = threading.local()


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a plain one in a thread with the caller's context."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        call = partial(function, *args, **kwargs)
        job = partial(contextvars.copy_context().run, as_waiter, call)
        value = await asyncio.wrap_future(_pool().submit(job))
        return await value if inspect.isawaitable(value) else value
    except SystemExit as error:  # from argparse, say; it would end the event loop
        raise RuntimeError(f"the function raised {error!r}") from error


def as_waiter(call: Callable[[], Any]) -> Any:
    """Make the call, and give whatever it starts this thread's own pool."""
    token = _pools.set(vars(_this_thread).setdefault("pools", {}))
    try:
        return call()
    finally:
        _pools.reset(token)


def _pool() -> _Pool:
    pools = _pools.get()
    process = os.getpid()
    return pools.get(process) or pools.setdefault(process, _Pool())


class _Pool:
    """Daemon threads. A `ThreadPoolExecutor` would keep the process alive for a tool that hangs."""

    def __init__(self) -> None:
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._changed = threading.Condition()
        self._threads = 0
        self._idle = 0

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._changed:
            if len(self._jobs) >= self._idle and self._threads < MAX_THREADS:
                threading.Thread(target=self._work, name="koog-tool", daemon=True).start()
                self._threads += 1
            self._jobs.append((future, call))
            self._changed.notify()
        return future

    def _work(self) -> None:
        while job := self._next_job():
            _settle(*job)
            del job  # or an idle thread would keep the result alive

    def _next_job(self) -> tuple[Future[Any], Callable[[], Any]] | None:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._jobs, _IDLE_SECONDS)
            self._idle -= 1
            if self._jobs:
                return self._jobs.popleft()
            self._threads -= 1
            return None


def _settle(future: Future[Any], call: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except StopIteration as error:  # an asyncio future cannot carry this one
            future.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)
