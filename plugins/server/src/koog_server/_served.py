"""A run that any number of connections can follow."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from koog import Run, TurnEvent, TurnResult
from koog.errors import RunCancelled
from koog.journal import Decision
from koog.run import ModelCallStarted, TurnCompleted, TurnFailed, TurnPaused
from koog_server._caller import Caller

HEARTBEAT_SECONDS = 15.0
# The end is told by `wait`, and keeping every prompt would take quadratic memory.
_NOT_KEPT = (ModelCallStarted, TurnCompleted, TurnPaused, TurnFailed)


class ServedRun:
    """A run that a `Runner` started. It keeps its events, so no listener slows it or loses any."""

    def __init__(self, caller: Caller, session: str, request_id: str | None) -> None:
        self.caller = caller
        """Whose run it is."""
        self.session = session
        """The caller's id for its session. A run without one gets one if it pauses."""
        self.request_id = request_id
        """What a repeat of its request is known by."""
        self.outcome: TurnResult[Any] | Exception | None = None
        """Its result or its error, once it has ended."""
        self._epoch = os.urandom(4).hex()
        self._decisions: Mapping[str, Decision] = {}
        self._on_start: Callable[[], Awaitable[object]] | None = None
        self._events: list[TurnEvent] = []
        self._run: Run[Any] | None = None
        self._is_admitted = self._is_cancelled = False
        self._news, self._decided, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def events(self) -> AsyncIterator[TurnEvent]:
        """Yield its events from the first. They stop short of the last: `wait` gives that."""
        async for batch in self._batches(0):
            for event in batch:
                yield event

    async def wait(self) -> TurnResult[Any] | Exception:
        """Wait until it has ended and its session is free, and return its outcome."""
        await self._ended.wait()
        assert self.outcome is not None
        return self.outcome

    async def cancel(self) -> None:
        """Cancel it for good, and wait for its end."""
        await self._decided.wait()
        self._is_cancelled = True
        if self._run:
            await self._run.cancel()
        await self._ended.wait()

    async def _batches(self, after: int) -> AsyncIterator[list[TurnEvent]]:
        """Yield what is new, or nothing when a connection needs a sign of life."""
        while after < len(self._events) or not self._ended.is_set():
            if after >= len(self._events):
                self._news.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(HEARTBEAT_SECONDS):
                        await self._news.wait()
            batch = self._events[after : after + 256]
            after += len(batch)
            if batch or not self._ended.is_set():
                yield batch

    async def _admission(self) -> ServedRun:
        """Return it once its input is stored, or raise what kept that from happening."""
        await self._decided.wait()
        if not self._is_admitted and isinstance(self.outcome, Exception):
            raise self.outcome
        return self

    async def _follow(self, run: Run[Any]) -> TurnResult[Any]:
        self._run, self._is_admitted = run, True
        self._decided.set()
        async for event in run:
            if not isinstance(event, _NOT_KEPT):
                self._events.append(event)
                self._news.set()
        return run.result

    def _end(self) -> None:
        self.outcome = self.outcome or RunCancelled("The run was cancelled.")
        for flag in (self._decided, self._ended, self._news):
            flag.set()
