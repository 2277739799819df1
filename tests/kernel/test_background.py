"""Calls that go on while the conversation does."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest

from koog import Approve, Deny, Interceptor, RunPaused, ToolContext, tool
from koog.errors import DecisionError
from koog_supervisor import Supervisor
from koog_testing import call
from support.reaching import Gate, agent_with, said, until


def outcomes(agent):
    """What the model has been told of background calls, each as its last line."""
    notes = [m.text for m in agent.requests[-1].messages if m.is_note and "has ended" in m.text]
    return [note.splitlines()[-1] for note in notes]


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def refund(refunds):
    @tool(needs_approval=True, approver="staff", approval_timeout=2 * 86_400, background=True)
    def refund(context: ToolContext, cents: int = 900) -> str:
        refunds.append((context.session_id, context.deps, cents))
        return f"Refunded {cents}."

    return refund


async def ask_for_refund(agent):
    assert "waits for approval" in await agent.run("do refund", session="s", metadata={"who": "bo"})
    [pending] = (await agent.sessions.info("s")).pending
    return pending


async def test_staff_edit_and_approve_while_the_customer_chats_on(refund, refunds, indexed_store):
    gate = Gate()
    agent = agent_with(refund, gate.tool, store=indexed_store)
    pending = await ask_for_refund(agent)
    assert (pending.background, pending.approver) == (True, "staff")
    assert await agent.run("hi", session="s", discard_pending=True) == "Heard: hi"
    assert (await agent.session("s")).pending == (pending,)
    assert [i.id for i in (await agent.sessions.list(approver="staff")).sessions] == ["s"]

    chat = asyncio.create_task(agent.run("do slow", session="s"))
    await gate.entered.wait()
    with pytest.raises(DecisionError, match="cents"):
        await agent.resume("s", decisions={pending.id: Approve(arguments={"cents": "x"})})
    approval = {pending.id: Approve(arguments={"cents": 50}, by="ann")}
    await agent.resume("s", decisions=approval)
    assert refunds == []  # it waits for a supervisor
    assert (await agent.sessions.list(approver="staff")).sessions == []

    supervisor = Supervisor(agent, deps=lambda metadata: metadata["who"])
    await supervisor.settle()
    assert refunds == [("s", "bo", 50)]
    gate.open.set()
    await chat
    await supervisor.settle()
    await agent.resume("s", decisions=approval)
    await supervisor.settle()
    assert (len(refunds), outcomes(agent)) == (1, ["Refunded 50."])
    assert (await agent.sessions.info("s")).background == {}
    history = await agent.sessions.history("s")
    assert [m.text for m in history if m.role == "user" and m.text] == [
        "do refund",
        "hi",
        "do slow",
    ]
    with pytest.raises(DecisionError, match="otherwise"):
        await agent.resume("s", decisions={pending.id: False})


@pytest.mark.parametrize("word", ["deadline", "Too much"])
async def test_a_denial_comes_back_as_the_outcome(refund, refunds, clock, word):
    agent = agent_with(refund)
    pending = await ask_for_refund(agent)
    if word == "deadline":
        clock.advance(days=3)
    else:
        await agent.resume("s", decisions={pending.id: Deny(word)})
    await Supervisor(agent).settle()
    assert refunds == []
    assert word in outcomes(agent)[0]


async def test_bad_arguments_are_refused_at_once(make, refund):
    agent = make([call("refund", cents="x"), "Oops."], tools=[refund])
    result = await agent.run_turn("refund", session="s")
    assert result.tool_results[0].is_error
    assert (await agent.sessions.info("s")).background == {}


async def test_a_run_without_a_session_is_kept_for_the_outcome():
    agent = agent_with(tool(lambda: "Built.", name="build", background=True))
    result = await agent.run_turn("do build build")
    await Supervisor(agent).settle()
    assert outcomes(agent) == ["Built."] * 2
    assert (await said(agent, result.session_id))[0] == "do build build"


@pytest.mark.parametrize("is_early", [True, False])
async def test_it_waits_for_a_signal_sent_to_its_conversation(clock, indexed_store, is_early):
    @tool(idempotent=True, background=True)
    async def collect(context: ToolContext) -> str:
        await context.sleep(timedelta(days=1))
        return f"Paid {await context.wait_for('paid')} and {await context.wait_for('paid')}."

    agent = agent_with(collect, store=indexed_store)
    supervisor = Supervisor(agent)
    await agent.run("do collect", session="s")
    await supervisor.settle()
    if not is_early:
        clock.advance(days=2)
        await supervisor.settle()
    for cents, id in (1, "a"), (1, "a"), (2, "b"):
        await agent.sessions.signal("s", "paid", cents, request_id=id)
        await supervisor.settle()
    clock.advance(days=2)
    await supervisor.settle()
    assert outcomes(agent) == ["Paid 1 and 2."]
    assert await agent.sessions.inbox("s") == []


async def test_a_call_whose_run_fails_still_has_an_outcome():
    class Broken(Interceptor):
        async def tool_call(self, request, proceed):
            result = await proceed(request)
            if result.output == "Built.":
                raise RuntimeError
            return result

    agent = agent_with(
        tool(lambda: "Built.", name="build", background=True), interceptors=[Broken()]
    )
    await agent.run("do build", session="s")
    await Supervisor(agent).settle()
    assert "outcome is unknown" in outcomes(agent)[0]


async def test_a_rewind_past_it_cancels_it(refund, refunds):
    agent = agent_with(refund)
    pending = await ask_for_refund(agent)
    await agent.resume("s", decisions={pending.id: True})
    assert await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id) == []
    await Supervisor(agent).settle()
    assert (refunds, await said(agent), await agent.sessions.inbox("s")) == ([], [], [])


async def test_a_rewind_keeps_the_outcome_of_a_call_that_stays():
    agent = agent_with(tool(lambda: "Built.", name="build", background=True))
    await agent.run("do build", session="s")
    await agent.run("chat", session="s")
    chat = (await agent.sessions.history("s"))[-2]
    await Supervisor(agent).settle()
    await agent.rewind("s", before=chat.id)
    await Supervisor(agent).settle()
    await agent.run("well?", session="s")
    assert outcomes(agent) == ["Built."]
    assert (await agent.sessions.info("s")).background == {}


async def test_erasing_cancels_it_as_it_runs(indexed_store):
    gate = Gate(background=True)
    agent = agent_with(gate.tool, store=indexed_store)
    async with Supervisor(agent) as supervisor:
        await agent.run("do slow", session="s")
        await gate.entered.wait()
        assert await agent.sessions.erase("s") == ["s"]
        await supervisor.settle()
    assert (gate.ends, (await indexed_store.list()).sessions) == (0, [])


async def test_it_belongs_to_a_new_thread_and_not_to_a_fork(refund, refunds):
    agent = agent_with(refund)
    pending = await ask_for_refund(agent)
    fork = await agent.fork("s")
    assert (await agent.sessions.info(fork)).pending == ()
    with pytest.raises(DecisionError):
        await agent.resume(fork, decisions={pending.id: True})
    async with agent.edit("s") as edit:
        await edit.new_thread([])
    await agent.resume("s", decisions={pending.id: True})
    await Supervisor(agent).settle()
    assert (len(refunds), outcomes(agent)) == (1, ["Refunded 900."])


async def test_it_outlasts_snapshots_and_a_pause(refund):
    agent = agent_with(refund, tool(lambda: "", name="ask", needs_approval=True))
    pending = await ask_for_refund(agent)
    for _ in range(30):
        await agent.run("chat", session="s")
    with pytest.raises(RunPaused) as paused:
        await agent.run("do ask", session="s")
    async with Supervisor(agent) as supervisor:
        await agent.resume("s", decisions={pending.id: True})
        await until(lambda: agent.sessions.inbox("s"))
        await agent.resume("s", decisions={paused.value.pending[0].id: True}, when_busy="queue")
        await supervisor.settle()
    assert outcomes(agent) == ["Refunded 900."]


async def test_a_sub_agents_call_stays_in_the_foreground():
    helper = agent_with(tool(lambda: "Built.", name="build", background=True))

    @tool(idempotent=True)
    async def ask(context: ToolContext) -> str:
        return await helper.delegate(context, "do build")

    with pytest.warns(UserWarning, match="foreground"):
        assert await agent_with(ask).run("do ask") == "Result: Result: Built."


async def test_a_run_without_a_session_is_kept_under_its_prefix(refund, refunds):
    agent = agent_with(refund)
    await agent.run("hi", session_prefix="ann/")
    kept = (await agent.run_turn("do refund", session_prefix="ann/")).session_id
    [info] = (await agent.sessions.list()).sessions
    assert info.id == kept and kept.startswith("ann/")

    await agent.resume(kept, decisions={info.pending[0].id: True})
    await Supervisor(agent).settle()
    assert refunds == [(kept, None, 900)]


@pytest.mark.parametrize("background", [False, True])
async def test_a_decision_is_refused_if_the_call_is_for_someone_else(background):
    @tool(needs_approval=True, approver="staff", background=background)
    def refund() -> str:
        return "Refunded."

    agent = agent_with(refund)
    with suppress(RunPaused):
        await agent.run("do refund", session="s")
    [pending] = (await agent.sessions.info("s")).pending
    decide = partial(agent.run_turn, session="s", decisions={pending.id: True})

    with pytest.raises(DecisionError, match="someone else"):
        await decide(may_decide=lambda call: not call.approver)
    assert (await agent.sessions.info("s")).pending == (pending,)
    await decide(may_decide=lambda call: call.approver == "staff")
    assert (await agent.sessions.info("s")).pending == ()
