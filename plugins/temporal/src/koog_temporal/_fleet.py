"""The client."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, Self

from temporalio import exceptions as temporal
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from koog import ConfigError, PluginHost, SessionBusy, default_host
from koog.errors import RunCancelled, SessionNotFound
from koog.journal import Decision, MemoryStore, Sessions, Store
from koog.tools import to_json
from koog_temporal import _outcomes, _requests
from koog_temporal._attempt import NO_REQUEST
from koog_temporal._errors import FleetError, check_number, check_task_queue
from koog_temporal._requests import Input, Request
from koog_temporal._workflow import Job, RunWorkflow

_MAX_ID = 10_000
_REFUSALS = (
    RPCStatusCode.NOT_FOUND,
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNAUTHENTICATED,
)


class FleetRun:
    """A run on the fleet, up to its end or its next pause. `Fleet` gives these."""

    session: str
    """The session's id."""

    def __init__(
        self, handle: WorkflowHandle[Any, int], store: Store, session: str, ticket: str
    ) -> None:
        self._handle, self._store, self.session, self._ticket = handle, store, session, ticket

    async def result(self) -> str:
        """Wait for the answer's text. Cancelling the wait leaves the run going.

        Raises:
            RunPaused: Calls wait for decisions. Pass them to `Fleet.resume`.
            RunCancelled: The run was cancelled.
            FleetError: Temporal gave up on the run, or cannot be reached.
            KoogError: What the run raised, as the nearest class in `koog.errors`.
        """
        seq = await self._end()
        if isinstance(seq, Exception):
            raise seq
        return await _outcomes.answer(self._store, self.session, self._ticket, seq)

    async def cancel(self) -> None:
        """Cancel the run, and wait until a worker has ended it. One that has ended is left so."""
        with _reaching_temporal():
            try:
                await self._handle.cancel()
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise
        await self._end()

    async def _end(self) -> int | Exception:
        """Wait for the `seq` of the outcome, or for the reason why there is none."""
        with _reaching_temporal():
            try:
                return await self._handle.result()
            except WorkflowFailureError as failure:
                cause = failure.cause
        if isinstance(cause, temporal.ActivityError):
            if cause.retry_state is temporal.RetryState.CANCEL_REQUESTED:
                cause = temporal.CancelledError()
            else:
                cause = cause.cause or cause
        if isinstance(cause, temporal.ApplicationError) and cause.details:
            return int(cause.details[0])
        if isinstance(cause, temporal.CancelledError | temporal.TerminatedError):
            await _requests.discard(self._store, self._ticket)
            return RunCancelled(f"The run in session {self.session!r} was cancelled.")
        kind = cause.type if isinstance(cause, temporal.ApplicationError) else str(cause)
        if kind == NO_REQUEST:
            await _requests.discard(self._store, self._ticket)
            return FleetError("The worker found no request. Give clients and workers one store.")
        # The request stays, since it may hold input that the journal never got.
        return FleetError(
            f"Temporal gave up on the run in session {self.session!r} ({kind}). See the workers' "
            "logs. Then resume the session, or submit the same request_id again."
        )

    def __repr__(self) -> str:
        return f"<FleetRun in session {self.session!r}>"


class Fleet:
    """Hands runs to the workers of a task queue. It needs no agent, model or key.

    Args:
        client: A connected Temporal client.
        store: The workers' store, or its URL.
        task_queue: The workers' queue.
        attempts: How often a run is tried, when workers die or a provider or the store is down.
        heartbeat: After how many seconds of silence a worker counts as dead.
        host: The plugin host that opens a URL, if not the default one.
    """

    def __init__(
        self,
        client: Client,
        store: Store | str,
        *,
        task_queue: str = "koog",
        attempts: int = 20,
        heartbeat: float = 20,
        host: PluginHost | None = None,
    ) -> None:
        check_task_queue(task_queue)
        check_number("attempts", attempts, 1, 1_000_000)
        check_number("heartbeat", heartbeat, 1.0, 86_400)
        self._owns_store = not isinstance(store, Store)
        self._store: Store = (
            store if isinstance(store, Store) else (host or default_host()).open_store(str(store))
        )
        if isinstance(self._store, MemoryStore):
            raise ConfigError("Workers cannot read a store in memory. Pass their store's URL.")
        self._client, self._task_queue = client, task_queue
        self._attempts, self._heartbeat = attempts, heartbeat

    @property
    def sessions(self) -> Sessions:
        """The sessions in the store, with their messages, status and pending calls."""
        return Sessions(self._store)

    async def submit(
        self,
        input: Input,
        *,
        session: str | None = None,
        request_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        discard_pending: bool = False,
        delay: float = 0,
    ) -> FleetRun:
        """Queue a run, or raise `SessionBusy` if the session has another in the queue.

        Args:
            input: Text, a `Message`, or a list of text and attachments.
            session: The conversation to continue or begin. The default is a new one.
            request_id: Repeating it in a session joins, resumes or returns that run.
            metadata: JSON to merge into the session's metadata, from which workers make `deps`.
            discard_pending: Take the input although calls wait for decisions.
            delay: How many seconds to wait before the run starts.
        """
        check_number("delay", delay, 0.0, 3650 * 86_400)
        if request_id is not None and (session is None or not isinstance(request_id, str)):
            raise ConfigError("A request_id is text that a session remembers. Pass session= too.")
        if not isinstance(metadata, Mapping | None):
            raise ConfigError(f"metadata is a mapping, not {type(metadata).__name__}.")
        request = {
            "input": _requests.dump_input(input),
            # With an id, a second attempt resumes the run instead of starting another.
            "request_id": uuid.uuid4().hex if request_id is None else request_id,
            "metadata": to_json(metadata or {}),
            "discard_pending": bool(discard_pending),
        }
        return await self._start(uuid.uuid4().hex if session is None else session, request, delay)

    async def resume(
        self, session: str, *, decisions: Mapping[str, Decision] | None = None
    ) -> FleetRun:
        """Decide on a paused run's calls, or go on with a run that failed or was cancelled."""
        stored = {id: _requests.dump_decision(each) for id, each in (decisions or {}).items()}
        await self.sessions.info(session, follow=False)
        return await self._start(session, {"decisions": stored}, 0)

    async def get(self, session: str) -> FleetRun:
        """Return what was last submitted or resumed in a session, by any process."""
        workflow = self._workflow_id(session)
        with _reaching_temporal():
            try:
                found = await self._client.get_workflow_handle(workflow).describe()
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise
                raise SessionNotFound(
                    f"Task queue {self._task_queue!r} knows no run in session {session!r}. "
                    "Temporal forgets old runs; the journal is in fleet.sessions."
                ) from None
        handle = self._client.get_workflow_handle(workflow, run_id=found.run_id, result_type=int)
        return FleetRun(handle, self._store, session, await found.memo_value("ticket"))

    async def aclose(self) -> None:
        """Close the store, if it was given as a URL."""
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _start(self, session: str, request: Request, delay: float) -> FleetRun:
        workflow, ticket = self._workflow_id(session), uuid.uuid4().hex
        job = Job(ticket, session, self._attempts, self._heartbeat)
        await _requests.put(self._store, ticket, session, request)
        for pause in (0.05, 0.2, 0.5, 1.0):
            if handle := await self._enqueue(workflow, job, delay):
                return FleetRun(handle, self._store, session, ticket)
            earlier = await self.get(session)
            if (theirs := await _requests.get(self._store, earlier._ticket)) is None:
                await asyncio.sleep(pause)  # that job has just ended, and its workflow is about to
                continue
            if all(theirs.get(key) == request.get(key) for key in ("request_id", "decisions")):
                await _requests.discard(self._store, ticket)
                return earlier
            break
        await _requests.discard(self._store, ticket)
        raise SessionBusy(f"Session {session!r} has a run in the queue. Await it, or cancel it.")

    async def _enqueue(
        self, workflow: str, job: Job, delay: float
    ) -> WorkflowHandle[Any, int] | None:
        with _reaching_temporal():
            try:
                return await self._client.start_workflow(
                    RunWorkflow.run,
                    job,
                    id=workflow,
                    task_queue=self._task_queue,
                    memo={"ticket": job.ticket},
                    start_delay=timedelta(seconds=delay) if delay else None,
                )
            except temporal.WorkflowAlreadyStartedError:
                return None
            except RPCError as error:
                if error.status in _REFUSALS:  # after any other error, it may have started
                    await _requests.discard(self._store, job.ticket)
                raise

    def _workflow_id(self, session: str) -> str:
        if not (isinstance(session, str) and 0 < len(session) <= _MAX_ID):
            raise ConfigError(f"On a fleet, a session id is text of 1 to {_MAX_ID:,} characters.")
        name = json.dumps([self._task_queue, session], separators=(",", ":"))
        return name if len(name) <= 255 else hashlib.sha256(name.encode()).hexdigest()


@contextlib.contextmanager
def _reaching_temporal() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise FleetError(
            f"Temporal did not take the request ({error.status.name}: {error.message}). "
            "Check its address, namespace and credentials."
        ) from error
