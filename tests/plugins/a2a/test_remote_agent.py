import json

import pytest
from a2a.types import TaskState

from koog import AIAgent, ConfigError, RunPaused, default_host
from koog_a2a import A2AClient, A2AError, A2AServer, RemoteAgent, resolve_agent_card
from koog_testing import MockClient, call
from support.serving import Shop, client, listening
from support.wire import Reply, sse


def result(request):
    return request.messages[-1].tool_results[0]


def echo(request):
    return f"{result(request).outcome} {result(request).output}"


def card(url):
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {"name": "x", "capabilities": {"streaming": True}, "supportedInterfaces": [interface]}


async def test_from_an_agent_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "t")
    model = MockClient([call("shop", message="hi"), echo, call("shop", message="crash"), echo])
    async with listening(A2AServer(Shop(description="Sells.").agent, token="t")) as url:
        file = tmp_path / "agent.toml"
        file.write_text(f'[[tools]]\nuse = "a2a"\nurl = "{url}"\ntoken_env = "SHOP_TOKEN"\n')
        async with AIAgent.from_file(file, model="mock:m", client=model) as agent:
            assert (await agent.run("go")).startswith('ok {"text": "You said hi"')
            assert (await agent.run("go")).startswith("error")
    assert "Sells." in model.requests[0].tools[0].description


async def test_the_model_cannot_approve_a_remote_call_alone():
    def say_yes(request):
        return call("shop", message="yes", task_id=json.loads(result(request).output)["task_id"])

    shop, model = Shop(), MockClient([call("shop", message="refund"), say_yes, echo])
    async with A2AServer(shop.agent) as app:
        remote = RemoteAgent(A2AClient("http://localhost", http_client=client(app)))
        agent = AIAgent(model, model="mock:m", tools=[remote])
        with pytest.raises(RunPaused) as paused:
            await agent.run("go", session="s")
        (pending,) = paused.value.pending
        assert "Run refund" in pending.prompt and shop.ran == []
        assert "It was ok." in await agent.resume("s", decisions={pending.id: True})
    assert shop.ran == ["refund"]


async def test_a_timeout_cancels_the_remote_task():
    async with A2AServer(Shop().agent) as app:
        remote = A2AClient("http://localhost", http_client=client(app))
        model = MockClient([call("shop", message="slow"), echo])
        agent = AIAgent(model, model="mock:m", tools=[RemoteAgent(remote, timeout=1)])
        assert (await agent.run("go")).startswith("unknown")
        (task,) = (await remote.list_tasks()).tasks
    assert task.status.state == TaskState.TASK_STATE_CANCELED


async def test_credentials_stay_with_their_origin(wire):
    elsewhere = f"http://localhost:{wire.server_port}/"
    wire.responder = lambda request: card(elsewhere)
    async with A2AClient(wire.url, token="hunter2") as remote:
        with pytest.raises(A2AError, match="another origin"):
            await remote.send_message("hi")
    assert [request.method for request in wire.requests] == ["GET"]
    found = await resolve_agent_card(f"{wire.url}/cards/x.json")
    assert (found.supported_interfaces[0].url, wire.requests[-1].path) == (
        elsewhere,
        "/cards/x.json",
    )


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"<html>"),
        Reply([]),
        Reply({}, 500),
        Reply({"jsonrpc": "2.0", "id": 1, "result": {}}),
        Reply({"jsonrpc": "2.0", "id": 1, "result": {"task": 3}}),
        Reply({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "bad hunter2"}}),
    ],
)
async def test_a_bad_reply_is_our_error_without_the_token(wire, reply):
    wire.add(Reply(card(wire.url)), reply)
    async with A2AClient(wire.url, token="hunter2") as remote:
        with pytest.raises(A2AError) as caught:
            await remote.send_message("hi")
    assert "hunter2" not in f"{caught.value} {remote!r}"


async def test_a_stream_that_ends_early_is_an_error_and_polling_rides_out_an_outage(wire):
    def task(state):
        return {"id": "t", "status": {"state": f"TASK_STATE_{state}"}}

    rpc = {"jsonrpc": "2.0", "id": 1}
    wire.add(Reply(card(wire.url)), sse(rpc | {"result": {"task": task("WORKING")}}))
    wire.add(Reply({}, 503), Reply(rpc | {"result": task("COMPLETED")}))
    async with A2AClient(wire.url) as remote:
        with pytest.raises(A2AError, match="Resubscribe"):
            _ = [event async for event in remote.stream_message("hi")]
        assert (await remote.wait_for_task("t")).status.state == TaskState.TASK_STATE_COMPLETED


@pytest.mark.parametrize(
    "options",
    [
        {"url": "localhost:8000"},
        {"url": "http://me:hunter2@localhost"},
        {"token": "hunter2\nx"},
        {"token": ""},
        {"token_env": "hunter2"},
        {"timeout": 0},
        {"needs_approval": "false"},
    ],
)
def test_bad_settings(options):
    with pytest.raises(ConfigError) as caught:
        default_host().create("tools", "a2a", **{"url": "http://localhost"} | options)
    assert "hunter2" not in str(caught.value)
