"""One attempt at a job on one worker: the activity."""

from __future__ import annotations

import asyncio
import contextlib
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from koog import AgentError, AgentStopped, RunPaused, SessionBusy
from koog.errors import FormatError, NothingDue, ProviderError, RunCancelled, StoreError
from koog.journal import SessionStatus
from koog_temporal import _outcomes, _requests
from koog_temporal._alarms import fleet_name, has_index
from koog_temporal._line import NotYet, wait_for_earlier
from koog_temporal._outcomes import Outcome, Stored
from koog_temporal._requests import Request
from koog_temporal._shift import Shift, Station, backoff, info_of
from koog_temporal._tries import Tries
from koog_temporal._workflow import Job

NO_REQUEST = "RequestNotFound"
_LINE_SECONDS = 1
_HALTS: dict[SessionStatus | None, type[AgentError]] = {
    SessionStatus.CANCELLED: RunCancelled,
    SessionStatus.STOPPED: AgentStopped,
    SessionStatus.SET_ASIDE: AgentError,
}


class AttemptsUsed(Exception):
    """The last of a job's attempts died with its worker."""


class Attempt:
    def __init__(self, station: Station, job: Job) -> None:
        self._job = job
        self._shift = Shift(station, job.session, job.attempts, job.heartbeat)
        self._tries = Tries(self._shift, job.session)
        self._sessions = self._shift.sessions
        self._store = self._sessions.store
        self._is_first = activity.info().attempt == 1
        self._has_index = has_index(self._store)
        self._name = _requests.supervisor_of(job.ticket)

    async def run(self) -> int:
        """Return the outcome's `seq`. Failures carry no message, and no cause that has one."""
        try:
            stored = await self._shift.supervise(self._work())
        except asyncio.CancelledError:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                with contextlib.suppress(StoreError):  # the client does so too
                    await _requests.call_off(self._store, self._job.session, self._job.ticket)
                await self._shift.alarms.review(self._job.session)
            raise
        except NotYet:
            self._tries.excuse()
            soon = timedelta(seconds=_LINE_SECONDS)
            raise ApplicationError("It waits in line.", next_retry_delay=soon) from None
        except Exception as error:
            self._shift.log("an attempt failed", error)
            raise ApplicationError(
                "The worker's log has the details.",
                type=type(error).__name__,
                non_retryable=self._is_last or not self._is_transient(error),
                next_retry_delay=timedelta(seconds=backoff(self._tries.count, error)),
            ) from None
        if stored is None:
            raise ApplicationError("No such request.", type=NO_REQUEST, non_retryable=True)
        if (kind := stored.outcome.get("error")) not in (None, RunPaused.__name__):
            message = "The session's journal has the details."
            raise ApplicationError(message, stored.seq, type=kind, non_retryable=True)
        return stored.seq

    @property
    def _is_last(self) -> bool:
        return self._tries.count >= self._job.attempts

    async def _work(self) -> Stored | None:
        store, session, ticket = self._store, self._job.session, self._job.ticket
        since = await _outcomes.count_entries(store, session)
        stored = None if self._is_first else await _outcomes.look_up(store, session, ticket)
        if stored is None:
            await self._tries.note_earlier_work()
            if self._tries.count > self._job.attempts:
                raise AttemptsUsed
            if (outcome := await self._shift.when_free(self._perform)) is None:
                return await _outcomes.look_up(store, session, ticket)
            stored = await self._shift.when_free(
                lambda: _outcomes.record(store, session, ticket, outcome, since)
            )
        await _requests.discard(store, ticket)
        await self._shift.alarms.review(session)
        return stored

    async def _perform(self) -> Outcome | None:
        if (request := await _requests.get(self._store, self._job.ticket)) is None:
            return None
        if "when_busy" in request:
            await wait_for_earlier(self._shift, self._job)
        try:
            return {"answer": await self._run(request)}
        except SessionBusy:
            raise
        except Exception as error:
            if self._is_transient(error):
                with contextlib.suppress(StoreError):
                    await self._tries.note_own_work()
                if not (isinstance(error, ProviderError) and self._is_last):
                    raise
            if isinstance(error, StoreError):
                raise
            if not isinstance(error, RunPaused):
                self._shift.log("a run failed", error)
            return _outcomes.of_error(error)

    async def _run(self, request: Request) -> str:
        deps = await self._shift.make_deps(request.get("metadata") or {})
        if self._has_index:
            await self._let_a_woken_run_finish(request)
        if self._has_index and not self._is_first:
            await self._resume_if_suspect(deps)
            await self._raise_if_halted(request)
        result = await self._shift.agent.run_turn(
            **_requests.arguments(request),
            session=self._job.session,
            deps=deps,
            stop=self._shift.stop,
            supervisor=self._name if self._has_index else None,
        )
        return result.text

    async def _let_a_woken_run_finish(self, request: Request) -> None:
        """One that is between two workers holds no claim, and new input would leave it behind."""
        if "input" in request and "when_busy" not in request:
            info = await info_of(self._sessions, self._job.session)
            if info.supervisor == fleet_name(self._shift.alarms.task_queue):
                raise SessionBusy(f"Session {self._job.session!r} has a run in progress.")

    async def _resume_if_suspect(self, deps: Any) -> None:
        """Only a wake sets a run aside. If the run completes, `run_turn` repeats its answer."""
        info = await info_of(self._sessions, self._job.session)
        if info.supervisor != self._name:
            return
        for due in await self._sessions.agenda().of(info.id):
            if due.session == info.id and due.crashes:
                with contextlib.suppress(NothingDue):
                    await self._shift.wake(due, deps, self._name)

    async def _raise_if_halted(self, request: Request) -> None:
        """A run that was ended on purpose since the last attempt must not be resumed."""
        info = await info_of(self._sessions, self._job.session)
        is_same_request = request.get("request_id", info.request_id) == info.request_id
        if info.status not in _HALTS or info.supervisor is not None or not is_same_request:
            return
        entries = await self._sessions.entries(info.id)
        admissions = [each for each in entries if each.type in ("run.start", "run.resume")]
        if admissions[-1].data.get("supervisor") == self._name:
            end = [each for each in entries if each.type == "run.end"][-1]
            raise _HALTS[info.status](end.data.get("error") or "The run was cancelled.")

    def _is_transient(self, error: Exception) -> bool:
        if isinstance(error, ProviderError):
            return error.retryable
        if isinstance(error, AgentStopped):
            return self._shift.stop.stopping
        is_outage = isinstance(error, SessionBusy | StoreError | RPCError)
        return is_outage and not isinstance(error, FormatError)
