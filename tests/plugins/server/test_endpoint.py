import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from koog import AIAgent, Message, ToolContext
from koog.tools import check_json
from koog_server import AgentEndpoint, AgentResponse, Refusal
from koog_testing import MockClient, call
from support.serving import Shop, client, events, eventually, listening

TOKENS = {"ann": "a", "bo": "b"}


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
async def app(shop):
    async with AgentEndpoint(shop.agent, token=TOKENS, drain_seconds=0) as app:
        yield app


@pytest.fixture
def ann(app):
    return client(app, "a")


async def stored(shop):
    return [each.id for each in (await shop.agent.sessions.store.list()).sessions]


async def heard(response):
    return [(name, data) async for name, data, _ in events(response)]


async def test_a_message_gets_its_output_and_leaves_nothing(ann, shop):
    answer = await ann.post("/", json={"message": "hi"})
    assert (answer.status_code, answer.json()) == (200, {"output": "You said hi"})
    assert await stored(shop) == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "message is required"),
        (b"{", "not JSON"),
        (b"\xff\xff{", "not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "object"),
        (b'{"message": 3}', "string"),
        (b'{"message": " "}', "empty"),
        (b'{"message": "a", "sesion": "s"}', "Did you mean 'session'"),
        (b'{"message": "a", "\\ud800": 1}', "not expected"),
        (b'{"message": "a", "session": "bo/s"}', "slash"),
        (b'{"message": "a", "session": ""}', "1 to 200"),
        (b'{"message": "a", "session": ".."}', "dots"),
        (b'{"message": "a", "session": "%s"}' % (b"s" * 201), "1 to 200"),
        (b'{"message": "a", "request_id": "r"}', "Send session too"),
        (b'{"message": "a", "attachments": [{"media_type": "a/b", "data": "!"}]}', "base64"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_bad_body_gets_400_with_the_cause(ann, shop, body, cause):
    answer = await ann.post("/", content=body)
    assert answer.status_code == 400 and cause in answer.json()["error"]["message"]
    assert not shop.model.requests


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
async def test_a_body_as_editors_save_it(ann, encoding):
    answer = await ann.post("/", content='\r\n{"message": "é"}\r\n\r\n'.encode(encoding))
    assert answer.json() == {"output": "You said é"}


async def test_attachments_reach_the_model(ann, shop):
    picture = {"media_type": "image/png", "data": "aG\r\nk="}
    await ann.post("/", json={"message": "", "attachments": [picture]})
    assert shop.model.requests[0].messages[-1].attachments[0].data == b"hi"


async def test_sessions_continue_and_are_private(app, ann, shop):
    for text in ("one", "two"):
        await ann.post("/", json={"message": text, "session": "s"})
    shown = (await ann.get("/sessions/s")).json()
    assert (shown["title"], shown["output"], len(shown["messages"])) == ("one", "You said two", 4)

    bo = client(app, "b")
    assert (await bo.get("/sessions")).json() == {"sessions": [], "cursor": None}
    for method, path in [
        ("GET", "s"),
        ("GET", "..%2Fann%2Fs"),
        ("DELETE", "s"),
        ("GET", "s/events"),
        ("POST", "s/resume"),
        ("POST", "s/cancel"),
    ]:
        assert (await bo.request(method, f"/sessions/{path}")).status_code == 404
    await bo.post("/", json={"message": "mine", "session": "s"})
    assert len(shop.model.requests[-1].messages) == 1

    async with AgentEndpoint(shop.agent) as alone:
        assert (await client(alone).get("/sessions")).json()["sessions"] == []
    assert (await ann.delete("/sessions/s")).status_code == 204
    assert await stored(shop) == ["bo/s"]


async def test_paging(ann):
    for id in "abc":
        await ann.post("/", json={"message": "hi", "session": id})
    first = (await ann.get("/sessions?limit=2")).json()
    second = (await ann.get("/sessions", params={"cursor": first["cursor"]})).json()
    assert [s["session"] for s in first["sessions"] + second["sessions"]] == ["c", "b", "a"]
    for query in ("limit=0", "limit=x", "limit=1001", "cursor=x"):
        assert (await ann.get(f"/sessions?{query}")).status_code == 400


async def test_deleting_a_compacted_session_deletes_its_threads(ann, shop):
    await ann.post("/", json={"message": "hi", "session": "s" * 200})
    async with shop.agent.edit("ann/" + "s" * 200) as edit:
        await edit.new_thread([Message.user("summary")])
    thread = (await ann.get("/sessions/" + "s" * 200)).json()["session"]
    assert (await ann.post("/", json={"message": "on", "session": thread})).status_code == 200
    await ann.delete("/sessions/" + "s" * 200)
    assert await stored(shop) == []


@pytest.mark.parametrize("named", [{}, {"session": "s"}])
@pytest.mark.parametrize(
    ("decision", "outcome", "ran"),
    [(True, "ok", ["refund"]), ({"deny": "no"}, "denied", []), ({"answer": 3}, "ok", [])],
)
async def test_approvals(ann, shop, named, decision, outcome, ran):
    paused = await ann.post("/", json={"message": "refund", **named})
    session, (pending,) = paused.json()["session"], paused.json()["pending"]
    assert (paused.status_code, pending["tool"]) == (202, "refund")
    assert await stored(shop) == [f"ann/{session}"]

    refused = await ann.post("/", json={"message": "hi", "session": session})
    assert (refused.status_code, refused.json()["pending"]) == (409, [pending])
    assert (await heard(await ann.get(f"/sessions/{session}/events")))[-1][0] == "paused"
    resume = f"/sessions/{session}/resume"
    for wrong in ({"other": True}, {pending["id"]: "false"}, {pending["id"]: 1}):
        assert (await ann.post(resume, json={"decisions": wrong})).status_code == 400
    for _ in range(2):
        done = await ann.post(resume, json={"decisions": {pending["id"]: decision}})
        assert done.json()["output"] == f"It was {outcome}."
    assert shop.ran == ran


async def test_a_cancelled_pause_can_never_be_approved(ann, shop):
    (pending,) = (await ann.post("/", json={"message": "refund", "session": "s"})).json()["pending"]
    assert (await ann.post("/sessions/s/cancel")).json()["pending"] == []
    late = await ann.post("/sessions/s/resume", json={"decisions": {pending["id"]: True}})
    assert late.status_code == 400
    assert (await ann.post("/", json={"message": "hi", "session": "s"})).status_code == 200
    assert shop.ran == [] and len(shop.model.requests) == 2


async def test_a_repeated_request_joins_and_another_is_busy(ann, shop):
    body = {"message": "slow", "session": "s", "request_id": "r"}
    twins = [asyncio.create_task(ann.post("/", json=body)) for _ in range(3)]
    await eventually(lambda: shop.ran)
    assert (await ann.post("/", json=body | {"request_id": "q"})).json()["error"]["code"] == "busy"
    assert (await ann.delete("/sessions/s")).status_code == 409
    shop.gate.set()
    answers = [*await asyncio.gather(*twins), await ann.post("/", json=body)]
    assert [each.json().get("output") for each in answers] == ["It was ok."] * 4
    assert shop.ran == ["slow"] and await stored(shop) == ["ann/s"]


async def test_a_stream_is_live_outlives_its_connection_and_is_joined(app, shop):
    async with listening(app) as url, client(url, "a") as http:
        async with http.stream("POST", "/", json={"message": "slow", "stream": True}) as response:
            early = []
            async for event in events(response):
                early.append(event)
                if event[0] == "tool_call":
                    break
        assert [name for name, *_ in early] == ["started", "text", "text", "tool_call"]
        path, last = f"/sessions/{early[0][1]['session']}/events", {"Last-Event-ID": early[-1][2]}
        async with (
            http.stream("GET", path) as whole,
            http.stream("GET", path, headers=last) as rest,
        ):
            shop.gate.set()
            whole, rest = await heard(whole), await heard(rest)
        assert whole == [event[:2] for event in early] + rest
        assert rest[0][1]["output"] == "finished"
        assert rest[-1][0] == "completed" and rest[-1][1]["output"] == "It was ok."
        assert await heard(await http.get(path)) == [rest[-1]]


async def test_a_long_stream_loses_nothing(ann):
    text = "word " * 5000
    sse = await ann.post("/", json={"message": text}, headers={"Accept": "text/event-stream"})
    assert (
        "".join(d["text"] for name, d in await heard(sse) if name == "text") == f"You said {text}"
    )


async def test_cancel_ends_every_listener_and_frees_the_session(ann, shop):
    begun = await ann.post("/", json={"message": "slow", "session": "s", "background": True})
    assert (begun.status_code, begun.json()["status"]) == (202, "running")
    listener = asyncio.create_task(ann.get("/sessions/s/events"))
    await eventually(lambda: shop.ran)
    assert (await ann.post("/sessions/s/cancel")).json()["status"] == "cancelled"
    assert (await heard(await listener))[-1][0] == "cancelled"
    assert await stored(shop) == ["ann/s"]
    assert (await ann.post("/", json={"message": "hi", "session": "s"})).status_code == 200


@pytest.mark.parametrize("message", ["crash", "broken"])
async def test_exception_text_stays_in_the_log(ann, caplog, message):
    caplog.set_level("DEBUG", "koog")
    answers = [
        await ann.post("/", json={"message": message}),
        await ann.post("/", json={"message": message, "session": "s", "stream": True}),
        await ann.get("/sessions/s"),
        await ann.get("/sessions/s/events"),
    ]
    assert not any("hunter2" in each.text for each in answers)
    if message == "crash":
        assert answers[0].status_code == 500 and "hunter2" in caplog.text
        assert [(await heard(answers[n]))[-1][0] for n in (1, 3)] == ["failed"] * 2


async def test_the_limit_on_runs(shop):
    async with AgentEndpoint(shop.agent, max_runs=1) as app:
        http = client(app)
        await http.post("/", json={"message": "slow", "session": "s", "background": True})
        refused = await http.post("/", json={"message": "hi"})
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        shop.gate.set()
        await http.get("/sessions/s/events")
        assert (await http.post("/", json={"message": "hi"})).status_code == 200


async def test_deps_come_from_the_caller_and_the_metadata():
    def whose(context: ToolContext) -> str:
        return context.deps

    def deps(caller, metadata):
        if caller.id == "bo":
            raise Refusal(402, "unpaid", "Pay first.")
        return f"{caller.id} {metadata['plan']}"

    def reply(request):
        results = request.messages[-1].tool_results
        return results[0].output if results else call("whose")

    agent = AIAgent(MockClient(reply), model="mock:m", tools=[whose])
    async with agent.edit("ann/s") as edit:
        edit.set_metadata({"plan": "gold"})
    async with AgentEndpoint(agent, token=TOKENS, deps=deps) as app:
        body = {"message": "hi", "session": "s"}
        assert (await client(app, "a").post("/", json=body)).json()["output"] == "ann gold"
        assert (await client(app, "b").post("/", json=body)).status_code == 402
        failed = await client(app, "a").post("/", json={"message": "hi"})
        assert failed.status_code == 500 and "plan" not in failed.text


async def test_mounted_in_another_application(shop):
    endpoint = AgentEndpoint(shop.agent, token="t")

    @asynccontextmanager
    async def lifespan(app):
        async with endpoint:
            yield

    site = Starlette(routes=[Mount("/agent", endpoint)], lifespan=lifespan)
    async with listening(site) as url, client(url, "t") as http, client(url) as anyone:
        assert (await http.post("/agent/", json={"message": "hi"})).json()[
            "output"
        ] == "You said hi"
        assert (await http.get("/agent/openapi.json")).json()["servers"] == [{"url": "/agent"}]
        assert (await anyone.get("/agent/health")).json() == {"status": "ok"}
        assert (await anyone.get("/agent/sessions")).status_code == 401
    assert (await client(endpoint).get("/health")).status_code == 503


async def test_answers_fit_the_openapi_description(ann):
    paths = (await ann.get("/openapi.json")).json()["paths"]
    body = {"message": "refund", "session": "s", "discard_pending": True}
    asked = [
        (method, path, body if path == "/" else {})
        for path, methods in paths.items()
        for method in methods
        if method not in ("parameters", "delete")
    ]
    for method, path, body in [*asked, ("post", "/", {"message": "hi"})]:
        answer = await ann.request(method, path.format(session="s", model="shop"), json=body)
        assert answer.status_code not in (404, 405, 500)
        responses = paths[path][method]["responses"]
        content = responses.get(str(answer.status_code), responses["default"])["content"]
        kind = answer.headers["content-type"].partition(";")[0]
        check_json(answer.json() if "json" in kind else answer.text, content[kind]["schema"])


async def test_handle_without_http(app):
    assert await app.handle('{"message": "hi"}') == AgentResponse(200, {"output": "You said hi"})
    assert (await app.handle("nonsense")).status == 400
    frames = [each async for each in app.handle_sse('{"message": "hi"}')]
    assert json.loads(frames[-1].partition("data: ")[2])["output"] == "You said hi"
    assert [each[:13] async for each in app.handle_sse("{}")] == ["event: error\n"]
