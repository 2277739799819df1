"""The official client against `koog serve`, and our client against a plain SDK server."""

import asyncio
import uuid
from contextlib import asynccontextmanager

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.utils.errors import TaskNotFoundError
from starlette.applications import Starlette

from koog import AIAgent
from koog_a2a import A2AClient, A2AError, RemoteAgent, text_of, user_text
from koog_testing import MockClient, call
from support.a2a_peer import Shouter, plain_routes
from support.serving import eventually, koog_serve, listening, write_agent
from support.wire import WireServer

State = types.TaskState


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = write_agent(tmp_path_factory.mktemp("a2a"))
    options = ["--protocol", "a2a", "-o", "push_hosts=127.0.0.1"]
    with koog_serve(folder, *options, KOOG_TOKEN="t") as (_, url):
        yield folder, url


@asynccontextmanager
async def official(url, version, **config):
    versions = set()

    async def note(request):
        if request.method == "POST":
            versions.add(request.headers.get("a2a-version"))

    options = {"headers": {"Authorization": "Bearer t"}, "event_hooks": {"request": [note]}}
    async with httpx.AsyncClient(timeout=60, **options) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        del card.supported_interfaces[version == "1.0"]
        yield ClientFactory(ClientConfig(httpx_client=http, **config)).create(card)
    assert versions == {version}


async def send(client, text, **ids):
    parts = [types.Part(text=text)]
    message = types.Message(message_id=str(uuid.uuid4()), role="ROLE_USER", parts=parts, **ids)
    return [each async for each in client.send_message(types.SendMessageRequest(message=message))]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_official_client_sends_and_streams(served, version):
    _, url = served
    async with official(url, version, streaming=False) as client:
        (answer,) = await send(client, "hello")
        assert answer.task.artifacts[0].parts[0].text == "You said hello"
        assert await client.get_task(types.GetTaskRequest(id=answer.task.id)) == answer.task
        with pytest.raises(TaskNotFoundError):
            await client.get_task(types.GetTaskRequest(id="none"))
    async with official(url, version) as client:
        first, *_, last = await send(client, "refund")
        assert last.status_update.status.state == State.TASK_STATE_INPUT_REQUIRED
        _, *chunks, last = await send(client, "yes", task_id=first.task.id)
        assert "".join(c.artifact_update.artifact.parts[0].text for c in chunks) == "It was ok."
        assert last.status_update.status.state == State.TASK_STATE_COMPLETED


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_official_client_subscribes_pushes_and_cancels(served, version):
    _, url = served
    with WireServer(lambda request: {}) as webhook:
        async with official(url, version, streaming=False, polling=True) as client:
            id = (await send(client, "pay 1"))[0].task.id
            for name in ("kept", "dropped"):
                hook = types.TaskPushNotificationConfig(task_id=id, id=name, url=webhook.url)
                hook.token = name
                await client.create_task_push_notification_config(hook)
            await client.delete_task_push_notification_config(
                types.DeleteTaskPushNotificationConfigRequest(task_id=id, id="dropped")
            )
            listed = await client.list_task_push_notification_configs(
                types.ListTaskPushNotificationConfigsRequest(task_id=id)
            )
            kept = await client.get_task_push_notification_config(
                types.GetTaskPushNotificationConfigRequest(task_id=id, id="kept")
            )
            assert [*listed.configs] == [kept]
        async with official(url, version) as client:
            stream = client.subscribe(types.SubscribeToTaskRequest(id=id))
            assert (await anext(stream)).task.status.state == State.TASK_STATE_WORKING
            cancelled = await client.cancel_task(types.CancelTaskRequest(id=id))
            ends = [e.status_update.status async for e in stream if e.HasField("status_update")]
            assert ends == [cancelled.status] and ends[0].state == State.TASK_STATE_CANCELED
        (notice,) = await eventually(lambda: webhook.requests)
        assert notice.headers["x-a2a-notification-token"] == "kept"


async def test_a_task_outlives_sigkill(tmp_path):
    folder = write_agent(tmp_path)
    with koog_serve(folder, "--protocol", "a2a") as (_, url):
        async with A2AClient(url) as remote:
            task = await remote.send_message("pay 1", wait=False)
        await eventually((folder / "waiting.txt").exists)
    (folder / "open").touch()
    with koog_serve(folder, "--protocol", "a2a") as (_, url):
        async with A2AClient(url) as remote, asyncio.timeout(60):
            assert text_of(await remote.wait_for_task(task.id)) == "It was ok."
    assert (folder / "paid.txt").read_text() == "1\n"


@pytest.mark.parametrize(
    ("version", "binding"), [("1.0", "JSONRPC"), ("0.3", "JSONRPC"), ("1.0", "HTTP+JSON")]
)
async def test_our_client_drives_a_plain_server(version, binding):
    app, shouter = Starlette(), Shouter()
    async with listening(app) as url, A2AClient(url) as remote:
        handler, routes = plain_routes(shouter, url, version, binding)
        app.router.routes.extend(routes)
        assert text_of(await remote.send_message("direct")) == "No task needed."
        asking = await remote.send_message("ask")
        assert text_of(asking) == "Who?"
        assert text_of(await remote.send_message(user_text("bo", task_id=asking.id))) == "BO!"
        events = [event async for event in remote.stream_message("hi")]
        assert len(events) == 5 and events[-1].status.state == State.TASK_STATE_COMPLETED

        task = await remote.send_message("wait", wait=False)
        hook = types.TaskPushNotificationConfig(task_id=task.id, url=url)
        saved = await remote.set_push_config(hook)
        assert [await remote.get_push_config(task.id)] == await remote.list_push_configs(task.id)
        await remote.delete_push_config(task.id, saved.id)
        assert await remote.list_push_configs(task.id) == []
        stream = remote.resubscribe(task.id)
        await anext(stream)
        assert (await remote.cancel_task(task.id)).status.state == State.TASK_STATE_CANCELED
        assert [e async for e in stream][-1].status.state == State.TASK_STATE_CANCELED
        with pytest.raises(A2AError) as caught:
            await remote.get_task("none")
        assert caught.value.code == -32001

        model = MockClient([call("town_crier", message="hear ye"), "Done."])
        async with AIAgent(model, model="mock:m", tools=[RemoteAgent(url)]) as agent:
            assert "HEAR YE!" in (await agent.run_turn("go")).tool_results[0].output
        await handler.aclose()
