"""Every name is answered by a stand-in resolver, and only our loopback servers are called."""

import pytest
from a2a.types import TaskPushNotificationConfig as Config

from koog_a2a import A2AClient, A2AError, A2AServer, _push
from support.a2a_peer import Shouter
from support.serving import Shop, client, eventually
from support.wire import Reply


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(_push, "RETRY_SECONDS", (0, 0, 0))


async def loopback(host):
    return ["127.0.0.1"]


def serve(agent, **options):
    return A2AServer(agent, **{"push_hosts": ["Hooks.test"], "resolve": loopback} | options)


def connect(app):
    return A2AClient("http://localhost", http_client=client(app))


def hook(wire):
    return f"http://hooks.test:{wire.server_port}/in?x=1"


async def test_delivery_with_credentials_and_retries(wire):
    wire.add(Reply({}, 503), Reply({}, 429), Reply({}))
    shop, auth = Shop(), {"scheme": "Bearer", "credentials": "hunter3"}
    async with serve(shop.agent) as app:
        config = Config(url=hook(wire), token="hunter2", authentication=auth)
        task = await connect(app).send_message("hi", push=config)
        await eventually(lambda: len(wire.requests) == 3)
    last = wire.requests[-1]
    assert (last.path, last.headers["host"]) == ("/in?x=1", f"hooks.test:{wire.server_port}")
    assert last.headers["x-a2a-notification-token"] == "hunter2"
    assert last.headers["authorization"] == "Bearer hunter3"
    assert last.json["task"]["id"] == task.id
    assert last.json["task"]["artifacts"][0]["parts"] == [{"text": "You said hi"}]
    for session in (await shop.agent.sessions.store.list()).sessions:
        assert "hunter" not in await shop.agent.sessions.export(session.id)


async def test_a_0_3_webhook_outlives_a_restart_and_gets_its_own_json(wire):
    wire.add(Reply({}))
    shop = Shop()
    async with serve(shop.agent, drain_seconds=0) as app:
        task = await connect(app).send_message("slow", wait=False)
        params = {"taskId": task.id, "pushNotificationConfig": {"url": hook(wire)}}
        method = "tasks/pushNotificationConfig/set"
        await app.handle({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        await eventually(lambda: shop.ran)
    async with serve(shop.agent):
        (request,) = await eventually(lambda: wire.requests)
    assert (request.json["kind"], request.json["status"]["state"]) == ("task", "completed")


async def test_an_executors_events_arrive_in_order(wire):
    wire.responder = lambda request: {}
    async with serve(Shouter()) as app:
        await connect(app).send_message("hi", push=Config(url=hook(wire)))
    kinds = [next(iter(request.json)) for request in wire.requests]
    assert kinds == ["task", "statusUpdate", "artifactUpdate", "artifactUpdate", "statusUpdate"]


async def test_a_redirect_is_not_followed(wire, caplog):
    wire.add(Reply({}, 307, {"location": f"{wire.url}/elsewhere"}))
    async with serve(Shop().agent) as app:
        await connect(app).send_message("hi", push=Config(url=hook(wire)))
    assert len(wire.requests) == 1 and "HTTP 307" in caplog.text


async def test_the_host_is_checked_again_at_delivery(wire, caplog, monkeypatch):
    # One loopback address plays the public one, so that nothing could leave this machine.
    monkeypatch.setattr(_push, "_is_public", lambda address: address == "127.0.0.2")
    answers = iter(["127.0.0.2"])

    async def rebinding(host):
        return [next(answers, "127.0.0.1")]

    async with A2AServer(Shop().agent, resolve=rebinding) as app:
        await connect(app).send_message("hi", push=Config(url=hook(wire)))
    assert not wire.requests and "no public address" in caplog.text


def test_which_addresses_are_public():
    private = "127.0.0.1 10.0.0.1 192.168.0.1 100.64.0.1 169.254.0.1 0.0.0.0 224.0.0.1 ::1 :: "
    private += "fe80::1 fec0::1 fd00::1 ::ffff:127.0.0.1 2002:7f00:1:: 64:ff9b::7f00:1 ff0e::1"
    assert [each for each in private.split() if _push._is_public(each)] == []
    assert _push._is_public("11.0.0.1") and _push._is_public("2a00::1")


@pytest.mark.parametrize(
    ("url", "hosts", "cause"),
    [
        ("http://hooks.test:{port}/", None, "no public address"),
        ("http://missing.test:{port}/", None, "no public address"),
        ("http://other.test:{port}/", ["hooks.test"], "push_hosts"),
        ("http://hooks.test.other.test:{port}/", ["hooks.test"], "push_hosts"),
        ("http://me:pw@hooks.test:{port}/", ["hooks.test"], "no password"),
        ("ftp://hooks.test:{port}/", ["hooks.test"], "http or https"),
        ("http://hooks.test:x/", ["hooks.test"], "http or https"),
        ("http://hooks.test:{port}/" + "a" * 20_000, ["hooks.test"], "16,384 bytes"),
        ("http://hooks.test:{port}/", [], "not supported"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_refused_url_starts_nothing(wire, url, hosts, cause):
    async def resolve(host):
        if host == "missing.test":
            raise OSError("no such name")
        return ["127.0.0.1"]

    shop, url = Shop(), url.format(port=wire.server_port)
    async with serve(shop.agent, push_hosts=hosts, resolve=resolve) as app:
        with pytest.raises(A2AError, match=cause):
            await connect(app).send_message("hi", push=Config(url=url))
        assert not shop.model.requests
        task = await connect(app).send_message("hi")
        with pytest.raises(A2AError, match=cause):
            await connect(app).set_push_config(Config(task_id=task.id, url=url))
    assert not wire.requests


async def test_a_task_has_at_most_ten_webhooks(wire):
    async with serve(Shop().agent) as app:
        remote = connect(app)
        task = await remote.send_message("hi")
        for id in "01234567899":
            await remote.set_push_config(Config(task_id=task.id, id=id, url=hook(wire)))
        with pytest.raises(A2AError, match="at most 10"):
            await remote.set_push_config(Config(task_id=task.id, id="x", url=hook(wire)))
