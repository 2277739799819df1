"""What those who run a fleet meet: heartbeats, outages, pauses, upgrades and traces."""

import asyncio
import uuid
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import PauseActivityRequest, UnpauseActivityRequest
from temporalio.client import Client, WorkflowHistory
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.worker import Replayer

from koog import RunPaused
from koog.errors import ProviderUnavailable, RunCancelled, UnsupportedError
from koog_temporal import Fleet, FleetError
from koog_temporal._workflow import RunWorkflow
from koog_testing import MockClient, call
from release.third_party import DictStore
from support.kills import Log
from support.serving import Shop
from support.temporal import Rig, until


async def activity_of(run):
    return (await run._handle.describe()).raw_description.pending_activities[0]


async def test_a_run_sends_no_heartbeat_in_its_first_seconds_and_is_cancelled_without_one(rig):
    started = asyncio.Event()

    async def wait() -> str:
        """Wait."""
        started.set()
        await asyncio.Event().wait()

    patient = Fleet(rig.client, rig.fleet.sessions.store, task_queue=rig.queue, heartbeat=3600)
    async with rig.worker(MockClient([call("wait")]), tools=[wait]):
        run = await patient.submit("wait", session="s")
        await started.wait()
        await asyncio.sleep(1.5)
        assert not (await activity_of(run)).HasField("last_heartbeat_time")
        await asyncio.wait_for(run.cancel(), 60)
    info = await rig.fleet.sessions.info("s")
    assert (info.status, info.supervisor) == ("cancelled", None)


async def test_finished_work_gives_a_run_its_attempts_back(rig):
    def look() -> str:
        """Look."""
        return "seen"

    outage = ProviderUnavailable("Down.", retry_after=0.01)
    script = [outage, outage, call("look"), outage, outage, call("look"), outage, outage, "Done."]
    async with rig.worker(MockClient(script), tools=[look]):
        assert await (await rig.fleet.submit("go")).result() == "Done."  # with attempts=3


async def test_a_queue_without_workers_is_named_and_keeps_the_run(rig, caplog):
    fleet = Fleet(rig.client, rig.fleet.sessions.store, task_queue=rig.queue, worker_timeout=1)
    run = await fleet.submit("hello")
    with pytest.raises(FleetError, match=f"No worker has polled the task queue '{rig.queue}'"):
        await run.result()
    assert "no worker takes runs" in caplog.text
    async with rig.worker(MockClient(["Hello."])):
        assert await (await rig.fleet.get(run.session)).result() == "Hello."


async def test_pausing_the_activity_lets_its_tool_finish(rig):
    started, may_finish = asyncio.Event(), asyncio.Event()

    async def ship() -> str:
        """Ship."""
        started.set()
        await may_finish.wait()
        return "shipped"

    async def has_stopped():
        return (await rig.fleet.sessions.info("s")).status != "running"

    fleet = Fleet(rig.client, rig.fleet.sessions.store, task_queue=rig.queue, heartbeat=2)
    service = rig.client.workflow_service
    async with rig.worker(model := MockClient([call("ship"), "Shipped."]), tools=[ship]):
        run = await fleet.submit("ship it", session="s")
        await started.wait()
        execution = WorkflowExecution(workflow_id=run._handle.id)
        which = {"namespace": "default", "execution": execution, "type": "koog.attempt"}
        await service.pause_activity(PauseActivityRequest(**which))
        await asyncio.sleep(2.5)  # the worker hears of it with a heartbeat
        may_finish.set()
        await until(has_stopped)
        assert len(model.requests) == 1
        await service.unpause_activity(UnpauseActivityRequest(**which))
        assert await run.result() == "Shipped."
    assert model.requests[1].messages[-1].tool_results[0].output == "shipped"


async def test_on_a_store_without_an_index_a_fleet_pauses_resumes_and_cancels(client):
    started = asyncio.Event()

    async def wait() -> str:
        """Wait."""
        started.set()
        await asyncio.Event().wait()

    rig, shop = Rig(client, DictStore(), heartbeat=3600), Shop()
    async with rig.worker(shop.model, tools=shop.agent.tools):
        with pytest.raises(RunPaused) as paused:
            await (await rig.fleet.submit("refund", session="s")).result()
        approved = await rig.fleet.resume("s", decisions={paused.value.pending[0].id: True})
        assert await approved.result() == "It was ok."
    async with rig.worker(MockClient([call("wait")]), tools=[wait]):
        run = await rig.fleet.submit("wait", session="s")
        await started.wait()
        await asyncio.wait_for(run.cancel(), 60)
        with pytest.raises(RunCancelled):
            await run.result()
    with pytest.raises(UnsupportedError):
        await rig.fleet.send("s", "hello")
    with pytest.raises(UnsupportedError):
        await rig.fleet.submit("hello", session="s", when_busy="queue")
    assert await rig.stored() == ["s"]


@pytest.mark.parametrize("name", ["in_flight", "cancelled"])
async def test_a_history_that_version_0_1_wrote_replays(name):
    text = (Path(__file__).parent / "histories" / f"{name}.json").read_text()
    await Replayer(workflows=[RunWorkflow]).replay_workflow(WorkflowHistory.from_json(name, text))


async def test_a_run_on_koog_worker_is_in_its_clients_trace(temporal, postgres, spawn, tmp_path):
    url, queue = postgres.database(), uuid.uuid4().hex
    spawn("--agent", "support.traced_agent:agent", "--store", url, "--task-queue", queue)
    tracer = TracerProvider().get_tracer("shop")
    client = await Client.connect(temporal, interceptors=[TracingInterceptor(tracer)])
    async with Fleet(client, url, task_queue=queue) as fleet:
        with tracer.start_as_current_span("checkout") as span:
            await (await fleet.submit("hello")).result()
    traces = dict(Log(tmp_path / "log").values("span"))
    assert traces["invoke_agent agent"] == span.get_span_context().trace_id
