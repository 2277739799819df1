"""The activity of an alarm: doing all that is due in a session, and saying when to look again."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Awaitable

from koog import AgentStopped, RunPaused, SessionBusy, get_logger
from koog.errors import NothingDue, ProviderError, RunCancelled, StoreError
from koog.journal import Due, SessionInfo, SessionStatus
from koog_temporal import _requests
from koog_temporal._alarms import fleet_name
from koog_temporal._line import has_job
from koog_temporal._shift import Shift, Station, backoff, info_of
from koog_temporal._workflow import Alarm, Plan

_MOST_FALSE_ALARMS = 5
_LONGEST_DELAY_SECONDS = 60
_LONGEST_TIMER_SECONDS = 365 * 86_400


class Waking:
    def __init__(self, station: Station, alarm: Alarm) -> None:
        self._shift = Shift(station, alarm.session, alarm.attempts, alarm.heartbeat)
        self._sessions = self._shift.sessions
        self._name = fleet_name(station.alarms.task_queue)
        self._session = alarm.session
        self._attempts = alarm.attempts
        self._failures = alarm.plan.failures
        self._outages = alarm.plan.outages
        self._false_alarms: Counter[int] = Counter()

    async def run(self) -> Plan:
        """A failure is a plan too, so that the workflow can begin a new history while it lasts."""
        try:
            return await self._shift.supervise(self._work())
        except Exception as error:
            self._shift.log("could not wake a session", error)
            failures = self._failures + 1
            seconds = min(backoff(failures, error), _LONGEST_DELAY_SECONDS)
            return Plan(seconds, failures, self._outages)

    async def _work(self) -> Plan:
        while not self._shift.stop.stopping:
            if plan := await self._shift.when_free(self._next_turn):
                return plan
            self._failures = 0
            await self._shift.alarms.review(self._session, but=self._session)
        return Plan(0)  # for another worker

    async def _next_turn(self) -> Plan | None:
        """Return `None` after a turn, which another may follow."""
        info = await info_of(self._sessions, self._session)
        if info.agent not in ("", self._shift.agent.name):
            log = get_logger("temporal")
            log.warning("a session is for another agent", session=self._session, agent=info.agent)
            return Plan()
        if await self._is_anothers(info):
            return Plan()  # a job reviews its session at its end, and the scout sees to the rest
        if self._outages and info.status is SessionStatus.FAILED:
            return await self._see_through(self._resume(), info)
        self._outages = 0
        dues = await self._sessions.agenda().of(self._session)
        due = next((each for each in dues if each.session == self._session), None)
        if due is None:
            return Plan()
        if due.time > time.time():
            return Plan(min(due.time - time.time(), _LONGEST_TIMER_SECONDS))
        return await self._see_through(self._wake(due, info), info)

    async def _is_anothers(self, info: SessionInfo) -> bool:
        if info.supervisor == self._name:
            return False  # if it is alive too, that is the lease of our last attempt
        if info.supervisor and (ticket := _requests.ticket_of(info.supervisor)):
            # A job knows a compacted conversation by an earlier id, and so does its ticket.
            if not _requests.is_for(ticket, self._session):
                return await _requests.get(self._sessions.store, ticket) is not None
        elif info.supervisor or (info.alive and info.status is SessionStatus.RUNNING):
            return True
        return await has_job(self._shift, self._session)

    async def _see_through(self, turn: Awaitable[None], before: SessionInfo) -> Plan | None:
        try:
            await turn
        except (SessionBusy, StoreError):
            raise
        except (RunPaused, RunCancelled, AgentStopped):
            pass
        except NothingDue:  # the inbox was sorted, an input refused, or the run set aside
            if self._is_repeated_false_alarm(before):
                raise
        except Exception as error:
            after = await info_of(self._sessions, self._session)
            is_in_journal = after.status in (SessionStatus.FAILED, SessionStatus.STOPPED)
            if not is_in_journal or (after.id, after.entries) == (before.id, before.entries):
                raise  # it could not even start
            self._shift.log("a run failed", error)
            if isinstance(error, ProviderError) and error.retryable:
                self._outages = 1 if self._shift.has_progressed else self._outages + 1
                if self._outages < self._attempts:
                    return Plan(backoff(self._outages, error), outages=self._outages)
        self._outages = 0
        return None

    def _is_repeated_false_alarm(self, before: SessionInfo) -> bool:
        """Waking a session whose journal does not change must not become a busy loop."""
        self._false_alarms[before.entries] += 1
        return self._false_alarms[before.entries] > _MOST_FALSE_ALARMS

    async def _wake(self, due: Due, info: SessionInfo) -> None:
        # A session that a message is about to begin has only the metadata that the message brings.
        items = [] if info.entries else await self._sessions.inbox(self._session)
        first = next((item.metadata for item in items if item.kind == "message"), {})
        await self._shift.wake(due, await self._shift.make_deps(first), self._name)

    async def _resume(self) -> None:
        await self._shift.resume(await self._shift.make_deps({}), self._name)
