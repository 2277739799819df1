"""All that Temporal knows. Workflows in flight replay this code, so change it with great care."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "koog.attempt"
WAKE_ACTIVITY = "koog.wake"
NEWS = "news"

_MOST_EVENTS = 100  # workers keep no cache, so each step of a workflow replays its history


@dataclass(frozen=True)  # Temporal converts dataclasses, and not attrs classes
class Job:
    """One stretch of a run: from its input or decisions, to its end or its next pause."""

    ticket: str
    """Names the request and its outcome in the store."""
    session: str
    attempts: int
    heartbeat: float


@dataclass(frozen=True)
class Plan:
    """When a session is to be looked at next."""

    seconds: float | None = None
    """`None` if nothing will fall due by itself."""
    failures: int = 0
    """How often in a row it could not be woken."""
    outages: int = 0
    """How often in a row its provider failed. If any, the next look resumes the failed run."""


@dataclass(frozen=True)
class Alarm:
    """Sees to whatever falls due in one session: a conversation, or a background call."""

    session: str
    attempts: int
    heartbeat: float
    plan: Plan = Plan()


def workflow_id(task_queue: str, session: str, *more: str) -> str:
    name = json.dumps([task_queue, session, *more], separators=(",", ":"))
    return name if len(name) <= 255 else hashlib.sha256(name.encode()).hexdigest()


def _activity_options(heartbeat: float) -> dict[str, Any]:
    return {
        "start_to_close_timeout": timedelta(days=365),  # the agent's own limits bound a run
        "heartbeat_timeout": timedelta(seconds=heartbeat),
        # Temporal's count of attempts never starts over, so the activities keep their own.
        "retry_policy": RetryPolicy(maximum_interval=timedelta(minutes=1)),
        "cancellation_type": workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    }


@workflow.defn(name="koog.run", sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, job: Job) -> int:
        """Return the `seq` of the outcome in the session's journal."""
        options = _activity_options(job.heartbeat)
        seq: int = await workflow.execute_activity(ACTIVITY, job, result_type=int, **options)
        return seq


@workflow.defn(name="koog.alarm", sandboxed=False)
class AlarmWorkflow:
    """It ends when its session has no deadline. The next news starts another."""

    def __init__(self) -> None:
        self._has_news = False

    @workflow.signal(name=NEWS)
    def hear(self) -> None:
        self._has_news = True

    @workflow.run
    async def run(self, alarm: Alarm) -> None:
        options = _activity_options(alarm.heartbeat)
        while workflow.info().get_current_history_length() < _MOST_EVENTS:
            self._has_news = False
            plan = await workflow.execute_activity(
                WAKE_ACTIVITY, alarm, result_type=Plan, **options
            )
            alarm = replace(alarm, plan=plan)
            if plan.seconds is None and not self._has_news:
                return
            if plan.outages:  # news must not use up the run's attempts
                await workflow.sleep(plan.seconds)
            elif plan.seconds and not self._has_news:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._has_news, timeout=plan.seconds)
        workflow.continue_as_new(alarm)
