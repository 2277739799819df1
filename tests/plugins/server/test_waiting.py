"""Reaching a run, waits, the staff's queue and undo, over HTTP."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from koog import AIAgent, SessionStatus, ToolContext, tool
from koog.journal import _changes, _log
from koog.tools import check_json
from koog_server import AgentEndpoint
from koog_testing import MockClient, call
from release.third_party import DictStore
from support.serving import Shop, client, events, eventually

CALLERS = ["ann", "bo", "sam", "bank"]
ROLES = {"sam": ["staff", "legal"], "bank": "billing"}


class Desk:
    """An agent whose input names the tools to call."""

    def __init__(self, **options):
        self.done = []

        @tool(idempotent=True)
        async def collect(context: ToolContext) -> str:
            return f"Paid {await context.wait_for('paid', timeout=3600)}."

        async def charge_again(arguments, result, context):
            if arguments["cents"] == 13:
                raise RuntimeError("password=hunter2")
            self.done.append(("undo", arguments["cents"], context.deps))

        @tool(needs_approval=True, approver="staff", background=True, undo=charge_again)
        async def refund(cents: int = 900) -> str:
            self.done.append(("refund", cents))
            return "Refunded."

        @tool(needs_approval=True, approver="legal")
        async def sue() -> str:
            return "Sued."

        self.agent = AIAgent(
            MockClient(reply), model="mock:m", tools=[collect, refund, sue], **options
        )


def reply(request):
    last = request.messages[-1]
    if last.text in ("collect", "refund", "sue"):
        return call(last.text)
    return last.tool_results[0].output if last.tool_results and not last.text else "Noted."


@asynccontextmanager
async def serving(agent, **options):
    """Yield a client for each of `CALLERS`, which checks each answer against `/openapi.json`."""
    tokens = {name: name for name in CALLERS}
    async with AgentEndpoint(agent, token=tokens, roles=ROLES, drain_seconds=0, **options) as app:
        paths = (await client(app, "ann").get("/openapi.json")).json()["paths"]

        async def check(response):
            if "json" in response.headers.get("content-type", ""):
                await response.aread()
                steps = response.url.path.split("/")
                steps[2:3] = ["{session}"] * len(steps[2:3])
                steps[4:] = ["{item}"] * len(steps[4:5])
                known = paths["/".join(steps)][response.request.method.lower()]["responses"]
                content = known.get(str(response.status_code), known["default"])["content"]
                check_json(response.json(), content["application/json"]["schema"])

        clients = [client(app, name) for name in CALLERS]
        for each in clients:
            each.event_hooks["response"].append(check)
        yield clients


async def say(http, message, session="s", **body):
    return await http.post("/", json={"message": message, "session": session, **body})


async def ending(http, session="s"):
    return [event async for event in events(await http.get(f"/sessions/{session}/events"))][-1][:2]


async def settled(http, session="s"):
    async def info():
        found = (await http.get(f"/sessions/{session}/info")).json()
        return found["status"] == "completed" and "background" not in found

    await eventually(info)


async def decide(http, asked, decision):
    whose = {"caller": asked["caller"], "session": asked["session"]}
    return await http.post("/approvals", json={**whose, "decisions": {asked["id"]: decision}})


@pytest.mark.parametrize(
    ("when_busy", "first"), [("queue", None), ("steer", "stopped"), ("interrupt", "cancelled")]
)
async def test_a_second_message(when_busy, first):
    shop = Shop()
    async with serving(shop.agent) as (ann, *_):
        earlier = asyncio.create_task(say(ann, "slow"))
        await eventually(lambda: shop.ran)
        later = asyncio.create_task(say(ann, "hi", when_busy=when_busy))
        if when_busy != "interrupt":
            await eventually(lambda: shop.agent.sessions.inbox("ann/s"))
            await asyncio.sleep(0.05)  # for the request to stop, which follows the message
            shop.gate.set()
        assert (await later).json()["output"] == "You said hi"
        assert (await earlier).json().get("error", {}).get("code") == first


async def test_a_second_decision_waits_for_the_first_ones_tool():
    shop = Shop()

    @tool(needs_approval=True)
    async def slow() -> str:
        shop.ran.append("slow")
        await shop.gate.wait()
        return "finished"

    model = MockClient([[call("slow"), call("refund")], "Done."])
    agent = AIAgent(model, model="mock:m", tools=[slow, shop.agent.tools[1]])
    async with serving(agent) as (ann, *_):
        pending = (await say(ann, "Both.")).json()["pending"]
        assert pending[0].keys() == {"id", "tool", "arguments", "kind", "prompt"}
        sent = []
        for each in pending:
            body = {"decisions": {each["id"]: True}}
            sent.append(asyncio.create_task(ann.post("/sessions/s/resume", json=body)))
            await eventually(lambda: shop.ran)
        await asyncio.sleep(0.05)
        shop.gate.set()
        assert (await sent[0]).json()["pending"] == pending[1:]
        assert (await sent[1]).json()["output"] == "Done."
    assert shop.ran == ["slow", "refund"]


async def test_a_wait_is_told_everywhere_and_only_the_bank_ends_it():
    async with serving(Desk().agent, signal_roles={"paid": "billing"}) as (ann, bo, sam, bank):
        paused = (await ann.post("/", json={"message": "collect"})).json()
        session = paused["session"]
        assert (paused["pending"], paused["signals"]) == ([], ["paid"])
        assert paused["wake_at"] == pytest.approx(time.time() + 3600, abs=60)
        assert await ending(ann, session) == ("paused", paused)
        for route in "", "/info":
            shown = (await ann.get(f"/sessions/{session}{route}")).json()
            assert (shown["wake_at"], shown["signals"]) == (paused["wake_at"], ["paid"])

        paid = {"name": "paid", "value": 5, "request_id": "1"}
        assert (await ann.post(f"/sessions/{session}/signals", json=paid)).status_code == 403
        assert (await bo.post(f"/sessions/{session}/signals", json=paid)).status_code == 404
        paid |= {"caller": "ann", "session": session}
        await say(bank, "collect")
        wrong = [{"name": "other"}, {"session": "none"}, {"caller": "bank", "session": "s"}]
        refused = [await each.post("/signals", json=paid) for each in (ann, bo, sam)]
        refused += [await bank.post("/signals", json=paid | each) for each in wrong]
        assert len({each.text for each in refused}) == 1 and refused[0].status_code == 404

        assert (await bank.post("/signals", json=paid)).status_code == 202
        await settled(ann, session)
        assert (await ending(ann, session))[1]["output"] == "Paid 5."


async def test_a_customer_reaches_only_its_own_items_of_the_inbox():
    desk = Desk()
    options = {"caller_signals": "typing", "signal_roles": {"paid": "billing"}}
    async with serving(desk.agent, **options) as (ann, bo, _, bank):
        await say(ann, "hi")
        await ann.post("/sessions/s/signals", json={"name": "typing", "request_id": "1"})
        paid = {"caller": "ann", "session": "s", "name": "paid", "value": 7, "request_id": "1"}
        for _ in range(2):
            id = (await bank.post("/signals", json=paid)).json()["id"]
        later = {"message": "Any news?", "at": time.time() + 3600}
        await ann.post("/sessions/s/inbox", json=later | {"request_id": id})
        await ann.post("/sessions/s/inbox", json=later | {"request_id": "a/b"})
        items = (await ann.get("/sessions/s/inbox")).json()["items"]
        assert [item.get("name") for item in items] == ["typing", None, None]

        assert (await ann.delete(f"/sessions/s/inbox/{id}")).status_code == 404
        for method, path in ("GET", ""), ("POST", ""), ("DELETE", "/a/b"):
            answer = await bo.request(method, f"/sessions/s/inbox{path}", json=later)
            assert answer.status_code == 404
        assert (await ann.delete("/sessions/s/inbox/a/b")).status_code == 204
        assert len(await desk.agent.sessions.inbox("ann/s")) == 3

        await ann.post("/sessions/s/inbox", json={"message": "collect"})

        async def is_paid():
            return (await ann.get("/sessions/s")).json()["output"] == "Paid 7."

        await eventually(is_paid)


async def test_what_an_inbox_cannot_take(monkeypatch):
    async with serving(Desk().agent, caller_signals="typing") as (ann, *_):
        await say(ann, "hi")
        for at in "NaN", "1e999", "1e300", '"tomorrow"', "9" * 400:
            body = f'{{"message": "hi", "at": {at}}}'
            assert (await ann.post("/sessions/s/inbox", content=body)).status_code == 400
        monkeypatch.setattr("koog.journal._inbox.MAX_ITEMS", 0)
        full = await ann.post("/sessions/s/signals", json={"name": "typing"})
        assert (full.status_code, full.json()["error"]["code"]) == (429, "inbox_full")


async def test_cancelling_a_pause_gives_cancelled():
    async with serving(Desk().agent) as (ann, *_):
        for message in "collect", "sue":
            await say(ann, message)
            assert (await ann.post("/sessions/s/cancel")).json()["status"] == "cancelled"
            assert (await ending(ann))[0] == "cancelled"


async def test_the_queue_has_the_calls_of_ones_roles_and_nothing_else():
    desk = Desk()
    async with serving(desk.agent) as (ann, bo, sam, bank):
        await desk.agent.replace(name="other").run("refund", session="bo/elsewhere")
        for http, message in (ann, "refund"), (bo, "refund"), (bo, "sue"), (sam, "refund"):
            await say(http, message)
        found = []
        cursor = ""
        while cursor is not None:
            page = (await sam.get("/approvals", params={"limit": 1, "cursor": cursor})).json()
            found += page["approvals"]
            cursor = page["cursor"]
        assert [(x["caller"], x["tool"]) for x in found] == [
            ("bo", "sue"),
            ("bo", "refund"),
            ("ann", "refund"),
        ]
        for cursor in "nonsense", "billing:", "staff:nonsense":
            assert (await sam.get("/approvals", params={"cursor": cursor})).status_code == 400
        [elsewhere] = (await desk.agent.sessions.info("bo/elsewhere")).pending
        other = {"caller": "bo", "session": "elsewhere", "id": elsewhere.id}
        assert (await decide(sam, other, True)).status_code == 404

        for http in ann, bo, bank:
            assert (await http.get("/approvals")).json() == {"approvals": [], "cursor": None}
            assert (await decide(http, found[0], True)).status_code == 404
        own = await bo.post("/sessions/s/resume", json={"decisions": {found[0]["id"]: True}})
        assert own.status_code == 403
        assert (await decide(sam, found[0], {"arguments": {}, "by": "eve"})).status_code == 400

        assert (await decide(sam, found[0], True)).status_code == 204
        assert (await ending(bo))[1]["output"] == "Sued."
        assert '"by":"sam"' in await desk.agent.sessions.export("bo/s")


@pytest.mark.parametrize(("may_undo", "cents"), [(False, 50), (True, 50), (True, 13)])
async def test_an_edited_refund_is_undone_only_if_the_owner_allows(may_undo, cents):
    desk = Desk()
    options = {"caller_undo": may_undo, "deps": lambda caller, metadata: caller.id}
    async with serving(desk.agent, **options) as (ann, _, sam, _):
        session = (await ann.post("/", json={"message": "refund"})).json()["session"]
        [asked] = (await sam.get("/approvals")).json()["approvals"]
        assert (await ann.get(f"/sessions/{session}/info")).json()["background"] == [asked["id"]]
        assert (await ending(ann, session))[0] == "completed"
        assert (await decide(sam, asked, {"arguments": {"cents": "x"}})).status_code == 400
        await decide(sam, asked, {"arguments": {"cents": cents}})
        await settled(ann, session)

        first = (await ann.get(f"/sessions/{session}/history")).json()["messages"][0]
        body = {"before": first["id"], "undo": True}
        rewound = await ann.post(f"/sessions/{session}/rewind", json=body)
    is_undone = may_undo and cents == 50
    assert desk.done == [("refund", cents), *[("undo", 50, "ann")] * is_undone]
    if may_undo:
        assert [x["undo_failed"] for x in rewound.json()["not_undone"]] == [True] * (not is_undone)
    assert rewound.status_code == (200 if may_undo else 403) and "hunter2" not in rewound.text


@pytest.mark.parametrize("is_shown", [True, False])
async def test_what_is_hidden_is_on_no_route(is_shown):
    @tool(needs_approval=True)
    async def look(card: str) -> str:
        return "gold"

    model = MockClient([call("look", card="x4111x"), "Done."])
    agent = AIAgent(model, model="mock:m", tools=[look], keep_requests=True)
    async with serving(agent, show_arguments=is_shown, show_results=is_shown) as (ann, *_):
        routes = ["/sessions", "/sessions/s"]
        routes += [f"/sessions/s/{name}" for name in ("info", "events", "history", "requests")]
        told = [await say(ann, "Look.", stream=True), await say(ann, "Hello?")]
        told += [await ann.get(route) for route in routes]
        body = {"decisions": {told[1].json()["pending"][0]["id"]: True}, "stream": True}
        told += [await ann.post("/sessions/s/resume", json=body)]
        told += [await ann.get(route) for route in routes]
        first = (await ann.get("/sessions/s/history")).json()["messages"][0]
        told += [await ann.post("/sessions/s/rewind", json={"before": first["id"]})]
    text = "".join(each.text for each in told)
    assert ("x4111x" in text, "gold" in text) == (is_shown, is_shown)


async def test_a_run_that_is_set_aside_is_not_resumed_by_a_retry():
    shop = Shop()
    async with serving(shop.agent) as (ann, *_):
        await say(ann, "crash", request_id="r")
        async with shop.agent.sessions._open("ann/s") as journal:
            journal.record(_changes.RunEnded(SessionStatus.SET_ASIDE), journal.state.current.id)
        listed = (await ann.get("/sessions", params={"status": "set_aside"})).json()["sessions"]
        assert [each["session"] for each in listed] == ["s"]
        assert (await ending(ann))[1]["error"]["code"] == "set_aside"
        assert (await say(ann, "crash", request_id="r")).json()["error"]["code"] == "set_aside"
        assert (await say(ann, "hi")).status_code == 200


async def test_a_store_without_an_index_says_what_it_cannot_do():
    async with serving(Shop(store=DictStore()).agent, caller_signals="paid") as (ann, *_):
        await say(ann, "hi")
        answers = [
            await say(ann, "hi", when_busy="queue"),
            await ann.post("/sessions/s/inbox", json={"message": "hi"}),
            await ann.post("/sessions/s/signals", json={"name": "paid"}),
            await ann.get("/approvals"),
        ]
        assert [each.status_code for each in answers] == [501] * 4
        assert (await ending(ann))[1]["output"] == "You said hi"


async def test_recovering_joining_and_cancelling_read_little_of_a_long_session(monkeypatch):
    loaded = []
    decode_all = _log.decode_all

    async def counting(session, entries):
        loaded.extend(entry.seq for entry in entries)
        return await decode_all(session, entries)

    monkeypatch.setattr(_log, "decode_all", counting)

    shop = Shop()
    for _ in range(120):
        await shop.agent.run("hi", session="ann/s")
    async with serving(shop.agent) as (ann, *_):
        await say(ann, "slow", background=True)
        await eventually(lambda: shop.ran)
    loaded.clear()
    async with serving(shop.agent.replace()) as (ann, *_):
        await settled(ann)
        assert (await ending(ann))[1]["output"] == "It was unknown."
        await say(ann, "refund")
        cancelled = await ann.post("/sessions/s/cancel", params={"messages": "false"})
        assert cancelled.json()["status"] == "cancelled"
    assert min(loaded) > (await shop.agent.sessions.info("ann/s")).entries / 2
