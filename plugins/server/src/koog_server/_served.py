"""A run as its caller may see it."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator
from typing import Any

import attrs

from koog import RunPaused, TurnEvent, TurnResult
from koog.errors import AgentStopped, RunInterrupted
from koog_server._caller import Caller, split_id
from koog_server._refusal import stopped
from koog_server._visibility import Visibility
from koog_supervisor import SupervisedRun

HEARTBEAT_SECONDS = 15.0


class ServedRun:
    """A run that a `Runner` gave. It keeps its events, so no listener slows it or loses any.

    What the runner may not show is empty in its events and its outcome.
    """

    def __init__(self, caller: Caller, session: str, request_id: str | None) -> None:
        self.caller = caller
        """Whose run it is."""
        self.session = session
        """The caller's id for its session. A run without one has one at its end, if it is kept."""
        self.request_id = request_id
        """What a repeat of its request is known by."""
        # A runner replaces these. One that is made by hand, as for a test of `on_end`, never runs.
        self._run = SupervisedRun(None, request_id, SupervisedRun.wait)
        self._visibility = Visibility()

    @classmethod
    def _of(cls, run: SupervisedRun, caller: Caller, visibility: Visibility) -> ServedRun:
        _, session = split_id(run.session or "")
        served = cls(caller, session, run.request_id)
        served._run = run
        served._visibility = visibility
        return served

    @property
    def stream_id(self) -> str:
        """A place in its events means nothing in those of a run with another `stream_id`."""
        return self._run.stream_id

    @property
    def outcome(self) -> TurnResult[Any] | Exception | None:
        """Its result or its error, once it has ended."""
        outcome = self._run.outcome
        if isinstance(outcome, TurnResult):
            results = tuple(map(self._visibility.of_part, outcome.tool_results))
            return attrs.evolve(outcome, tool_results=results)
        if isinstance(outcome, RunPaused):
            return hide_pause(outcome, self._visibility)
        if isinstance(outcome, AgentStopped) and not self._run.is_interrupted:
            # `AgentStopped` tells a client to join again, but nobody will go on with this run.
            return stopped()
        return outcome

    @outcome.setter
    def outcome(self, outcome: TurnResult[Any] | Exception | None) -> None:
        self._run.outcome = outcome

    async def events(self) -> AsyncIterator[TurnEvent]:
        """Yield its events from the first. They stop short of the last: `wait` gives that."""
        async for batch in self.batches():
            for event in batch:
                yield event

    async def batches(self, after: int = 0) -> AsyncIterator[list[TurnEvent]]:
        """Yield its events in lists, but for the first `after`.

        A list is empty when a quiet connection needs a sign of life.
        """
        async for batch in self._run.batches(after, heartbeat=HEARTBEAT_SECONDS):
            yield self._visibility.of_events(batch)

    async def wait(self) -> TurnResult[Any] | Exception:
        """Wait until it has ended and its session is free, and return its outcome."""
        await self._run.wait()
        outcome = self.outcome
        assert outcome is not None
        self.session = self.session or _kept_as(outcome).removeprefix(self.caller.prefix)
        return outcome

    async def cancel(self) -> None:
        """Cancel it for good, and wait for its end."""
        await self._run.cancel()
        await self.wait()


def hide_pause(paused: RunPaused, visibility: Visibility) -> RunPaused:
    shown = copy.copy(paused)
    shown.pending = visibility.of_pending(paused.pending)
    shown.messages = tuple(map(visibility.of_message, paused.messages))
    return shown


def _kept_as(outcome: TurnResult[Any] | Exception) -> str:
    if isinstance(outcome, TurnResult):
        return outcome.session_id
    return outcome.session if isinstance(outcome, RunInterrupted) else ""
