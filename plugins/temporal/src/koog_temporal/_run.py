"""A client's handle on one job."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from temporalio import exceptions as temporal
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from koog import get_logger
from koog.errors import RunCancelled
from koog.journal import Store
from koog_temporal import _outcomes, _requests
from koog_temporal._alarms import Alarms
from koog_temporal._attempt import NO_REQUEST
from koog_temporal._errors import FleetError

_CHECK_SECONDS = 10.0
_CANCEL_SECONDS = 0.25
_UNTOUCHED_EVENTS = 2
"""The history of a workflow that no worker has seen: its start, and its first task."""


class FleetRun:
    """A run on the fleet, up to its end or its next pause. `Fleet` gives these."""

    session: str
    """The session's id."""

    def __init__(
        self, handle: WorkflowHandle[Any, int], store: Store, session: str, ticket: str
    ) -> None:
        self._handle, self._store, self.session, self._ticket = handle, store, session, ticket
        self._alarms: Alarms | None = None
        self._worker_timeout: float | None = None

    async def result(self) -> str:
        """Wait for the answer's text. Cancelling the wait leaves the run going.

        Raises:
            RunPaused: The run waits. The fleet wakes it at `wake_at` or for one of its `signals`.
                Decisions on what is `pending` go to `Fleet.resume`.
            RunCancelled: The run was cancelled.
            FleetError: Temporal gave up on the run or cannot be reached, or no worker is there.
            KoogError: What the run raised, as the nearest class in `koog.errors`.
        """
        seq = await self._end()
        if isinstance(seq, Exception):
            raise seq
        return await _outcomes.answer(self._store, self.session, self._ticket, seq)

    async def cancel(self) -> None:
        """Cancel the run, and wait until a worker has ended it. One that has ended is left so."""
        with reaching_temporal():
            try:
                await self._handle.cancel()
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise
        ending = asyncio.create_task(self._end())
        try:
            while not ending.done():
                # Temporal tells the worker only at its next heartbeat, and the inbox does so now.
                await _requests.halt(self._store, self.session, self._ticket)
                await asyncio.wait([ending], timeout=_CANCEL_SECONDS)
            await ending
        finally:
            ending.cancel()

    async def _end(self) -> int | Exception:
        """Wait for the `seq` of the outcome, or for the reason why there is none."""
        with reaching_temporal():
            try:
                return await self._workflow_result()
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
            await _requests.call_off(self._store, self.session, self._ticket)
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

    async def _workflow_result(self) -> int:
        result = asyncio.create_task(self._handle.result())
        try:
            if self._alarms:
                await self._expect_a_worker(self._alarms, result)
            return await result
        finally:
            result.cancel()

    async def _expect_a_worker(self, alarms: Alarms, result: asyncio.Task[int]) -> None:
        """Return once a worker has seen the job. A mistyped queue is no error to Temporal."""
        timeout = self._worker_timeout
        pause = min(_CHECK_SECONDS, timeout or _CHECK_SECONDS)
        deserted_since = None
        while not (await asyncio.wait([result], timeout=pause))[0]:
            try:
                found = await self._handle.describe()
                if found.history_length > _UNTOUCHED_EVENTS + 1:  # a cancellation adds one
                    return
                delay = (found.execution_time or found.start_time) - datetime.now(UTC)
                if delay.total_seconds() > 0:
                    await asyncio.wait([result], timeout=delay.total_seconds())
                    continue
                if await _has_workers(alarms.client, alarms.task_queue):
                    deserted_since = None
                    continue
            except RPCError:  # the wait for the result reports an outage that matters
                continue
            if deserted_since is None:
                deserted_since = time.monotonic() - pause
                log = get_logger("temporal")
                log.warning("no worker takes runs from the queue", task_queue=alarms.task_queue)
            if timeout is not None and time.monotonic() - deserted_since >= timeout:
                raise FleetError(
                    f"No worker has polled the task queue {alarms.task_queue!r} in the namespace "
                    f"{alarms.client.namespace!r} for {timeout:g} s. Check both names, or start "
                    "one with `koog worker`. The run stays in the queue."
                )

    def __repr__(self) -> str:
        return f"<FleetRun in session {self.session!r}>"


async def _has_workers(client: Client, task_queue: str) -> bool:
    question = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    return bool((await client.workflow_service.describe_task_queue(question)).pollers)


@contextlib.contextmanager
def reaching_temporal() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise FleetError(
            f"Temporal did not take the request ({error.status.name}: {error.message}). "
            "Check its address, namespace and credentials."
        ) from error
