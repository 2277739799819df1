"""Delivering events to observers and listeners."""

from __future__ import annotations

import asyncio
import inspect
import sys
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Self

from koog._loops import resolved, spawn
from koog._support import log_exception
from koog.run._events import Observer, StreamChunkReceived, StreamChunksDropped, TurnEvent

MAX_CHUNKS = 1024
_OBSERVER_GRACE = 5.0


class EventQueue:
    """Events in order, for one reader. A lossy queue drops its oldest chunks, and says how many."""

    def __init__(self, *, lossy: bool) -> None:
        self._lossy = lossy
        # Chunks are kept apart, so that the oldest can be dropped. The numbers restore the order.
        self._chunks: deque[tuple[int, TurnEvent]] = deque()
        self._others: deque[tuple[int, TurnEvent]] = deque()
        self._count = 0
        self._dropped = 0
        self._closed = False
        self._readable = asyncio.Event()
        self._drained = asyncio.Event()

    def copy(self) -> EventQueue:
        other = EventQueue(lossy=self._lossy)
        other._chunks = self._chunks.copy()
        other._others = self._others.copy()
        other._count = self._count
        other._dropped = self._dropped
        other._closed = self._closed
        return other

    def put(self, event: TurnEvent) -> None:
        self._count += 1
        if type(event) is not StreamChunkReceived:
            self._others.append((self._count, event))
        else:
            self._chunks.append((self._count, event))
            if self._lossy and len(self._chunks) > MAX_CHUNKS:
                self._chunks.popleft()
                self._dropped += 1
        self._readable.set()

    def close(self) -> None:
        self._closed = True
        self._readable.set()

    @property
    def is_full(self) -> bool:
        return len(self._chunks) + len(self._others) >= 64

    async def drained(self) -> None:
        self._drained.clear()
        await self._drained.wait()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> TurnEvent:
        chunks = self._chunks
        others = self._others
        while not (chunks or others):
            if self._closed:
                raise StopAsyncIteration
            self._drained.set()
            self._readable.clear()
            await self._readable.wait()
        if not chunks or (others and others[0][0] < chunks[0][0]):
            return others.popleft()[1]
        if self._dropped:
            count = self._dropped
            self._dropped = 0
            return StreamChunksDropped(count, scope=chunks[0][1].scope)
        return chunks.popleft()[1]


class Emitter:
    """One run's audience. When it is not `active`, nobody needs an event to be built."""

    def __init__(
        self,
        observers: Iterable[Observer],
        listener: Callable[[TurnEvent], None] | None = None,
        pace: EventQueue | None = None,
    ) -> None:
        self.streaming = listener is not None
        self.pace = pace
        """A queue whose reader the run waits for."""
        self._sinks: list[Observer] = [listener] if listener else []
        self._feeds: list[tuple[EventQueue, asyncio.Task[None]]] = []
        self._late: list[asyncio.Task[None]] = []
        """What plain observers returned, as `lambda event: queue.put(event)` does."""
        for observer in observers:
            if any(map(inspect.iscoroutinefunction, (observer, type(observer).__call__))):
                queue = EventQueue(lossy=True)
                self._feeds.append((queue, spawn(_feed(observer, queue))))
                self._sinks.append(queue.put)
            else:
                self._sinks.append(observer)
        self.active = bool(self._sinks)
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()

    def emit(self, event: TurnEvent) -> None:
        for sink in self._sinks:
            try:
                returned = sink(event)
                if returned is not None and inspect.isawaitable(returned):
                    self._late.append(spawn(_await_observer(returned, event)))
            except Exception:
                log_failure(event)

    def emit_from_anywhere(self, event: TurnEvent) -> None:
        if threading.get_ident() == self._thread:
            self.emit(event)
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.emit, event)

    async def close(self, *, wait: bool = True) -> None:
        """Give async observers a moment to finish. Slower ones go on in the background."""
        for queue, _ in self._feeds:
            queue.close()
        tasks = [*self._late, *[task for _, task in self._feeds]]
        if wait and tasks:
            await asyncio.wait(tasks, timeout=_OBSERVER_GRACE)


async def _feed(observer: Observer, queue: EventQueue) -> None:
    async for event in queue:
        try:
            await resolved(observer(event))
        except Exception:
            log_failure(event)


async def _await_observer(work: Awaitable[object], event: TurnEvent) -> None:
    try:
        await work
    except Exception:
        log_failure(event)


def log_failure(event: TurnEvent) -> None:
    log_exception("an observer raised", sys.exception(), during=type(event).__name__)
