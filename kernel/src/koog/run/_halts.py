"""Hearing that someone wants a live run cancelled or stopped.

A caller in this process rings the bell. For those in others, one query at intervals serves all the
live runs of an agent, and a run also looks in its inbox before a node, unless it has just done so.
"""

from __future__ import annotations

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from koog._loops import spawn
from koog.errors import AgentStopped, RunCancelled, StoreError
from koog.journal import SessionIndex
from koog.journal import _bell as bell
from koog.journal._inbox import Inbox, halt_queue_of

_POLL_SECONDS = 0.25
_FRESH_SECONDS = 0.05
_MOST_HALTS_AT_ONCE = 1000


class Halts:
    """What has been asked of one run."""

    def __init__(self, inbox: Inbox, run: str, agent: str) -> None:
        self.is_cancelled = False
        self.is_stopped = False
        self._inbox = inbox
        self._run = run
        self._agent = agent
        self._looked = time.monotonic()
        self._cancel: asyncio.Timeout | None = None

    @property
    def is_asked(self) -> bool:
        return self.is_cancelled or self.is_stopped

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Raise `RunCancelled` from the block if the run is cancelled."""
        cancel = asyncio.timeout(None)  # it knows its own cancellation from any other
        try:
            polled = _polled(self._inbox, self._agent, self._hear)
            with bell.listening(self._inbox.session, self._hear), polled:
                async with cancel:
                    self._cancel = cancel
                    yield
        except TimeoutError:
            if not cancel.expired():
                raise
            raise RunCancelled("The run was cancelled by another caller.") from None
        finally:
            self._cancel = None

    async def stop_if_asked(self) -> None:
        if time.monotonic() - self._looked > _FRESH_SECONDS:
            await self._look()
        if self.is_cancelled:
            await asyncio.sleep(_POLL_SECONDS)  # the cancellation is on its way
        if self.is_stopped:
            raise AgentStopped("The run was stopped, to take a newer message.")

    def _hear(self) -> None:
        self._looked = 0.0
        spawn(self._look())

    async def _look(self) -> None:
        with suppress(StoreError):  # the run's next write reports it
            began = time.monotonic()
            asked = {item.kind for item in await self._inbox.items() if item.name == self._run}
            self._looked = began
            self.is_stopped |= "stop" in asked
            if "cancel" in asked and self._cancel and not self.is_cancelled:
                self.is_cancelled = True
                self._cancel.reschedule(0)


class _Poller:
    """Tells each live run of one agent and store when its inbox has a halt."""

    def __init__(self, index: SessionIndex, agent: str) -> None:
        self.sessions: dict[str, Callable[[], None]] = {}
        self._index = index
        self._agent = agent
        self._next = self._schedule()

    def stop(self) -> None:
        self._next.cancel()

    def _schedule(self) -> asyncio.TimerHandle:
        # A timer and not a task, which would cost more than many a run does.
        loop = asyncio.get_running_loop()
        fresh = contextvars.Context()
        return loop.call_later(_POLL_SECONDS, lambda: spawn(self._poll()), context=fresh)

    async def _poll(self) -> None:
        with suppress(StoreError):
            queue = halt_queue_of(self._agent)
            for hit in await self._index.due(queue, after=None, limit=_MOST_HALTS_AT_ONCE):
                if tell := self.sessions.get(hit.id):
                    tell()
        if self.sessions:
            self._next = self._schedule()


_pollers: dict[object, _Poller] = {}


@contextmanager
def _polled(inbox: Inbox, agent: str, tell: Callable[[], None]) -> Iterator[None]:
    key = asyncio.get_running_loop(), id(inbox.store), agent
    if key not in _pollers:
        _pollers[key] = _Poller(inbox.index, agent)
    poller = _pollers[key]
    poller.sessions[inbox.session] = tell
    try:
        yield
    finally:
        poller.sessions.pop(inbox.session, None)
        if not poller.sessions:
            poller.stop()
            _pollers.pop(key, None)
