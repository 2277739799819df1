"""A worker."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from koog import AIAgent, ConfigError, get_logger
from koog.journal import MemoryStore
from koog_temporal._alarms import Alarms, has_index
from koog_temporal._attempt import Attempt
from koog_temporal._errors import FleetError, check_number, check_task_queue
from koog_temporal._scout import Scout
from koog_temporal._shift import Station
from koog_temporal._waking import Waking
from koog_temporal._workflow import (
    ACTIVITY,
    WAKE_ACTIVITY,
    Alarm,
    AlarmWorkflow,
    Job,
    Plan,
    RunWorkflow,
)


class FleetWorker:
    """Runs one agent for a task queue. Every worker of a queue needs the same agent and store.

    Args:
        client: A connected Temporal client.
        agent: What to run. Its store holds the requests and the journals.
        task_queue: The queue to take runs from.
        deps: A function, plain or async, that makes a run's `deps` from the session's metadata.
        concurrency: The most runs at once.
        grace: How many seconds runs get to reach a node boundary when the worker shuts down.
        attempts: As for `Fleet`, in what was sent without one.
        heartbeat: Likewise.
    """

    def __init__(
        self,
        client: Client,
        agent: AIAgent,
        *,
        task_queue: str = "koog",
        deps: Callable[[Mapping[str, Any]], Any] | None = None,
        concurrency: int = 100,
        grace: float = 25,
        attempts: int = 20,
        heartbeat: float = 20,
    ) -> None:
        check_agent(agent)
        check_task_queue(task_queue)
        check_number("concurrency", concurrency, 1, 100_000)
        check_number("grace", grace, 0.0, 86_400)
        check_number("attempts", attempts, 1, 1_000_000)
        check_number("heartbeat", heartbeat, 1.0, 86_400)
        if deps is None:
            agent.check_deps(None)
        elif not callable(deps):
            raise ConfigError("deps is a function that takes the session's metadata.")
        self._client, self._agent, self._deps = client, agent, deps
        self._task_queue, self._concurrency, self._grace = task_queue, concurrency, grace
        self._alarms = Alarms(client, agent.sessions.store, task_queue, attempts, heartbeat)

    async def serve(self) -> None:
        """Take runs until cancelled. Then stop those in progress, for other workers to resume."""
        station = Station(self._agent, self._deps, self._alarms)

        @activity.defn(name=ACTIVITY)
        async def attempt(job: Job) -> int:
            return await Attempt(station, job).run()

        @activity.defn(name=WAKE_ACTIVITY)
        async def wake(alarm: Alarm) -> Plan:
            return await Waking(station, alarm).run()

        # A worker that cannot reach its store would use up the attempts of every run it took.
        await self._agent.sessions.list(limit=1)
        worker = Worker(
            self._client,
            task_queue=self._task_queue,
            workflows=[RunWorkflow, AlarmWorkflow],
            activities=[attempt, wake],
            max_concurrent_activities=self._concurrency,
            max_cached_workflows=0,  # a cache ties a workflow to a worker, which may have died
            # Activities pace their own heartbeats, and the SDK must not hold one back.
            max_heartbeat_throttle_interval=timedelta(seconds=0.5),
            graceful_shutdown_timeout=timedelta(seconds=self._grace),
            disable_eager_activity_execution=True,
        )
        get_logger("temporal").info("taking runs", task_queue=self._task_queue)
        scouting = asyncio.create_task(self._scout())
        try:
            await self._run(worker)
        finally:
            scouting.cancel()
            await asyncio.wait([scouting])

    async def _scout(self) -> None:
        if has_index(self._alarms.store):
            await Scout(self._alarms, self._agent.name).work()

    async def _run(self, worker: Worker) -> None:
        running = asyncio.create_task(worker.run())
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            stopping = asyncio.create_task(worker.shutdown())
            await asyncio.gather(running, return_exceptions=True)
            stopping.cancel()  # it never returns if the worker failed to start
            raise
        except RuntimeError as error:
            reason = str(error.__cause__ or error).partition(": Status {")[0]  # then comes a dump
            raise FleetError(
                f"The worker cannot go on: {reason}. "
                "Check Temporal's address, namespace and credentials."
            ) from error


def check_agent(agent: AIAgent) -> None:
    if not isinstance(agent, AIAgent):
        raise ConfigError(f"A worker runs an AIAgent, not {type(agent).__name__}.")
    if isinstance(agent.sessions.store, MemoryStore):
        raise ConfigError(
            "A worker's agent needs a store that other processes can read. "
            'Set store = "postgresql://…", or pass --store.'
        )
