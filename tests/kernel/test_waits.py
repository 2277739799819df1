"""Sleeping, waiting for signals, and the deadlines of approvals."""

import asyncio
import time
from datetime import timedelta

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    Answer,
    Approve,
    ConfigError,
    Deny,
    Interceptor,
    RunPaused,
    ToolContext,
    tool,
)
from koog.errors import DecisionError, JournalMismatch, SessionNotFound, UnsupportedError
from koog_supervisor import Supervisor
from koog_testing import call
from release.third_party import DictStore
from support.reaching import agent_with, said

DAY = 86_400


@pytest.fixture
def invoices():
    return []


@pytest.fixture
def collect(invoices):
    @tool(idempotent=True)
    async def collect(context: ToolContext) -> str:
        await context.step("invoice", lambda: invoices.append(context.idempotency_key))
        await context.sleep(timedelta(days=1))
        try:
            payment = await context.wait_for("paid", timeout=timedelta(days=3))
        except TimeoutError:
            return "Unpaid."
        return f"Paid {payment['cents']}."

    return collect


async def paused(run):
    with pytest.raises(RunPaused) as caught:
        await run
    return caught.value


async def test_a_wait_is_a_pause_that_holds_nothing(collect, invoices, clock, indexed_store):
    agent = agent_with(collect, store=indexed_store)
    pause = await paused(agent.run("do collect", session="s"))
    assert pause.pending == ()
    assert pause.wake_at == pytest.approx(time.time() + DAY, abs=60)
    info = await agent.sessions.info("s")
    assert (info.status, info.alive, info.wake_at) == ("paused", False, pause.wake_at)

    clock.advance(hours=1)
    assert (await paused(agent.resume("s"))).wake_at == pause.wake_at
    await paused(agent.run("hello", session="s"))

    clock.advance(days=1)
    assert (await paused(agent.resume("s"))).signals == ("paid",)
    await agent.sessions.signal("s", "paid", {"cents": 500})
    assert await agent.resume("s") == "Result: Paid 500."
    assert (len(invoices), await agent.sessions.inbox("s")) == (1, [])


async def test_early_signals_are_kept_in_order_and_each_is_used_once(collect, clock, indexed_store):
    agent = agent_with(collect, store=indexed_store)
    supervisor = Supervisor(agent)
    await agent.run("hello", session="s")
    for cents, id in (1, "a"), (1, "a"), (2, None):
        await agent.sessions.signal("s", "paid", {"cents": cents}, request_id=id)
    for _ in range(3):
        await agent.sessions.send("s", "do collect")
    for _ in range(4):
        await supervisor.settle()
        clock.advance(days=3.5)
        await agent.sessions.signal("s", "paid", {"cents": 1}, request_id="a")
    await supervisor.settle()
    results = [text for text in await said(agent) if text.startswith("Result")]
    assert results == ["Result: Paid 1.", "Result: Paid 2.", "Result: Unpaid."]


async def test_a_signal_after_the_deadline_is_too_late_and_stays(collect, clock):
    agent = agent_with(collect)
    await paused(agent.run("do collect", session="s"))
    clock.advance(days=1.1)
    await paused(agent.resume("s"))
    clock.advance(days=4)
    await agent.sessions.signal("s", "paid", {"cents": 1})
    assert await agent.resume("s") == "Result: Unpaid."
    assert [item.name for item in await agent.sessions.inbox("s")] == ["paid"]


async def test_concurrent_waits_do_not_share_a_signal(indexed_store):
    @tool(idempotent=True)
    async def listen(context: ToolContext) -> str:
        return await context.wait_for("word")

    agent = agent_with(listen, store=indexed_store)
    await paused(agent.run("do listen listen", session="s"))
    await agent.sessions.signal("s", "word", "one")
    await paused(agent.resume("s"))
    await agent.sessions.signal("s", "word", "two")
    result = await agent.run_turn(session="s")
    assert sorted(each.output for each in result.tool_results) == ["one", "two"]


async def test_a_node_waits_and_a_run_without_a_session_is_kept(clock):
    async def nap(session, value):
        await session.sleep(60)
        return "Awake."

    strategy = AIAgentStrategy("nap").node("nap", nap).edge(START_NODE, "nap")
    agent = agent_with(strategy=strategy.edge("nap", FINISH_NODE))
    pause = await paused(agent.run("go"))
    clock.advance(61)
    await Supervisor(agent).settle()
    assert (await agent.session(pause.session)).answer.text == "Awake."


@pytest.mark.parametrize("how", ["cancel", "discard", "interrupt"])
async def test_what_ends_a_wait(collect, clock, how):
    agent = agent_with(collect)
    await paused(agent.run("do collect", session="s"))
    options = {"discard": {"discard_pending": True}, "interrupt": {"when_busy": "interrupt"}}
    if how == "cancel":
        assert await agent.sessions.cancel("s")
        assert (await agent.sessions.info("s")).wake_at is None
    assert await agent.run("stop", session="s", **options.get(how, {})) == "Heard: stop"
    clock.advance(days=9)
    assert await agent.sessions.agenda().due(limit=9) == []


async def test_a_tool_that_is_not_idempotent_cannot_wait():
    async def nap(context: ToolContext) -> None:
        await context.sleep(0)

    with pytest.raises(ConfigError, match="'nap' waits.*idempotent=True"):
        await agent_with(nap).run("do nap", session="s")


async def test_a_store_without_an_index_names_what_it_lacks(collect):
    later = tool(lambda: "", name="later", background=True)
    agent = agent_with(collect, later, store=DictStore())
    await agent.run("hello", session="s")
    for attempt in (
        lambda: agent.run("do collect", session="a"),
        lambda: agent.run("do later", session="b"),
        lambda: agent.run("hi", session="s", when_busy="queue"),
        lambda: agent.sessions.send("s", "hi"),
        lambda: agent.sessions.signal("s", "paid"),
        lambda: agent.sessions.cancel("s"),
    ):
        with pytest.raises(UnsupportedError, match="session_index"):
            await attempt()


async def test_bad_arguments_are_named():
    agent = agent_with()
    with pytest.raises(SessionNotFound):
        await agent.sessions.signal("typo", "paid")
    with pytest.raises(SessionNotFound):
        await agent.sessions.cancel("typo")
    with pytest.raises(ConfigError, match="datetime"):
        await agent.sessions.send("s", "hi", at="tomorrow")
    with pytest.raises(ConfigError, match="100 years"):
        await agent.sessions.send("s", "hi", at=time.time() * 1000)
    with pytest.raises(ConfigError, match="empty"):
        await agent.sessions.send("s", " ")
    with pytest.raises(ConfigError, match="queue"):
        await agent.run("hi", session="s", when_busy="que")
    with pytest.raises(ConfigError, match="needs_approval"):
        tool(lambda: "", name="refund", approver="staff")


# Approvals


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def refund(refunds):
    @tool(needs_approval=True, approver="staff", approval_timeout=timedelta(days=2))
    def refund(cents: int) -> str:
        refunds.append(cents)
        return "Refunded."

    return refund


async def test_edited_arguments_are_checked_run_and_told(make, refund, refunds):
    seen = []

    class Policy(Interceptor):
        async def tool_call(self, request, proceed):
            seen.append(request.call.arguments["cents"])
            return await proceed(request)

    agent = make([call("refund", cents=900), "Done."], tools=[refund], interceptors=[Policy()])
    [pending] = (await paused(agent.run("refund", session="s"))).pending
    assert pending.approver == "staff"
    stored = len(await agent.sessions.entries("s"))
    with pytest.raises(DecisionError, match="cents"):
        await agent.resume("s", decisions={pending.id: Approve(arguments={"cents": "lots"})})
    assert len(await agent.sessions.entries("s")) == stored

    approval = Approve(arguments={"cents": 50}, by="ann")
    for _ in range(2):
        assert await agent.resume("s", decisions={pending.id: approval}) == "Done."
    assert (refunds, seen) == ([50], [900, 50])
    assert '{"cents": 50}' in agent.requests[-1].messages[-1].tool_results[0].output
    [decision] = [e for e in await agent.sessions.entries("s") if e.type == "decision"]
    assert decision.data["decision"]["by"] == "ann"
    with pytest.raises(DecisionError, match="otherwise"):
        await agent.resume("s", decisions={pending.id: True})


async def test_an_interceptor_cannot_change_what_was_edited(make, refund, refunds):
    class Doubling(Interceptor):
        async def tool_call(self, request, proceed):
            doubled = call("refund", cents=2 * request.call.arguments["cents"])
            return await proceed(request.replace(call=doubled))

    agent = make([call("refund", cents=1)], tools=[refund], interceptors=[Doubling()])
    [pending] = (await paused(agent.run("refund", session="s"))).pending
    with pytest.raises(JournalMismatch, match="still pending"):
        await agent.resume("s", decisions={pending.id: Approve(arguments={"cents": 5})})
    assert refunds == []


@pytest.mark.parametrize("decision", [Deny("No.", by="bo"), Answer("Paid by hand.", by="bo")])
async def test_every_decision_says_who_gave_it(make, refund, decision):
    agent = make([call("refund", cents=1), "Done."], tools=[refund])
    [pending] = (await paused(agent.run("refund", session="s"))).pending
    await agent.resume("s", decisions={pending.id: decision})
    assert '"by":"bo"' in await agent.sessions.export("s")


@pytest.mark.parametrize("is_supervised", [True, False])
async def test_an_approval_past_its_deadline_is_a_denial(
    make, refund, refunds, clock, is_supervised
):
    agent = make([call("refund", cents=1), "Sorry."], tools=[refund])
    pause = await paused(agent.run("refund", session="s"))
    assert pause.wake_at == pause.pending[0].deadline == pytest.approx(time.time() + 2 * DAY, abs=9)
    clock.advance(days=3)
    if is_supervised:
        await Supervisor(agent).settle()
    else:
        await agent.resume("s", decisions={pause.pending[0].id: True})
    [result] = agent.requests[-1].messages[-1].tool_results
    assert (result.outcome, refunds) == ("denied", [])
    assert "deadline" in result.output


async def test_calls_are_found_by_their_approver(make, refund):
    ask = tool(lambda: "", name="ask", needs_approval=True)
    agent = make([call("refund", cents=1), call("ask"), "Hi."], tools=[refund, ask])
    for session in "abc":
        await asyncio.gather(agent.run("go", session=session), return_exceptions=True)

    async def found(**options):
        return [info.id for info in (await agent.sessions.list(**options)).sessions]

    assert await found(approver="staff") == ["a"]
    assert await found(approver="boss") == []
    assert await found(pending=True) == ["b", "a"]
