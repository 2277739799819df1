"""One attempt at a job on one worker: the activity."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from koog import AgentStopped, AIAgent, RunHandle, RunPaused, SessionBusy, get_logger
from koog.errors import FormatError, ProviderError, SessionNotFound, StoreError
from koog.journal import Entry
from koog_temporal import _outcomes, _requests
from koog_temporal._workflow import Job

T = TypeVar("T")
MakeDeps: TypeAlias = Callable[[Mapping[str, Any]], Any]

NO_REQUEST = "RequestNotFound"
_BUSY_SECONDS = 60  # longer than a lease, so that waiting for one to lapse uses no attempt


class Attempt:
    def __init__(self, agent: AIAgent, deps: MakeDeps | None, job: Job) -> None:
        self._agent, self._deps, self._job = agent, deps, job
        self._store = agent.sessions.store
        self._stop = RunHandle()
        self._number = activity.info().attempt

    async def run(self) -> int:
        """Return the outcome's `seq`. Failures carry no message, and no cause that has one."""
        watching = asyncio.create_task(self._watch())
        try:
            entry = await self._supervise(asyncio.create_task(self._work()))
        except Exception as error:
            self._log("an attempt failed", error)
            after = getattr(error, "retry_after", None)
            raise ApplicationError(
                "The worker's log has the details.",
                type=type(error).__name__,
                non_retryable=not self._is_transient(error),
                next_retry_delay=timedelta(seconds=min(after, 3600)) if after else None,
            ) from None
        finally:
            watching.cancel()
        if entry is None:
            raise ApplicationError("No such request.", type=NO_REQUEST, non_retryable=True)
        if (kind := entry.data.get("error")) not in (None, RunPaused.__name__):
            message = "The session's journal has the details."
            raise ApplicationError(message, entry.seq, type=kind, non_retryable=True)
        return entry.seq

    async def _watch(self) -> None:
        while True:
            activity.heartbeat()
            if activity.is_worker_shutdown():
                self._stop.stop()
            await asyncio.sleep(min(self._job.heartbeat / 4, 0.25))

    async def _supervise(self, work: asyncio.Task[T]) -> T:
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            why = activity.cancellation_details()
            self._stop.stop()
            try:
                # If Temporal has only given up on this attempt, its tools get to finish. The next
                # attempt waits for the claim, and then finds their results in the journal.
                if why and (why.timed_out or why.not_found):
                    await asyncio.wait([work], timeout=_BUSY_SECONDS / 2)
            finally:
                work.cancel()
                [end] = await asyncio.gather(work, return_exceptions=True)
            if isinstance(end, Exception):
                self._log("an abandoned attempt ended", end)
            if why and why.cancel_requested:
                with contextlib.suppress(StoreError):  # the client deletes it too
                    await _requests.discard(self._store, self._job.ticket)
            raise

    async def _work(self) -> Entry | None:
        store, session, ticket = self._store, self._job.session, self._job.ticket
        since = await self._count_entries()
        entry = await _outcomes.look_up(store, session, ticket) if self._number > 1 else None
        if entry is None:
            if (outcome := await self._when_free(self._perform)) is None:
                return await _outcomes.look_up(store, session, ticket)
            entry = await self._when_free(
                lambda: _outcomes.record(store, session, ticket, outcome, since)
            )
        await _requests.discard(store, ticket)
        return entry

    async def _count_entries(self) -> int:
        try:
            return (await self._agent.sessions.info(self._job.session, follow=False)).entries
        except (SessionNotFound, FormatError):  # the run itself reports a damaged session
            return 0

    async def _perform(self) -> _outcomes.Outcome | None:
        if (request := await _requests.get(self._store, self._job.ticket)) is None:
            return None
        try:
            result = await self._agent.run_turn(
                **_requests.arguments(request),
                session=self._job.session,
                deps=await self._make_deps(request.get("metadata") or {}),
                stop=self._stop,
            )
        except Exception as error:
            is_last = isinstance(error, ProviderError) and self._number >= self._job.attempts
            if isinstance(error, StoreError) or (self._is_transient(error) and not is_last):
                raise
            if not isinstance(error, RunPaused):
                self._log("a run failed", error)
            return _outcomes.of_error(error)
        return {"answer": result.text}

    async def _make_deps(self, new: Mapping[str, Any]) -> Any:
        if self._deps is None:
            return None
        try:
            stored = (await self._agent.sessions.info(self._job.session)).metadata
        except SessionNotFound:
            stored = {}
        deps = await asyncio.to_thread(self._deps, {**stored, **new})
        return await deps if inspect.isawaitable(deps) else deps

    async def _when_free(self, action: Callable[[], Awaitable[T]]) -> T:
        deadline, pause = time.monotonic() + _BUSY_SECONDS, 0.05
        while True:
            try:
                return await action()
            except SessionBusy:
                if self._stop.stopping or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(pause := min(pause * 2, 1))

    def _is_transient(self, error: Exception) -> bool:
        if isinstance(error, ProviderError):
            return error.retryable
        if isinstance(error, AgentStopped):
            return self._stop.stopping
        return isinstance(error, SessionBusy | StoreError) and not isinstance(error, FormatError)

    def _log(self, event: str, error: Exception) -> None:
        """An error's text and traceback may quote a prompt, so only DEBUG shows those."""
        log = get_logger("temporal").bind(
            session=self._job.session, attempt=self._number, error=type(error).__name__
        )
        if isinstance(error, ProviderError):
            log = log.bind(status=error.status)
        if isinstance(error, StoreError) and not isinstance(error, FormatError):
            log = log.bind(reason=str(error))  # which no journal can hold
        log.warning(event)
        log.debug(event, exc_info=error)
