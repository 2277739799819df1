import asyncio

import pytest
from a2a.server.context import ServerCallContext
from a2a.types import Message, Part, Task, TaskState, TaskStatusUpdateEvent
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.routing import Mount

from koog import AIAgent, ConfigError, Tool, ToolDescriptor, default_host
from koog.journal import MemoryStore
from koog.tools import UserRequest
from koog_a2a import (
    A2AClient,
    A2AError,
    A2AServer,
    InMemoryTaskStore,
    JournalTaskStore,
    is_terminal,
    text_of,
    user_text,
)
from koog_testing import MockClient, call
from support.a2a_peer import Shouter
from support.serving import Shop, client, eventually, listening

COMPLETED, WORKING = TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_WORKING
INPUT_REQUIRED, CANCELED = TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_CANCELED


def connect(app, token="a"):
    return A2AClient("http://localhost", http_client=client(app, token))


def data(value, **ids):
    return Message(
        message_id="d", role="ROLE_USER", parts=[ParseDict({"data": value}, Part())], **ids
    )


async def code_of(work):
    with pytest.raises(A2AError) as caught:
        await work
    return caught.value.code


async def collect(stream):
    return [event async for event in stream]


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
async def app(shop):
    async with A2AServer(shop.agent, token={"ann": "a", "bo": "b"}, drain_seconds=0) as app:
        yield app


@pytest.fixture
def ann(app):
    return connect(app)


async def test_a_context_is_a_session(ann, shop):
    first = await ann.send_message("one")
    second = await ann.send_message(user_text("two", context_id=first.context_id))
    assert is_terminal(second) and text_of(second) == "You said two" and first.id != second.id
    assert len((await shop.agent.session(f"ann/{first.context_id}")).messages) == 4
    assert await ann.get_task(second.id) == second
    assert not (await ann.get_task(second.id, history_length=0)).history
    page = await ann.list_tasks(page_size=1)
    rest = await ann.list_tasks(page_token=page.next_page_token)
    assert [task.id for task in (*page.tasks, *rest.tasks)] == [second.id, first.id]


async def test_the_same_message_is_the_same_task(ann, shop):
    message = user_text("slow", message_id="1")
    twins = [asyncio.create_task(ann.send_message(message)) for _ in range(3)]
    await eventually(lambda: shop.ran)
    shop.gate.set()
    tasks = [*await asyncio.gather(*twins), await ann.send_message(message)]
    assert all(task == tasks[0] for task in tasks) and shop.ran == ["slow"]
    assert text_of(await ann.send_message(user_text("other", message_id="1"))) == "You said other"


async def test_every_kind_of_part_reaches_the_model(ann, shop):
    message = data({"order": 17, "price": 1.5})
    message.parts.add(raw=b"png", filename="Cat.PNG")
    message.parts.add(url="https://files.test/a.pdf")
    await ann.send_message(message)
    seen = shop.model.requests[0].messages[-1]
    assert seen.text == '{"order": 17, "price": 1.5}\nFile: https://files.test/a.pdf'
    assert (seen.attachments[0].media_type, seen.attachments[0].data) == ("image/png", b"png")


async def test_bad_messages_make_no_task(ann):
    for message in (user_text(" "), user_text("hi", context_id="bo/c"), Message(message_id="1")):
        assert await code_of(ann.send_message(message)) == -32602
    assert await code_of(ann.send_message(user_text("hi", task_id="none"))) == -32001
    assert not (await ann.list_tasks()).tasks


async def test_text_that_protobuf_cannot_hold_does_not_strand_a_task():
    async with A2AServer(AIAgent(MockClient("a\ud83d"), model="mock:m")) as app:
        assert text_of(await connect(app).send_message("hi")) == "a?"


@pytest.mark.parametrize(("reply", "outcome"), [(" Yes. ", "ok"), ("no", "denied"), (None, "ok")])
async def test_a_pause_is_input_required(ann, shop, reply, outcome):
    task = await ann.send_message("refund")
    assert task.status.state == INPUT_REQUIRED and "Run refund" in text_of(task)
    for wrong in (
        user_text("yes, but not yet", task_id=task.id),
        user_text("yes", context_id=task.context_id),
        user_text("yes", task_id=task.id, context_id="other"),
        data({"decisions": {"other": True}}, task_id=task.id),
        data({"decisions": [True]}, task_id=task.id),
    ):
        assert await code_of(ann.send_message(wrong)) == -32602
    assert await ann.get_task(task.id) == task
    id = task.status.message.parts[1].data.struct_value["pending"][0]["id"]
    message = user_text(reply) if reply else data({"decisions": {id: True}})
    message.task_id = task.id
    done = await ann.send_message(message)
    assert (done.id, text_of(done), len(done.history)) == (task.id, f"It was {outcome}.", 3)
    assert shop.ran == ["refund"] * (outcome == "ok")
    assert await code_of(ann.send_message(user_text("yes", task_id=task.id))) == -32004


async def test_a_repeated_yes_does_not_approve_the_next_call(shop):
    model = MockClient([call("refund"), call("refund"), "Done."])
    async with A2AServer(shop.agent.replace(client=model)) as app:
        remote = connect(app)
        yes = user_text("yes", task_id=(await remote.send_message("go")).id)
        for _ in range(2):
            assert (await remote.send_message(yes)).status.state == INPUT_REQUIRED
    assert shop.ran == ["refund"]


async def test_a_question_takes_text():
    class Ask(Tool):
        async def ask(self, arguments, context):
            return UserRequest("question", "Which colour?")

        async def execute(self, arguments, context):
            raise AssertionError

    model = MockClient([call("ask"), lambda request: request.messages[-1].tool_results[0].output])
    async with A2AServer(AIAgent(model, model="mock:m", tools=[Ask(ToolDescriptor("ask"))])) as app:
        task = await connect(app).send_message("hi")
        assert text_of(await connect(app).send_message(user_text("no", task_id=task.id))) == "no"


@pytest.mark.parametrize("message", ["slow", "refund"])
async def test_cancel_frees_the_context(ann, shop, message):
    task = await ann.send_message(message, wait=message == "refund")
    assert (await ann.cancel_task(task.id)).status.state == CANCELED
    assert await code_of(ann.cancel_task(task.id)) == -32002
    after = await ann.send_message(user_text("hi", context_id=task.context_id))
    assert text_of(after) == "You said hi" and "refund" not in shop.ran


async def test_a_task_outlives_its_socket_and_every_subscriber_gets_one_final_event(app, shop):
    async with listening(app) as url, A2AClient(url, token="a") as remote:
        stream = remote.stream_message("slow")
        task = await anext(stream)
        await stream.aclose()
        raw = client(url, "a")  # our client would hide a second final event
        ask = {"jsonrpc": "2.0", "id": 1, "method": "tasks/resubscribe", "params": {"id": task.id}}
        subscribers = [remote.resubscribe(task.id) for _ in range(3)]
        assert [(await anext(each)).status.state for each in subscribers] == [WORKING] * 3
        async with raw, raw.stream("POST", "/", json=ask) as legacy:
            first = await anext(lines := legacy.aiter_lines())
            shop.gate.set()
            assert "".join([first, *await collect(lines)]).count('"final":true') == 1
        for subscriber in subscribers:
            *chunks, last = await collect(subscriber)
            assert isinstance(last, TaskStatusUpdateEvent) and last.status.state == COMPLETED
            text = ""
            for chunk in chunks:
                text = text * chunk.append + chunk.artifact.parts[0].text
            assert text == "It was ok." and len(chunks) > 3 and chunks[-1].last_chunk
        assert await code_of(collect(remote.resubscribe(task.id))) == -32004


async def test_tasks_outlive_a_restart(shop):
    async with listening(app := A2AServer(shop.agent)) as url, A2AClient(url) as remote:
        paused, stream = await remote.send_message("refund"), remote.stream_message("slow")
        working = await anext(stream)
        await eventually(lambda: shop.ran)
        draining = asyncio.create_task(app.drain())
        await asyncio.sleep(0)
        shop.gate.set()
        with pytest.raises(A2AError, match="restarting"):
            await collect(stream)
        await draining
        assert (await remote.get_task(working.id)).status.state == WORKING
    async with A2AServer(shop.agent) as app:
        remote = connect(app)
        assert text_of(await remote.wait_for_task(working.id)) == "It was ok."
        assert is_terminal(await remote.send_message(user_text("yes", task_id=paused.id)))
    assert shop.ran == ["slow", "refund"]


async def test_a_result_that_could_not_be_saved_is_saved_later(shop):
    class Flaky(InMemoryTaskStore):
        is_down = True

        async def save(self, task, context):
            if self.is_down and is_terminal(task):
                raise OSError("password=hunter2")
            await super().save(task, context)

    async with A2AServer(shop.agent, store := Flaky()) as app:
        task = await connect(app).send_message("hi", wait=False)
    store.is_down = False
    async with A2AServer(shop.agent, store) as app:
        assert text_of(await connect(app).wait_for_task(task.id)) == "You said hi"
    assert len(shop.model.requests) == 1


@pytest.mark.parametrize("own_executor", [False, True])
async def test_callers_are_apart(shop, own_executor):
    agent = Shouter() if own_executor else shop.agent
    async with A2AServer(agent, token={"ann": "a", "bo": "b"}) as app:
        task = await connect(app).send_message("ask" if own_executor else "refund")
        bo = connect(app, "b")
        assert not (await bo.list_tasks()).tasks
        for work in (
            bo.get_task(task.id),
            bo.cancel_task(task.id),
            collect(bo.resubscribe(task.id)),
            bo.send_message(user_text("yes", task_id=task.id)),
            bo.list_push_configs(task.id),
            bo.delete_push_config(task.id, "any"),
        ):
            assert await code_of(work) == -32001
        assert is_terminal(await bo.send_message(user_text("hi", context_id=task.context_id)))
        with pytest.raises(A2AError, match="401.*Check the token"):
            await connect(app, "c").send_message("hi")
        await connect(app).cancel_task(task.id)


@pytest.mark.parametrize("own_executor", [False, True])
@pytest.mark.parametrize("method", ["message/send", "message/stream"])
async def test_exception_text_stays_in_the_log(shop, caplog, own_executor, method):
    caplog.set_level("DEBUG", "koog")
    message = {"role": "user", "messageId": "1", "parts": [{"kind": "text", "text": "crash"}]}
    async with A2AServer(Shouter() if own_executor else shop.agent) as app:
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
        answer = await client(app).post("/", json=body)
    assert "failed" in answer.text and "hunter2" not in answer.text and "hunter2" in caplog.text


@pytest.mark.parametrize("own_executor", [False, True])
async def test_the_limit_on_runs(shop, own_executor):
    async with A2AServer(Shouter() if own_executor else shop.agent, max_runs=1) as app:
        remote = connect(app)
        task = await remote.send_message("wait" if own_executor else "slow", wait=False)
        with pytest.raises(A2AError, match="1 runs in progress"):
            await remote.send_message("hi")
        await remote.cancel_task(task.id)
        assert is_terminal(await remote.send_message("hi"))


async def test_an_executors_tasks_in_a_koog_store():
    store = MemoryStore()
    async with A2AServer(Shouter(), JournalTaskStore(store)) as app:
        task = await connect(app).send_message("ask")
    async with A2AServer(Shouter(), JournalTaskStore(store)) as app:
        assert text_of(await connect(app).send_message(user_text("bo", task_id=task.id))) == "BO!"


async def test_a_save_stores_only_the_change():
    store, context = MemoryStore(), ServerCallContext()
    tasks, task = JournalTaskStore(store), Task(id="t", history=[user_text("question" * 100)])
    task.artifacts.add(artifact_id="a")
    for n in range(20):
        task.artifacts[0].parts.add(text=f"word{n}.")
        await tasks.save(task, context)
    (session,) = (await store.list()).sessions
    written = "".join(entry.dumps() for entry in await store.read(session.id))
    assert (written.count("question"), written.count("word0.")) == (100, 1)
    assert await tasks.get("t", context) == task
    del task.artifacts[0].parts[0], task.history[0]
    await tasks.save(task, context)
    assert await tasks.get("t", context) == task
    await tasks.delete("t", context)
    assert await tasks.get("t", context) is None


async def test_the_card_of_a_mounted_server(app):
    site = client(Starlette(routes=[Mount("/shop", app)]), "a")
    remote = A2AClient("http://localhost/shop", http_client=site)
    card = await remote.get_agent_card()
    offered = [(each.url, each.protocol_version) for each in card.supported_interfaces]
    assert offered == [("http://localhost/shop/", "1.0"), ("http://localhost/shop/", "0.3")]
    assert card.name == "shop" and card.security_requirements and "refund" not in str(card)
    assert text_of(await remote.send_message("hi")) == "You said hi"


async def test_handle_without_http(app):
    message = {"role": "user", "messageId": "1", "parts": [{"kind": "text", "text": "hi"}]}
    ask = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": message}}
    task = (await app.handle(ask))["result"]
    got = await app.handle(ask | {"method": "GetTask", "params": {"id": task["id"]}})
    assert got["result"]["status"]["state"] == "TASK_STATE_COMPLETED"
    wrong = [ask | {"method": "nope"}, ask | {"method": "message/stream"}, []]
    assert [(await app.handle(w))["error"]["code"] for w in wrong] == [-32601, -32004, -32600]


@pytest.mark.parametrize(
    "options", [{"address": "0.0.0.0"}, {"url": "agent.test"}, {"push_hosts": ["http://a.test/"]}]
)
def test_bad_settings(shop, options):
    with pytest.raises(ConfigError):
        default_host().create("protocols", "a2a", agent=shop.agent, **options)
