"""A run that any number of listeners can follow."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from koog import Run, TurnEvent, TurnResult
from koog.errors import AgentStopped
from koog.journal import Decision
from koog.run import (
    ModelCallStarted,
    ModelResponseReceived,
    ToolCallResult,
    TurnCompleted,
    TurnFailed,
    TurnPaused,
)

Outcome: TypeAlias = TurnResult[Any] | Exception

# The end is told by `wait`, and keeping every prompt would take quadratic memory.
_NOT_KEPT = (ModelCallStarted, TurnCompleted, TurnPaused, TurnFailed)
_BATCH = 256


class SupervisedRun:
    """A run that a `Supervisor` gave. It keeps its events, so no listener slows it or loses any."""

    def __init__(
        self,
        session: str | None,
        request_id: str | None,
        cancel: Callable[[SupervisedRun], Awaitable[object]],
    ) -> None:
        self.session = session
        """`None` if it was started without one."""
        self.request_id = request_id
        """What a repeat of its request is known by."""
        self.stream_id = os.urandom(4).hex()
        """A place in its events means nothing in those of a run with another `stream_id`."""
        self.outcome: Outcome | None = None
        """Its result or its error, once it has ended."""
        self.is_interrupted = False
        """Whether it has ended only here, and a supervisor will go on with it."""
        self._cancel = cancel
        self._decisions: Mapping[str, Decision] = {}
        self._events: list[TurnEvent] = []
        self._stream: Run[Any] | None = None
        self._is_admitted = False
        self._is_cancelled = False
        self._may_wait = False
        """Whether its admission may have to wait for another run."""
        self._news = asyncio.Event()
        self._decided = asyncio.Event()
        """Set once it is admitted, or never will be."""
        self._progressed = asyncio.Event()
        """Set once it has finished some work, or ended."""
        self._ended = asyncio.Event()

    async def batches(
        self, after: int = 0, *, heartbeat: float | None = None
    ) -> AsyncIterator[list[TurnEvent]]:
        """Yield its events in lists, but for the first `after`. `wait` tells how it ends.

        A list is empty when nothing has happened for `heartbeat` seconds.
        """
        while after < len(self._events) or not self._ended.is_set():
            if after >= len(self._events):
                with suppress(TimeoutError):
                    async with asyncio.timeout(heartbeat):
                        await self._next_news()
            batch = self._events[after : after + _BATCH]
            after += len(batch)
            if batch or not self._ended.is_set():
                yield batch

    async def wait(self) -> Outcome:
        """Wait until it has ended and its session is free, and return its outcome."""
        while not self._ended.is_set():
            await self._next_news()
        assert self.outcome is not None
        return self.outcome

    async def cancel(self) -> None:
        """Cancel it for good, and wait for its end."""
        await self._decided.wait()
        if not self._ended.is_set():
            self._is_cancelled = True
            await self._cancel(self)
        await self.wait()

    async def _next_news(self) -> None:
        self._news.clear()
        await self._news.wait()

    async def _admission(self) -> SupervisedRun:
        """Return it once its input is stored, or raise what kept that from happening."""
        await self._decided.wait()
        if not self._is_admitted and isinstance(self.outcome, Exception):
            raise self.outcome
        return self

    def _admit(self, stream: Run[Any] | None) -> None:
        self._stream = stream
        self._is_admitted = True
        self._decided.set()

    async def _follow(self, stream: Run[Any]) -> TurnResult[Any]:
        self._admit(stream)
        async for event in stream:
            if not isinstance(event, _NOT_KEPT):
                self._events.append(event)
                self._news.set()
            if isinstance(event, ModelResponseReceived | ToolCallResult):
                self._progressed.set()
        return stream.result

    def _interrupt(self) -> None:
        self.outcome = AgentStopped("The run was interrupted, and will be resumed.")
        self.is_interrupted = True

    def _end(self) -> None:
        for flag in (self._decided, self._progressed, self._ended, self._news):
            flag.set()
