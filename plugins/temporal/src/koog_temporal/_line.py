"""Keeping the order of a session's requests, which Temporal may hand to workers in any order."""

from __future__ import annotations

from datetime import UTC, datetime

from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from koog_temporal import _requests
from koog_temporal._requests import Request
from koog_temporal._shift import Shift, info_of
from koog_temporal._workflow import Job, workflow_id


class NotYet(Exception):
    """An earlier request of the session has still to reach a worker."""


async def wait_for_earlier(shift: Shift, job: Job) -> None:
    """Raise `NotYet` until the request before this one runs, or has its place in the inbox."""
    sessions = shift.sessions
    tickets = await _requests.tickets_of(sessions.store, job.session)
    older = tickets[tickets.index(job.ticket) + 1 :] if job.ticket in tickets else []
    if (found := await _first_live(shift, job.session, older)) is None:
        return
    ticket, request = found
    # The inbox is read first: a message that leaves it in between is then running.
    if request.get("request_id") in [item.id for item in await sessions.inbox(job.session)]:
        return
    if (await info_of(sessions, job.session)).supervisor != _requests.supervisor_of(ticket):
        raise NotYet


async def has_job(shift: Shift, session: str) -> bool:
    """Whether a job is at work on the session, is about to be, or is between two attempts."""
    tickets = await _requests.tickets_of(shift.sessions.store, session)
    return await _first_live(shift, session, tickets) is not None


async def _first_live(shift: Shift, session: str, tickets: list[str]) -> tuple[str, Request] | None:
    for ticket in tickets:
        request = await _requests.get(shift.sessions.store, ticket)
        if request is not None and await _is_live(shift, session, ticket, request):
            return ticket, request
    return None


async def _is_live(shift: Shift, session: str, ticket: str, request: Request) -> bool:
    """It is not if it is delayed, if Temporal gave up on it, or if its client died too early."""
    alarms = shift.alarms
    for lane in _requests.lanes_of(request):
        handle = alarms.client.get_workflow_handle(workflow_id(alarms.task_queue, session, *lane))
        try:
            found = await handle.describe()
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise
            continue
        if await found.memo_value("ticket") == ticket:
            is_delayed = found.execution_time and found.execution_time > datetime.now(UTC)
            return found.status is WorkflowExecutionStatus.RUNNING and not is_delayed
    return False
