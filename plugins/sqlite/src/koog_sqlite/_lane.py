"""A connection with a thread of its own, so that no event loop waits for the disk."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import os
import queue
import sqlite3
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Work: TypeAlias = Callable[[sqlite3.Connection], Any]
_Outcome: TypeAlias = tuple[Any, Exception | None]
_Job: TypeAlias = tuple[Work | None, "asyncio.Future[Any]"]  # no work means "close"

_IDLE_SECONDS = 2.0
_MAX_BATCH = 512


class Lane:
    """Runs work in order. In a lane that `writes`, work that is waiting shares one commit."""

    def __init__(self, connect: Callable[[], sqlite3.Connection], *, writes: bool) -> None:
        self._connect, self._writes = connect, writes
        self._connection: sqlite3.Connection | None = None
        self._reset()
        with _registry:
            _lanes.add(self)

    def _reset(self) -> None:
        self._jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._starting, self._using = threading.Lock(), threading.Lock()
        self._has_thread = False

    def submit(self, work: Work | None) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        with self._starting:
            if not self._has_thread:
                threading.Thread(target=self._serve, name="koog-sqlite", daemon=True).start()
                self._has_thread = True
            self._jobs.put((work, future))
        return future

    async def aclose(self) -> None:
        if self._has_thread or self._connection:
            await self.submit(None)

    def _serve(self) -> None:
        while self._serve_batch():
            pass

    def _serve_batch(self) -> bool:
        try:
            jobs = [self._jobs.get(timeout=_IDLE_SECONDS)]
        except queue.Empty:
            return self._stay()
        while self._writes and jobs[-1][0] and len(jobs) < _MAX_BATCH and not self._jobs.empty():
            jobs.append(self._jobs.get())
        works = [work for work, _ in jobs if work]
        closing = len(works) < len(jobs)
        with self._using:
            outcomes = self._perform(works) if works else []
            if closing:
                self._disconnect()
                outcomes.append((None, None))
        for (_, future), outcome in zip(jobs, outcomes, strict=True):
            with contextlib.suppress(RuntimeError):  # its loop is closed, so nobody is waiting
                future.get_loop().call_soon_threadsafe(_settle, future, *outcome)
        return not closing or self._stay()

    def _stay(self) -> bool:
        with self._starting:
            self._has_thread = stay = not self._jobs.empty()
        return stay

    def _perform(self, works: Sequence[Work]) -> list[_Outcome]:
        try:
            connection = self._connection = self._connection or self._connect()
            connection.execute("BEGIN IMMEDIATE" if self._writes else "BEGIN")
        except Exception as error:
            return [(None, error)] * len(works)
        try:
            with connection:
                return [(work(connection), None) for work in works]
        except Exception as error:
            if len(works) == 1:
                return [(None, error)]
        half = len(works) // 2  # one failure must not fail the work that shared its commit
        return self._perform(works[:half]) + self._perform(works[half:])

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def __del__(self) -> None:
        self._disconnect()


def _settle(future: asyncio.Future[Any], value: Any, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(value)


# A SQLite connection must not cross a fork, and closing the last one folds the write-ahead log
# into the database. So every lane disconnects before a fork and at exit, and reconnects on demand.
_lanes: weakref.WeakSet[Lane] = weakref.WeakSet()
_registry = threading.RLock()
_paused: list[Lane] = []


def _pause() -> None:
    _registry.acquire()
    _paused[:] = _lanes
    for lane in _paused:
        lane._using.acquire()
        lane._disconnect()


def _proceed() -> None:
    while _paused:
        _paused.pop()._using.release()
    _registry.release()


def _start_afresh() -> None:
    while _paused:
        _paused.pop()._reset()
    _registry.release()


@atexit.register
def _disconnect_all() -> None:
    _pause()
    _proceed()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_proceed, after_in_child=_start_afresh)
