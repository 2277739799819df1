"""Finding, changing and erasing conversations over HTTP."""

import contextlib
import sqlite3

import pytest
from a2a.types import TaskPushNotificationConfig

from koog import Message, RunPaused
from koog.journal import Sessions
from koog.tools import check_json
from koog_a2a import A2AClient, A2AServer, JournalTaskStore, user_text
from koog_server import AgentEndpoint
from koog_sqlite import SQLiteStore
from release.stories import SAMPLES
from release.third_party import DictStore
from support.serving import Shop, client, eventually

TOKENS = {"ann": "a", "bo": "b"}


@pytest.fixture
def shop():
    return Shop(system_prompt="The code is 4711.", keep_requests=True)


@pytest.fixture
async def app(shop):
    async with AgentEndpoint(shop.agent, token=TOKENS, drain_seconds=0) as app:
        yield app


@pytest.fixture
def ann(app):
    return client(app, "a")


@pytest.fixture
def bo(app):
    return client(app, "b")


async def say(http, session, *messages, **more):
    for message in messages:
        await http.post("/", json={"message": message, "session": session, **more})


async def listed(http, query=""):
    return [each["session"] for each in (await http.get(f"/sessions?{query}")).json()["sessions"]]


async def history(http, session="s", **query):
    return (await http.get(f"/sessions/{session}/history", params=query)).json()


def texts(body):
    return [part["text"] for each in body["messages"] for part in each["parts"] if "text" in part]


async def test_the_list_is_filtered_and_ordered_within_the_callers_own(ann, bo):
    await say(ann, "a", "hi")
    await say(ann, "b", "refund")
    await say(bo, "c", "refund")
    await ann.patch("/sessions/a", json={"metadata": {"title": "Tea"}})
    assert await listed(ann) == ["b", "a"]
    assert await listed(ann, "order=updated") == ["a", "b"]
    assert await listed(ann, "status=paused") == ["b"]
    assert await listed(ann, "where=title=Tea") == ["a"]
    assert await listed(bo, "where=title=Tea") == []
    page = (await ann.get("/sessions?order=updated&limit=1")).json()
    assert [(each["title"], each["status"]) for each in page["sessions"]] == [("Tea", "completed")]
    assert await listed(ann, f"order=updated&cursor={page['cursor']}") == ["b"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "?status=asleep", None, 400),
        ("GET", "?order=size", None, 400),
        ("GET", "?where=title", None, 400),
        ("GET", "?order=updated&cursor=nonsense", None, 400),
        ("GET", "?where=role=admin", None, 403),
        ("GET", "/s/history?limit=0", None, 400),
        ("GET", "/s/history?before=1.1", None, 404),
        ("GET", "/s/requests?limit=101", None, 400),
        ("PATCH", "/s", {"metadata": {"role": "admin"}}, 403),
        ("PATCH", "/s", {"metadata": {"title": 3}}, 400),
        ("PATCH", "/s", {"metadata": {"title": "x" * 20_000}}, 413),
        ("POST", "/s/rewind", {}, 400),
        ("POST", "/prune", {"older_than_days": -1}, 400),
    ],
)
async def test_a_bad_request_gets_its_status(ann, method, path, body, status):
    await say(ann, "s", "hi")
    assert (await ann.request(method, f"/sessions{path}", json=body)).status_code == status


async def test_only_the_allowed_metadata_is_seen_and_set(shop, ann):
    await say(ann, "s", "hi")
    await shop.agent.sessions.update("ann/s", {"role": "clerk", "pinned": False})
    assert (await ann.get("/sessions/s/info")).json()["metadata"] == {"title": "hi"}
    async with AgentEndpoint(shop.agent, token=TOKENS, caller_metadata="pinned") as app:
        http = client(app, "a")
        changed = await http.patch("/sessions/s", json={"metadata": {"pinned": True}})
        assert changed.json()["metadata"] == {"pinned": True}
        assert await listed(http, "where=pinned=true") == ["s"]


async def test_another_callers_session_or_message_is_not_found(ann, bo):
    await say(ann, "s", "hi")
    await say(bo, "own", "hi")
    before = {"before": (await history(ann))["messages"][0]["id"]}
    answers = [await bo.get(f"/sessions/s/{each}") for each in ("info", "history", "requests")]
    answers += [
        await bo.patch("/sessions/s", json={"metadata": {"title": "mine"}}),
        await bo.delete("/sessions/s"),
        await bo.post("/sessions/s/rewind", json=before),
        await bo.post("/sessions/own/rewind", json=before),
        await bo.get("/sessions/own/history", params=before),
    ]
    assert {each.status_code for each in answers} == {404}


async def test_history_is_paged_and_a_reply_is_regenerated(shop, ann):
    await say(ann, "s", "one", "two")
    page = await history(ann, limit=3)
    assert texts(page) == ["You said one", "two", "You said two"]
    rest = await history(ann, limit=3, before=page["before"])
    assert (texts(rest), rest["before"]) == (["one"], None)

    before = {"before": page["messages"][-1]["id"]}
    assert (await ann.post("/sessions/s/rewind", json=before)).json() == {"not_undone": []}
    assert texts(await history(ann))[-1] == "two"
    assert (await ann.post("/sessions/s/rewind", json=before)).status_code == 409
    assert (await ann.post("/sessions/s/resume")).json()["output"] == "You said two"
    assert len(shop.model.requests) == 3


async def test_a_running_session_can_be_renamed_but_not_rewound_or_erased(shop, ann):
    await say(ann, "s", "slow", background=True)
    await eventually(lambda: shop.ran)
    before = {"before": (await history(ann))["messages"][0]["id"]}
    renamed = await ann.patch("/sessions/s", json={"metadata": {"title": "Slow"}})
    assert (renamed.json()["title"], renamed.json()["status"]) == ("Slow", "running")
    assert (await ann.post("/sessions/s/rewind", json=before)).status_code == 409
    assert (await ann.delete("/sessions/s")).status_code == 409
    shop.gate.set()
    await ann.get("/sessions/s/events")

    rewound = (await ann.post("/sessions/s/rewind", json=before)).json()
    assert [each["tool"] for each in rewound["not_undone"]] == ["slow"]
    assert (await shop.agent.session("ann/s")).messages[0].is_note
    assert (await ann.get("/sessions/s")).json()["messages"] == []


async def test_requests_hold_the_system_prompt_only_if_the_owner_says_so(shop, ann):
    await say(ann, "s", "one", "two")
    page = (await ann.get("/sessions/s/requests?limit=1")).json()
    assert texts(page["requests"][0]) == ["one", "You said one", "two"]
    earlier = (await ann.get(f"/sessions/s/requests?before={page['before']}")).json()
    assert [texts(each) for each in earlier["requests"]] == [["one"]]
    async with AgentEndpoint(shop.agent, token=TOKENS, show_prompts=True) as app:
        http = client(app, "a")
        whole = (await http.get("/sessions/s/requests")).json()
        paths = (await http.get("/openapi.json")).json()["paths"]
    assert texts(whole["requests"][0]) == ["The code is 4711.", "one"]
    content = paths["/sessions/{session}/requests"]["get"]["responses"]["200"]["content"]
    check_json(whole, content["application/json"]["schema"])


async def test_delete_takes_forks_and_every_thread_but_not_a_forks_origin(shop, ann):
    await say(ann, "s", "hi")
    await shop.agent.sessions.fork("ann/s", to="ann/kept")
    await shop.agent.sessions.fork("ann/s", to="ann/gone")
    async with shop.agent.edit("ann/s") as edit:
        await edit.new_thread([Message.note("summary")])
    await ann.delete("/sessions/gone")
    assert len(await listed(ann)) == 3
    thread = (await ann.get("/sessions/s")).json()["session"]
    assert (await ann.delete(f"/sessions/{thread}")).status_code == 204
    assert await listed(ann) == []


async def test_prune_takes_only_the_callers_old_and_idle_families(shop, ann, bo):
    for session in "old", "forked":
        await say(ann, session, "hi")
    await say(ann, "waits", "refund")
    await say(bo, "old", "hi")
    await shop.agent.sessions.fork("ann/old", to="ann/copy")
    await shop.agent.sessions.fork("ann/forked", to="staff/case")
    with contextlib.suppress(RunPaused):
        await shop.agent.run("refund", session="staff/case")
    assert (await ann.post("/sessions/prune", json={"older_than_days": 1})).json()["erased"] == []
    pruned = await ann.post("/sessions/prune", json={"older_than_days": 0})
    assert pruned.json() == {"erased": ["old", "copy"]}
    assert (await listed(ann), await listed(bo)) == (["waits", "forked"], ["old"])


async def test_a_store_without_an_index_keeps_the_routes_that_need_none():
    async with AgentEndpoint(Shop(store=DictStore({})).agent) as app:
        http = client(app)
        await say(http, "s", "hi")
        assert await listed(http) == ["s"]
        for path in "?status=paused", "?order=updated", "/s/info", "/s/history", "/s/requests":
            assert (await http.get(f"/sessions{path}")).status_code == 501
        assert (await http.post("/sessions/prune")).json()["error"]["code"] == "unsupported"
        assert (await http.delete("/sessions/s")).status_code == 204
        assert await listed(http) == []


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return "\n".join(connection.iterdump())


async def loopback(host):
    return ["127.0.0.1"]


async def test_no_table_holds_an_erased_sessions_text(tmp_path, wire):
    wire.responder = lambda request: {}
    shop = Shop(store=f"sqlite:///{tmp_path}/a.db", keep_requests=True)
    hook = TaskPushNotificationConfig(url=f"http://hooks.test:{wire.server_port}/zebra")
    a2a = A2AServer(shop.agent, token=TOKENS, push_hosts=["hooks.test"], resolve=loopback)
    async with shop.agent:
        async with a2a:
            peer = A2AClient("http://localhost", http_client=client(a2a, "a"))
            await peer.send_message(user_text("a zebra", context_id="zebras"), push=hook)
            await peer.send_message(user_text("a camel", context_id="camels"))
        async with AgentEndpoint(shop.agent, token=TOKENS, drain_seconds=0) as app:
            await say(client(app, "a"), "zebras", "slow", background=True)
            await eventually(lambda: shop.ran)
        records = (await shop.agent.sessions.list(prefix="koog:")).sessions
        kinds = {each.id.partition("/")[0] for each in records}
        assert kinds == {"koog:a2a-task", "koog:a2a-push"}

        assert await shop.agent.sessions.erase("ann/zebras") == ["ann/zebras"]
    assert "zebra" not in dump(tmp_path / "a.db")
    assert "camel" in dump(tmp_path / "a.db")


async def test_the_releases_tasks_can_be_linked_to_their_sessions(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript((SAMPLES / "sqlite.sql").read_text(encoding="utf-8"))
    async with SQLiteStore(f"sqlite:///{tmp_path}/a.db?synchronous=normal") as store:
        sessions = Sessions(store)
        tasks = JournalTaskStore(store, "ServedOverA2A")
        assert [await tasks.link_to_sessions(), await tasks.link_to_sessions()] == [3, 0]
        await sessions.erase("ann/task-finished")
        assert len((await sessions.list(prefix="koog:a2a-task/")).sessions) == 2
    assert "task-finished" not in dump(tmp_path / "a.db")


async def test_a_turn_reads_no_more_as_its_session_ages(shop, monkeypatch):
    store = shop.agent.sessions.store
    read = store.read
    counts = []

    async def counting(session, after=0):
        entries = await read(session, after)
        counts.append(len(entries))
        return entries

    monkeypatch.setattr(store, "read", counting)
    async with AgentEndpoint(shop.agent, deps=lambda caller, metadata: None) as app:
        await say(client(app), "s", *["hi"] * 60)
    assert max(counts) < (await shop.agent.sessions.info("s")).entries / 4
