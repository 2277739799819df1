"""The client."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from temporalio import exceptions as temporal
from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from koog import ConfigError, PluginHost, SessionBusy, default_host
from koog.errors import SessionNotFound
from koog.journal import Decision, MemoryStore, Sessions, Store
from koog.tools import to_json
from koog_temporal import _requests
from koog_temporal._alarms import Alarms, fleet_name
from koog_temporal._errors import check_number, check_task_queue
from koog_temporal._requests import Input, Request
from koog_temporal._run import FleetRun, reaching_temporal
from koog_temporal._workflow import Job, RunWorkflow, workflow_id

_WHEN_BUSY = ("reject", "queue", "steer", "interrupt")
_MAX_ID = 10_000
_REFUSALS = (
    RPCStatusCode.NOT_FOUND,
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNAUTHENTICATED,
)


class Fleet:
    """Hands runs to the workers of a task queue. It needs no agent, model or key.

    Args:
        client: A connected Temporal client.
        store: The workers' store, or its URL.
        task_queue: The workers' queue.
        attempts: How often in a row a run is tried without finishing any work, when workers die or
            a provider or the store is down.
        heartbeat: After how many seconds of silence a worker counts as dead.
        worker_timeout: After how many seconds `result` gives up on a queue that no worker polls.
            With `None` it only warns.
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
        worker_timeout: float | None = 300,
        host: PluginHost | None = None,
    ) -> None:
        check_task_queue(task_queue)
        check_number("attempts", attempts, 1, 1_000_000)
        check_number("heartbeat", heartbeat, 1.0, 86_400)
        if worker_timeout is not None:
            check_number("worker_timeout", worker_timeout, 1.0, 3650 * 86_400)
        self._owns_store = not isinstance(store, Store)
        self._store: Store = (
            store if isinstance(store, Store) else (host or default_host()).open_store(str(store))
        )
        if isinstance(self._store, MemoryStore):
            raise ConfigError("Workers cannot read a store in memory. Pass their store's URL.")
        self._client, self._task_queue = client, task_queue
        self._attempts, self._heartbeat = attempts, heartbeat
        self._worker_timeout = worker_timeout
        self._alarms = Alarms(client, self._store, task_queue, attempts, heartbeat)

    @property
    def sessions(self) -> Sessions:
        """The sessions in the store, with their messages, status and pending calls."""
        return Sessions(self._store, fleet_name(self._task_queue))

    async def submit(
        self,
        input: Input,
        *,
        session: str | None = None,
        request_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        discard_pending: bool = False,
        delay: float = 0,
        when_busy: Literal["reject", "queue", "steer", "interrupt"] = "reject",
    ) -> FleetRun:
        """Queue a run.

        Args:
            input: Text, a `Message`, or a list of text and attachments.
            session: The conversation to continue or begin. The default is a new one.
            request_id: Repeating it in a session joins, resumes or returns that run.
            metadata: JSON to merge into the session's metadata, from which workers make `deps`.
            discard_pending: Take the input although calls wait for decisions.
            delay: How many seconds to wait before the run starts.
            when_busy: If the session has another in the queue: raise `SessionBusy`, or wait, stop
                it, or cancel it.
        """
        check_number("delay", delay, 0.0, 3650 * 86_400)
        if request_id is not None and (session is None or not isinstance(request_id, str)):
            raise ConfigError("A request_id is text that a session remembers. Pass session= too.")
        if not isinstance(metadata, Mapping | None):
            raise ConfigError(f"metadata is a mapping, not {type(metadata).__name__}.")
        if when_busy not in _WHEN_BUSY:
            raise ConfigError(f"when_busy is one of {', '.join(_WHEN_BUSY)}, not {when_busy!r}.")
        request = {
            "input": _requests.dump_input(input),
            # With an id, a second attempt resumes the run instead of starting another.
            "request_id": uuid.uuid4().hex if request_id is None else request_id,
            "metadata": to_json(metadata or {}),
            "discard_pending": bool(discard_pending),
        }
        if when_busy != "reject":
            self._store.session_index()  # the line is in the inbox
            request["when_busy"] = when_busy
        session = uuid.uuid4().hex if session is None else session
        return await self._start(session, request, _requests.lanes_of(request), delay)

    async def resume(
        self, session: str, *, decisions: Mapping[str, Decision] | None = None
    ) -> FleetRun:
        """Decide on pending calls, or go on with a run that failed or was cancelled.

        If all the calls are in the background, the result only says that the decisions are stored.
        """
        stored = {id: _requests.dump_decision(each) for id, each in (decisions or {}).items()}
        info = await self.sessions.info(session)
        is_background = stored and stored.keys() <= info.background.keys()
        # Those are stored beside the conversation, however busy it is.
        lane = ("calls", *sorted(stored)) if is_background else ()
        return await self._start(session, {"decisions": stored}, [lane], 0)

    async def send(
        self,
        session: str,
        input: Input,
        *,
        at: datetime | timedelta | float | None = None,
        request_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> str:
        """Leave a message for now or for later, and return its id. See `Sessions.send`."""
        _check_session(session)
        id = await self.sessions.send(
            session, input, at=at, request_id=request_id, metadata=metadata
        )
        await self._alarms.review(session)
        return id

    async def signal(
        self, session: str, name: str, value: Any = None, *, request_id: str | None = None
    ) -> str:
        """Leave a signal for one `wait_for`, and return its id. See `Sessions.signal`."""
        id = await self.sessions.signal(session, name, value, request_id=request_id)
        await self._alarms.review(session)
        return id

    async def cancel(self, session: str, *, request_id: str | None = None) -> bool:
        """Cancel the run that is going on or waits, and say whether there was one.

        A request that no worker has begun is no run yet. `FleetRun.cancel` cancels that.
        """
        was_unfinished = await self.sessions.cancel(session, request_id=request_id)
        await self._alarms.review(session)
        return was_unfinished

    async def get(self, session: str) -> FleetRun:
        """Return what was last submitted or resumed in a session, by any process.

        A request that had to wait behind another is found by submitting its `request_id` again.
        """
        _check_session(session)
        return await self._find(workflow_id(self._task_queue, session), session)

    async def aclose(self) -> None:
        """Close the store, if it was given as a URL."""
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _find(self, workflow: str, session: str) -> FleetRun:
        with reaching_temporal():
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
        return self._run(handle, session, await found.memo_value("ticket"))

    async def _start(
        self, session: str, request: Request, lanes: Sequence[tuple[str, ...]], delay: float
    ) -> FleetRun:
        _check_session(session)
        job = Job(_requests.new_ticket(session), session, self._attempts, self._heartbeat)
        await _requests.put(self._store, job.ticket, session, request)
        for lane in lanes:
            workflow = workflow_id(self._task_queue, session, *lane)
            if run := await self._start_or_join(workflow, job, request, delay):
                return run
        await _requests.discard(self._store, job.ticket)
        raise SessionBusy(
            f"Session {session!r} has a run in the queue. Await it, cancel it, or submit with "
            'when_busy="queue".'
        )

    async def _start_or_join(
        self, workflow: str, job: Job, request: Request, delay: float
    ) -> FleetRun | None:
        """Return `None` if another request has the workflow."""
        for pause in (0.05, 0.2, 0.5, 1.0):
            if handle := await self._enqueue(workflow, job, delay):
                return self._run(handle, job.session, job.ticket)
            earlier = await self._find(workflow, job.session)
            if (theirs := await _requests.get(self._store, earlier._ticket)) is None:
                await asyncio.sleep(pause)  # that job has just ended, and its workflow is about to
                continue
            if all(theirs.get(key) == request.get(key) for key in ("request_id", "decisions")):
                await _requests.discard(self._store, job.ticket)
                return earlier
            break
        return None

    async def _enqueue(
        self, workflow: str, job: Job, delay: float
    ) -> WorkflowHandle[Any, int] | None:
        with reaching_temporal():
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

    def _run(self, handle: WorkflowHandle[Any, int], session: str, ticket: str) -> FleetRun:
        run = FleetRun(handle, self._store, session, ticket)
        run._alarms = self._alarms
        run._worker_timeout = self._worker_timeout
        return run


def _check_session(session: str) -> None:
    if not (isinstance(session, str) and 0 < len(session) <= _MAX_ID):
        raise ConfigError(f"On a fleet, a session id is text of 1 to {_MAX_ID:,} characters.")
