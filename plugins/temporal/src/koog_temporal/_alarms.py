"""Telling Temporal that a session is due. The store says for what, so a repeat is harmless."""

from __future__ import annotations

import time
from contextlib import suppress

import attrs
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from koog import KoogError, get_logger
from koog.errors import UnsupportedError
from koog.journal import Due, Sessions, Store
from koog_temporal._workflow import NEWS, Alarm, AlarmWorkflow, workflow_id


def has_index(store: Store) -> bool:
    try:
        store.session_index()
    except UnsupportedError:
        return False
    return True


def fleet_name(task_queue: str) -> str:
    """The supervisor of woken runs. It also stands for the agent, whose name no client knows."""
    return f"temporal:{task_queue}"


@attrs.frozen
class Alarms:
    """The alarms of a task queue's sessions."""

    client: Client
    store: Store
    task_queue: str
    attempts: int
    heartbeat: float

    async def ring(self, session: str) -> None:
        """Have a worker look at the session now."""
        await self._start(session, NEWS)

    async def ensure(self, session: str) -> None:
        """Like `ring`, but leave a session that has an alarm to that."""
        with suppress(WorkflowAlreadyStartedError):
            await self._start(session, None)

    async def review(self, session: str, *, but: str | None = None) -> None:
        """Bring the alarms of a conversation and its background calls up to date, if we can.

        If we cannot, the scout finds each session once it is due.
        """
        if not has_index(self.store):
            return
        try:
            for due in await Sessions(self.store).agenda().of(Due(session).conversation):
                if due.session == but:
                    continue
                # Only its own alarm moves a background call's deadline.
                is_news = due.session == due.conversation or due.time <= time.time()
                await (self.ring if is_news else self.ensure)(due.session)
        except (RPCError, KoogError) as error:
            get_logger("temporal").warning(
                "could not set an alarm", session=session, error=type(error).__name__
            )

    async def _start(self, session: str, signal: str | None) -> None:
        await self.client.start_workflow(
            AlarmWorkflow.run,
            Alarm(session, self.attempts, self.heartbeat),
            id=workflow_id(self.task_queue, session, "alarm"),
            task_queue=self.task_queue,
            start_signal=signal,
        )
