"""What both kinds of activity need: heartbeats, a gentle end, and a careful resume."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import ExitStack
from typing import Any, TypeAlias, TypeVar

import attrs
from temporalio import activity

from koog import AIAgent, Run, RunHandle, SessionBusy, get_logger
from koog.errors import FormatError, ProviderError, SessionNotFound, StoreError
from koog.journal import Due, SessionInfo, Sessions
from koog.run import ModelResponseReceived, ToolCallResult
from koog_temporal._alarms import Alarms, has_index

T = TypeVar("T")
MakeDeps: TypeAlias = Callable[[Mapping[str, Any]], Any]

_BUSY_SECONDS = 60  # longer than a lease, so that waiting for one to lapse uses no attempt
_PROBATION_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 900


@attrs.frozen
class Station:
    """What the activities of one worker share."""

    agent: AIAgent
    deps: MakeDeps | None
    alarms: Alarms
    probation: asyncio.Semaphore = attrs.Factory(asyncio.Semaphore)
    """Held by the one suspect that may run."""


def backoff(failures: int, error: Exception) -> float:
    """Return how many seconds to wait after so many failures in a row."""
    if after := getattr(error, "retry_after", None):
        return float(min(after, 3600))
    return float(min(2 ** min(failures - 1, 20), _LONGEST_BACKOFF_SECONDS))


async def info_of(sessions: Sessions, session: str) -> SessionInfo:
    """A new session has a blank one. So has a damaged one, which the run itself reports."""
    try:
        return await sessions.info(session)
    except (SessionNotFound, FormatError):
        return SessionInfo(session, 0, 0, 0)


class Shift:
    """One attempt at an activity, on one session."""

    def __init__(self, station: Station, session: str, attempts: int, heartbeat: float) -> None:
        self.agent = station.agent
        self.sessions = station.agent.sessions
        self.alarms = attrs.evolve(station.alarms, attempts=attempts, heartbeat=heartbeat)
        self.stop = RunHandle()
        self.has_progressed = False
        """Whether the last run that it woke or resumed finished any work."""
        self._station = station
        self._session = session
        self._pulse = heartbeat / 2
        if not has_index(self.sessions.store):  # with no inbox, only heartbeats bring cancellations
            self._pulse = min(self._pulse, 1)
        self._details = tuple(activity.info().heartbeat_details)

    def keep(self, *details: object) -> None:
        """Leave these for the next attempt."""
        self._details = details
        activity.heartbeat(*details)

    async def supervise(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, and halt it when the worker or Temporal wants that."""
        helpers = [asyncio.create_task(each) for each in (self._beat(), self._stop_on_shutdown())]
        working = asyncio.create_task(work)
        try:
            return await asyncio.shield(working)
        except asyncio.CancelledError:
            await self._wind_down(working)
            raise
        finally:
            for helper in helpers:
                helper.cancel()

    async def when_free(self, action: Callable[[], Awaitable[T]]) -> T:
        deadline = time.monotonic() + _BUSY_SECONDS
        pause = 0.05
        while True:
            try:
                return await action()
            except SessionBusy:
                if self.stop.stopping or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause := min(pause * 2, 1))

    async def make_deps(self, new: Mapping[str, Any]) -> Any:
        if self._station.deps is None:
            return None
        stored = (await info_of(self.sessions, Due(self._session).conversation)).metadata
        deps = await asyncio.to_thread(self._station.deps, {**stored, **new})
        return await deps if inspect.isawaitable(deps) else deps

    async def wake(self, due: Due, deps: Any, supervisor: str) -> None:
        """Do the next thing that a session is due to do.

        A run that has died twice in a row is a suspect, though most only died beside the culprit.
        So suspects go one at a time, each until it has finished some work.
        """
        with ExitStack() as probation:
            if due.crashes:
                await self._station.probation.acquire()
                probation.callback(self._station.probation.release)
                limit = asyncio.get_running_loop().call_later(_PROBATION_SECONDS, probation.close)
                probation.callback(limit.cancel)
            woken = self.agent.wake(due.session, deps=deps, stop=self.stop, supervisor=supervisor)
            await self._follow(woken, probation.close)

    async def resume(self, deps: Any, supervisor: str) -> None:
        """Go on with a woken run that has failed."""
        session = self._session
        run = self.agent.stream(session=session, deps=deps, stop=self.stop, supervisor=supervisor)
        await self._follow(run, lambda: None)

    def log(self, event: str, error: Exception) -> None:
        """An error's text and traceback may quote a prompt, so only DEBUG shows those."""
        log = get_logger("temporal").bind(
            session=self._session, attempt=activity.info().attempt, error=type(error).__name__
        )
        if isinstance(error, ProviderError):
            log = log.bind(status=error.status)
        if isinstance(error, StoreError) and not isinstance(error, FormatError):
            log = log.bind(reason=str(error))  # which no journal can hold
        log.warning(event)
        log.debug(event, exc_info=error)

    async def _follow(self, run: Run[str], on_progress: Callable[[], None]) -> None:
        self.has_progressed = False
        async with run:
            async for event in run:
                if isinstance(event, ModelResponseReceived | ToolCallResult):
                    self.has_progressed = True
                    on_progress()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._pulse)  # first, so that a short run sends none
            activity.heartbeat(*self._details)

    async def _stop_on_shutdown(self) -> None:
        await activity.wait_for_worker_shutdown()
        self.stop.stop()

    async def _wind_down(self, working: asyncio.Task[Any]) -> None:
        """Unless the run is cancelled, its tools get to finish.

        The next attempt waits for the claim, and then finds their results in the journal.
        """
        why = activity.cancellation_details()
        self.stop.stop()
        try:
            if why and (why.paused or why.reset) and not why.cancel_requested:
                await asyncio.wait([working])
            elif why and (why.timed_out or why.not_found):
                await asyncio.wait([working], timeout=_BUSY_SECONDS / 2)
        finally:
            working.cancel()
            [end] = await asyncio.gather(working, return_exceptions=True)
        if isinstance(end, Exception):
            self.log("an abandoned attempt ended", end)
