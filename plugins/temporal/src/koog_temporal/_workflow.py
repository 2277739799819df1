"""All that Temporal knows. Workflows in flight replay this code, so change it with great care."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "koog.attempt"


@dataclass(frozen=True)  # Temporal converts dataclasses, and not attrs classes
class Job:
    """One stretch of a run: from its input or decisions, to its end or its next pause."""

    ticket: str
    """Names the request and its outcome in the store."""
    session: str
    attempts: int
    heartbeat: float


@workflow.defn(name="koog.run", sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, job: Job) -> int:
        """Return the `seq` of the outcome in the session's journal."""
        seq: int = await workflow.execute_activity(
            ACTIVITY,
            job,
            result_type=int,
            start_to_close_timeout=timedelta(days=365),  # the agent's own limits bound a run
            heartbeat_timeout=timedelta(seconds=job.heartbeat),
            retry_policy=RetryPolicy(
                maximum_attempts=job.attempts, maximum_interval=timedelta(minutes=1)
            ),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return seq
