"""A task follows its run, whoever goes on with that."""

import pytest
from a2a.types import Message, Part, TaskState
from a2a.types import TaskPushNotificationConfig as Config
from google.protobuf.json_format import ParseDict

from koog import AIAgent, ToolContext, tool
from koog.journal import MemoryStore
from koog_a2a import A2AClient, A2AError, A2AServer, _agent_handler, _ledger, text_of, user_text
from koog_compaction import CompactMode, compact
from koog_testing import MockClient, call
from release.third_party import DictStore
from support.reaching import Gate, agent_with
from support.serving import client, eventually, listening

COMPLETED, WORKING = TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_WORKING
INPUT_REQUIRED, CANCELED = TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_CANCELED

ask = tool(lambda: "asked", name="ask", needs_approval=True)
refund = tool(lambda: "refunded", name="refund", needs_approval=True, approver="staff")


@tool(idempotent=True)
async def collect(context: ToolContext) -> str:
    return await context.wait_for("paid")


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(_agent_handler, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(_ledger, "WATCH_SECONDS", 0.02)


async def loopback(host):
    return ["127.0.0.1"]


def serve(agent, **options):
    return A2AServer(agent, push_hosts=["hooks.test"], resolve=loopback, **options)


def connect(app, token=None):
    return A2AClient("http://localhost", http_client=client(app, token))


def webhook(wire):
    wire.responder = lambda request: {}
    return Config(url=f"http://hooks.test:{wire.server_port}/")


def pushed(wire):
    return [each.json["task"]["status"]["state"].split("_")[-1] for each in wire.requests]


async def approve(agent, session):
    pending = (await agent.sessions.info(session)).pending
    await agent.resume(session, decisions={call.id: True for call in pending})


async def test_a_task_that_waits_is_working_and_its_stream_and_webhook_follow_it(wire):
    agent = agent_with(collect)
    async with listening(serve(agent)) as url, A2AClient(url) as remote:
        stream = remote.stream_message("do collect", push=webhook(wire))
        task, waiting = await anext(stream), await anext(stream)
        assert waiting.status.state == WORKING
        assert "waits for 'paid'" in text_of(waiting.status.message)
        with pytest.raises(A2AError, match="A task in this context waits"):
            await remote.send_message(user_text("Well?", context_id=task.context_id))

        await agent.sessions.signal(task.context_id, "paid", "five")
        *_, answer, last = [event async for event in stream]
        assert last.status.state == COMPLETED and answer.last_chunk
        assert text_of(await remote.get_task(task.id)) == "Result: five"
    assert pushed(wire)[0] == "WORKING" and pushed(wire).count("COMPLETED") == 1


async def test_the_next_server_wakes_a_task_and_calls_its_webhook(wire):
    agent = agent_with(collect)
    async with serve(agent) as app:
        task = await connect(app).send_message("do collect", push=webhook(wire), wait=False)
        await eventually(lambda: wire.requests)
    await agent.sessions.signal(task.context_id, "paid", "five")
    async with serve(agent):
        await eventually(lambda: "COMPLETED" in pushed(wire))
    assert wire.requests[-1].json["task"]["artifacts"][0]["parts"] == [{"text": "Result: five"}]


async def test_a_customer_cannot_decide_an_approvers_call_even_with_the_role(wire):
    agent = agent_with(ask, refund)
    options = {"token": {"ann": "a"}, "roles": {"ann": ["staff"]}}
    async with serve(agent, **options) as app, serve(agent, **options):
        ann = connect(app, "a")
        task = await ann.send_message("do ask refund", push=webhook(wire))
        assert task.status.state == INPUT_REQUIRED and "refund" not in text_of(task)
        session = f"ann/{task.context_id}"
        [held] = [call for call in (await agent.sessions.info(session)).pending if call.approver]
        for decision in True, {"answer": "refunded"}:
            part = ParseDict({"data": {"decisions": {held.id: decision}}}, Part())
            forged = Message(message_id="f", role="ROLE_USER", task_id=task.id, parts=[part])
            with pytest.raises(A2AError, match="role 'staff'"):
                await ann.send_message(forged)

        await ann.send_message(user_text("yes", task_id=task.id), wait=False)
        await eventually(lambda: len(wire.requests) == 2)
        assert "waits for staff to decide on refund" in text_of(await ann.get_task(task.id))
        with pytest.raises(A2AError, match="is working"):
            await ann.send_message(user_text("yes", task_id=task.id))

        await approve(agent, session)  # nobody reads the task, and its webhook hears all the same
        await eventually(lambda: "COMPLETED" in pushed(wire))
    assert pushed(wire).count("COMPLETED") == 1


async def test_hidden_arguments_stay_out_of_the_task():
    def ask(pin: int): ...

    model = MockClient([call("ask", pin=4711)])
    agent = AIAgent(model, model="mock:m", tools=[tool(ask, needs_approval=True)])
    async with A2AServer(agent, show_arguments=False) as app:
        task = await connect(app).send_message("hi")
    assert task.status.message.parts[1].data.struct_value["pending"][0]["arguments"] == "{}"


@pytest.mark.parametrize("store", [MemoryStore, DictStore])
@pytest.mark.parametrize("moves_on", [False, True])
@pytest.mark.parametrize("first", ["get", "list", "cancel"])
async def test_a_task_that_was_resumed_elsewhere_is_complete(store, moves_on, first):
    agent = agent_with(ask, store=store())
    async with A2AServer(agent, push_hosts=[]) as app:
        remote = connect(app)
        task = await remote.send_message("do ask")
        await approve(agent, task.context_id)
        if moves_on:
            await agent.run("Later.", session=task.context_id)
        if first == "list":
            assert (await remote.list_tasks()).tasks[0].status.state == COMPLETED
        if first == "cancel":
            with pytest.raises(A2AError, match="already completed"):
                await remote.cancel_task(task.id)
        assert text_of(await remote.get_task(task.id)) == "Result: asked"


@pytest.mark.parametrize("how", ["cancel", "discard"])
async def test_a_task_whose_run_was_ended_elsewhere_is_canceled(how):
    agent = agent_with(ask)
    async with A2AServer(agent) as app:
        task = await connect(app).send_message("do ask")
        if how == "cancel":
            await agent.sessions.cancel(task.context_id)
        else:
            await agent.run("No.", session=task.context_id, discard_pending=True)
        assert (await connect(app).get_task(task.id)).status.state == CANCELED


@pytest.mark.parametrize("ending", ["finish", "cancel", "cancel a wait"])
async def test_either_replica_streams_and_cancels_a_task(tmp_path, wire, ending):
    gate = Gate()
    one, two = [agent_with(gate.tool, collect, store=f"sqlite:///{tmp_path}/db") for _ in "12"]
    async with one, two, serve(one) as first, listening(serve(two)) as url, A2AClient(url) as other:
        text = "do collect" if ending == "cancel a wait" else "do slow"
        task = await connect(first).send_message(text, wait=False, push=webhook(wire))
        await eventually(lambda: gate.starts or wire.requests)
        stream = other.resubscribe(task.id)
        assert (await anext(stream)).status.state == WORKING
        if ending == "finish":
            gate.open.set()
        else:
            assert (await other.cancel_task(task.id)).status.state == CANCELED
        *chunks, last = [event async for event in stream]
        assert last.status.state == (COMPLETED if ending == "finish" else CANCELED)
        assert ("Result: done" in str(chunks)) == (gate.ends == 1) == (ending == "finish")
        assert (await connect(first).get_task(task.id)).status == last.status
        after = await other.send_message(user_text("hi", context_id=task.context_id))
        assert text_of(after) == "Heard: hi"
    assert len([state for state in pushed(wire) if state != "WORKING"]) == 1


async def has_paused(remote, task):
    return (await remote.get_task(task.id)).status.HasField("message")


async def task_after(remote, first):
    tasks = (await remote.list_tasks(context_id=first.context_id)).tasks
    return next((task for task in tasks if task.id != first.id), None)


async def test_the_outcome_of_each_background_call_is_a_task_of_its_own():
    pack = tool(lambda: "packed", name="pack", background=True)
    ship = tool(lambda: "shipped", name="ship", background=True)

    async def all_three():
        tasks = (await remote.list_tasks(context_id=first.context_id)).tasks
        return len(tasks) == 3 and [task for task in tasks if task.id != first.id]

    async with A2AServer(agent_with(pack, ship)) as app:
        remote = connect(app)
        first = await remote.send_message("do pack ship")
        assert first.status.state == COMPLETED and "in the background" in text_of(first)
        texts = [text_of(await remote.get_task(task.id)) for task in await eventually(all_three)]
    assert sorted(text.split()[-1] for text in texts) == ["packed", "shipped"]


@pytest.mark.parametrize("ending", ["reply", "cancel"])
async def test_a_run_that_no_message_began_can_be_answered_or_cancelled(ending):
    agent = agent_with(ask)
    async with A2AServer(agent) as app:
        remote = connect(app)
        first = await remote.send_message("hi")
        await agent.sessions.send(first.context_id, "do ask")
        later = await eventually(lambda: task_after(remote, first))
        assert later.status.state == INPUT_REQUIRED
        if ending == "reply":
            done = await remote.send_message(user_text("yes", task_id=later.id))
            assert text_of(done) == "Result: asked"
        else:
            await remote.cancel_task(later.id)
        assert not (await agent.sessions.info(first.context_id)).pending
        assert len((await remote.list_tasks()).tasks) == 2


async def test_a_task_is_woken_in_a_context_that_has_moved_to_a_thread():
    agent = agent_with(collect)
    async with A2AServer(agent) as app:
        remote = connect(app)
        context = (await remote.send_message("hi")).context_id
        await agent.run("A long story. " * 200, session=context)
        summariser = agent.replace(client=MockClient("In short."))
        moved = await compact(summariser, context, mode=CompactMode.NEW_THREAD)
        assert moved.final_session_id != context
        task = await remote.send_message(user_text("do collect", context_id=context), wait=False)
        await eventually(lambda: has_paused(remote, task))
        await agent.sessions.signal(context, "paid", "five")
        assert text_of(await remote.wait_for_task(task.id)) == "Result: five"
    assert len((await remote.list_tasks()).tasks) == 2
