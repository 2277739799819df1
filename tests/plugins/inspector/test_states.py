"""Waits, undos, branches, evaluations and stores without an index, as the page is told them."""

from contextlib import suppress
from datetime import timedelta

from koog import FINISH_NODE, START_NODE, AIAgent, AIAgentStrategy, RunPaused, ToolContext, tool
from koog.errors import RequestRejected
from koog.journal import MemoryStore, Sessions, Store
from koog_inspector import Inspector
from koog_testing import Clock, MockClient, call
from support.inspecting import Shop, found, get, page


async def steps_of(agent, kind):
    shown = await get(page(Inspector(agent)), "session", key="s")
    return [step for step in shown["steps"] if step["kind"] == kind]


async def test_days_of_waiting_are_no_working_time():
    @tool(idempotent=True)
    async def collect(context: ToolContext) -> str:
        await context.sleep(timedelta(days=1))
        with suppress(TimeoutError):
            await context.wait_for("paid", timeout=timedelta(days=1))
        return await context.wait_for("paid")

    agent = AIAgent(MockClient([call("collect")]), model="mock:m", tools=[collect])
    with Clock() as clock:
        for input in "Bill me", None, None:
            with suppress(RunPaused):
                await agent.run_turn(input, session="s")
            clock.advance(days=2)
        assert await found(page(Inspector(agent)), status="waiting") == ["s"]
        await agent.sessions.cancel("s")
    assert [(step["title"], step["status"]) for step in await steps_of(agent, "wait")] == [
        ("Sleep", "ok"),
        ("Wait for paid", "timed_out"),
        ("Wait for paid", "cancelled"),
    ]
    [run] = (await get(page(Inspector(agent)), "session", key="s"))["runs"]
    assert run["seconds"] < 3600


async def test_an_undo_is_not_among_what_was_rewound():
    pay = tool(lambda: "Paid.", name="pay", undo=lambda arguments, result: None)
    agent = AIAgent(MockClient([call("pay"), "Ok."]), model="mock:m", tools=[pay])
    await agent.run("Pay", session="s")
    await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id, undo=True)
    [undo], [paid] = await steps_of(agent, "undo"), await steps_of(agent, "tool")
    assert (undo["title"], undo["status"], paid["status"]) == ("Undo pay", "ok", "rewound")


async def test_the_steps_of_a_branch_are_sorted_together():
    async def twice(session, value):
        for number in range(2):
            await session.step(f"step{number}", lambda: 1)
        return "text"

    strategy = AIAgentStrategy("both")
    strategy.node("left", twice)
    strategy.node("right", twice)
    strategy.node("join", lambda session, value: "text")
    strategy.parallel("both", ["left", "right"]).edge(START_NODE, "both").edge("both", "join")
    strategy.edge("join", FINISH_NODE)
    agent = AIAgent(MockClient(), model="mock:m", strategy=strategy)
    await agent.run("Go", session="s")
    steps = sorted(await steps_of(agent, "step"), key=lambda step: step["order"])
    assert [step["inside"] for step in steps] in (
        [["branch 0"]] * 2 + [["branch 1"]] * 2,
        [["branch 1"]] * 2 + [["branch 0"]] * 2,
    )


async def test_a_failed_model_call_shows_what_was_sent():
    agent = AIAgent(MockClient([RequestRejected("No.")]), model="mock:m", keep_requests=True)
    with suppress(RequestRejected):
        await agent.run("Hello", session="s")
    [end] = await steps_of(agent, "end")
    sent = await get(page(Inspector(agent)), "request", key="s", step=end["id"])
    assert sent["texts"][0] == {"label": "User", "text": "Hello", "more": 0}


async def test_an_error_without_a_stored_reason_says_why_it_has_none():
    agent = AIAgent(MockClient([ValueError("hunter2")]), model="mock:m")
    with suppress(ValueError):
        await agent.run("Hello", session="s")
    shown = await get(page(Inspector(agent)), "session", key="s")
    assert shown["session"]["error"].startswith("ValueError was raised. Its text is not stored")


async def test_an_evaluation_that_went_on_and_was_killed_shows_its_last_results():
    sessions = Sessions(MemoryStore())
    result = {"case": 1, "repeat": 1, "side": "agent", "session": None, "answer": None}
    result |= {"problems": [], "seconds": 1, "cost": None}
    for type, data in [
        ("start", {"cases": ["one", "two"], "repeats": 1, "agents": {}}),
        ("result", result | {"status": "error"}),
        ("end", {"status": "error"}),
        ("result", result | {"status": "passed"}),
    ]:
        await sessions.record("koog:evals/e", f"evals:{type}", data)
    shown = await get(page(Inspector(sessions.store)), "evaluation", key="e")
    assert shown["status"] == "killed"
    assert [[run["status"] for run in case["runs"]] for case in shown["cases"]] == [["passed"], []]
    ann = page(Inspector(sessions.store, token={"ann": "a"}), Authorization="Bearer a")
    for name in "evaluations", "evaluation?key=e":
        assert (await ann.get(f"/api/{name}")).status_code == 403


async def test_a_caller_has_a_queue_of_its_own():
    shop = Shop()
    await shop.pause("ann/a")
    await shop.pause("bob/b")
    ann = page(Inspector(shop.agent, token={"ann": "a"}), Authorization="Bearer a")
    [asked] = (await get(ann, "approvals"))["calls"]
    assert (asked["session"]["id"], asked["may_edit"]) == ("ann/a", False)


async def test_a_store_without_an_index_is_listed_and_decided_on_but_has_no_queue():
    class Plain(MemoryStore):
        session_index = Store.session_index

    shop = Shop(store=Plain())
    waiting, inspector = await shop.pause(), Inspector(shop.agent)
    client = page(inspector)
    assert await found(client, status="paused", search="kettle") == ["ticket-9"]
    assert len((await get(client, "session", key="ticket-9"))["session"]["pending"]) == 1
    assert await get(client, "approval-count") == {"count": None}
    assert "has no index" in (await client.get("/api/approvals")).text
    assert (await client.post("/api/resume?key=ticket-9", json={waiting: True})).status_code == 200
    await inspector.aclose()
    await shop.agent.resume("ticket-9")
    assert shop.refunded == [17]


async def test_a_caller_opens_only_its_own_background_calls():
    slow = tool(lambda: "Done.", name="slow", background=True)
    agent = AIAgent(MockClient([call("slow"), "Begun."]), model="mock:m", tools=[slow])
    await agent.run("Go", session="ann/s")
    inspector = Inspector(agent, token={"ann": "a", "bob": "b"})
    ann, bob = (page(inspector, Authorization=f"Bearer {token}") for token in "ab")
    [begun] = (await get(ann, "session", key="ann/s"))["session"]["background"]
    opened = (await get(ann, "session", key=begun["key"]))["session"]
    assert (opened["status"], opened["is_call"], opened["parent"]["id"]) == ("due", True, "ann/s")
    assert (await bob.get("/api/session", params={"key": begun["key"]})).status_code == 404
