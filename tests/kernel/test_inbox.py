"""Reaching a session that is busy, paused or asleep."""

import asyncio
import os
import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AgentStopped,
    AIAgentStrategy,
    ConfigError,
    Interceptor,
    RunPaused,
    SessionBusy,
    ToolContext,
    tool,
)
from koog.errors import ProviderUnavailable, RunCancelled
from koog.journal import _bell, _inbox
from koog_supervisor import Supervisor
from support.reaching import Gate, agent_with, said, until


@pytest.fixture
async def busy(indexed_store):
    """An agent whose session `s` is inside a tool."""
    gate = Gate()
    agent = agent_with(gate.tool, store=indexed_store)
    first = asyncio.create_task(agent.run("do slow", session="s"))
    await gate.entered.wait()
    yield agent, gate, first
    first.cancel()
    await asyncio.gather(first, return_exceptions=True)


async def in_line(agent, text, **options):
    """Start a run, and return its task once the inbox has it."""
    task = asyncio.create_task(agent.run(text, session="s", **{"when_busy": "queue", **options}))

    async def is_posted():
        return text in [item.value for item in await agent.sessions.inbox("s")]

    await until(is_posted)
    return task


async def test_queued_runs_keep_their_order_and_get_their_own_answers(busy):
    agent, gate, first = busy
    with pytest.raises(SessionBusy):
        await agent.run("no", session="s")
    one = await in_line(agent, "one")
    await agent.sessions.send("s", "two")  # no supervisor is there to run it
    three = await in_line(agent, "three")
    gate.open.set()
    assert await asyncio.gather(first, one, three) == ["Result: done", "Heard: one", "Heard: three"]
    assert (await said(agent))[2::2] == ["one", "two", "three"]
    assert await agent.sessions.inbox("s") == []


async def test_a_supervisor_leaves_a_queued_run_to_its_caller(indexed_store):
    gate = Gate()

    async def whose(context: ToolContext) -> str:
        return context.deps

    agent = agent_with(gate.tool, whose, store=indexed_store)
    async with Supervisor(agent, deps=lambda metadata: "supervisor's"):
        await agent.sessions.send("s", "do slow")
        await gate.entered.wait()
        queued = await in_line(agent, "do whose", deps="mine")
        gate.open.set()
        assert await queued == "Result: mine"


async def test_a_repeated_request_in_line_runs_once(busy):
    agent, gate, _ = busy
    twins = [await in_line(agent, "one", request_id="r") for _ in range(2)]
    gate.open.set()
    assert await asyncio.gather(*twins) == ["Heard: one"] * 2
    assert (await said(agent)).count("one") == 1
    assert await agent.sessions.inbox("s") == []


async def test_a_caller_who_gives_up_takes_the_message_back(busy):
    agent, gate, _ = busy
    gone = await in_line(agent, "one")
    withdrawn = await in_line(agent, "two", request_id="r")
    gone.cancel()
    await asyncio.wait([gone])
    assert await agent.sessions.withdraw("s", "r")
    assert await agent.sessions.inbox("s") == []
    gate.open.set()
    with pytest.raises(RunCancelled, match="withdrawn"):
        await withdrawn


@pytest.mark.parametrize("is_far", [False, True])
async def test_steering_lets_the_call_finish_and_starts_no_other(busy, monkeypatch, is_far):
    agent, gate, first = busy
    if is_far:  # as from another process
        monkeypatch.setattr(_bell, "ring", lambda *_, **__: None)
    steering = await in_line(agent, "rather this", when_busy="steer")
    index = agent.sessions.store.session_index()

    async def has_asked():
        return len(await index.inbox("s")) == 2

    await until(has_asked)
    await asyncio.sleep(0.06)
    gate.open.set()
    assert await steering == "Heard: rather this"
    with pytest.raises(AgentStopped):
        await first
    assert len(agent.requests) == 2
    assert agent.requests[-1].messages[-2].tool_results[0].output == "done"
    assert await index.inbox("s") == []


async def test_steering_stops_between_sequential_calls():
    gate, later = Gate(sequential=True), Gate("later", sequential=True)
    agent = agent_with(gate.tool, later.tool)
    first = asyncio.create_task(agent.run("do slow later", session="s"))
    await gate.entered.wait()
    steering = await in_line(agent, "no", when_busy="steer")
    await asyncio.sleep(0.02)
    gate.open.set()
    await asyncio.wait([first, steering])
    assert (type(first.exception()), gate.ends, later.starts) == (AgentStopped, 1, 0)


async def test_interrupting_cancels_the_call(busy):
    agent, gate, first = busy
    assert await agent.run("stop", session="s", when_busy="interrupt") == "Heard: stop"
    with pytest.raises(RunCancelled):
        await first
    assert gate.ends == 0
    assert agent.requests[-1].messages[-2].tool_results[0].outcome == "unknown"


async def test_a_run_is_cancelled_from_another_process(busy, monkeypatch):
    agent, _, first = busy
    monkeypatch.setattr(_bell, "ring", lambda *_, **__: None)
    await agent.sessions.send("s", "later")
    assert await agent.sessions.cancel("s")
    with pytest.raises(RunCancelled):
        await first
    assert (await agent.sessions.info("s")).status == "cancelled"
    assert not await agent.sessions.cancel("s")
    await Supervisor(agent).settle()
    assert (await said(agent))[-1] == "Heard: later"


async def test_cancelling_a_paused_run_denies_its_calls():
    gate = Gate(needs_approval=True)
    agent = agent_with(gate.tool)
    with pytest.raises(RunPaused):
        await agent.run("do slow", session="s", request_id="r")
    assert not await agent.sessions.cancel("s", request_id="another")
    assert await agent.sessions.cancel("s", request_id="r")
    info = await agent.sessions.info("s")
    assert (info.status, info.pending) == ("cancelled", ())
    assert "denied" in await agent.resume("s")
    assert gate.starts == 0


async def test_messages_wait_out_a_pause_at_no_cost(indexed_store):
    ask = tool(lambda: "asked", name="ask", needs_approval=True)
    agent = agent_with(ask, store=indexed_store)
    supervisor = Supervisor(agent)
    with pytest.raises(RunPaused) as paused:
        await agent.run("do ask", session="s")
    for when_busy in "queue", "steer", "interrupt":
        with pytest.raises(RunPaused):
            await agent.run("now", session="s", when_busy=when_busy)
    await agent.sessions.send("s", "later")
    await agent.sessions.signal("s", "unused")
    await supervisor.settle()
    assert await agent.sessions.agenda().due(limit=9) == []

    await agent.resume("s", decisions={paused.value.pending[0].id: True})
    await supervisor.settle()
    assert await said(agent) == ["do ask", "Result: asked", "later", "Heard: later"]


async def test_sent_messages_go_by_their_time_and_drop_repeats(clock, indexed_store):
    agent = agent_with(store=indexed_store)
    supervisor = Supervisor(agent)
    send = agent.sessions.send
    await send("s", "third", at=datetime.now(UTC) + timedelta(days=2))
    await send("s", "second", at=timedelta(days=1))
    for _ in range(2):
        await send("s", "first", request_id="r", metadata={"plan": "gold"})
        await send("s", "first again", request_id="r")
        await supervisor.settle()
    assert await said(agent) == ["first", "Heard: first"]
    assert (await agent.sessions.info("s")).metadata["plan"] == "gold"
    clock.advance(days=3)
    await supervisor.settle()
    assert (await said(agent))[::2] == ["first", "second", "third"]


async def test_interceptors_see_an_item_before_the_journal_does():
    class Screen(Interceptor):
        is_down = True

        async def run(self, request, proceed):
            if self.is_down:
                raise ProviderUnavailable("The moderator is down.")
            if "rude" in request.input.text:
                raise PermissionError(request.input.text)
            return await proceed(request.replace(input=request.input.user("my card is ****")))

    screen = Screen()
    agent = agent_with(interceptors=[screen])
    await agent.sessions.send("s", "rude words")
    await agent.sessions.send("s", "my card is 4242")
    await Supervisor(agent).settle()
    assert len(await agent.sessions.inbox("s")) == 2  # an outage is no verdict

    screen.is_down = False
    await Supervisor(agent).settle()
    assert await agent.sessions.inbox("s") == []
    stored = await agent.sessions.entries("s")
    assert (stored[0].type, stored[0].data["error"]) == ("refused", "PermissionError")
    assert not [e for e in stored if "is 4242" in e.dumps() or "rude" in e.dumps()]
    assert (await said(agent))[0] == "my card is ****"


async def test_the_inbox_follows_a_conversation_into_a_new_thread(clock, indexed_store):
    agent = agent_with(store=indexed_store)
    await agent.run("hello", session="s", request_id="r")
    await agent.sessions.send("s", "one", at=timedelta(days=1))
    async with agent.edit("s") as edit:
        thread = await edit.new_thread([])
    await agent.sessions.send("s", "two", at=timedelta(days=1))
    await agent.sessions.send("s", "hello", request_id="r")
    clock.advance(days=2)
    await Supervisor(agent).settle()
    assert [m.text for m in (await agent.session(thread)).messages][::2] == ["one", "two"]


async def test_an_inbox_has_limits(monkeypatch):
    monkeypatch.setattr(_inbox, "MAX_ITEMS", 3)
    monkeypatch.setattr(_inbox, "MAX_BYTES", 2000)
    agent = agent_with()
    with pytest.raises(ConfigError, match="32 MB"):
        await agent.sessions.send("s", "x" * 2000)
    for _ in range(3):
        await agent.sessions.send("s", "hi")
    with pytest.raises(SessionBusy, match="full"):
        await agent.sessions.signal("s", "paid")
    assert len(await agent.sessions.inbox("s")) == 3


async def test_pruning_spares_a_session_with_a_message_to_come(clock):
    agent = agent_with()
    for session in "ab":
        await agent.run("hello", session=session)
    await agent.sessions.send("a", "later", at=timedelta(days=99))
    await agent.sessions.signal("b", "never used")
    clock.advance(days=2)
    assert await agent.sessions.prune(older_than=timedelta(days=1)) == ["b"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("KOOG_SEEDS", "3"))))
async def test_a_crowd_loses_nothing_and_repeats_nothing(indexed_store, seed):
    """Senders, queued callers, steering, signals and background calls, under two supervisors."""
    chance = random.Random(seed)
    heard, built = [], []

    @tool(idempotent=True, background=True)
    async def listen(context: ToolContext) -> None:
        word = await context.wait_for("word")
        await context.step("hear", lambda: heard.append(word))

    async def slow() -> None:
        await asyncio.sleep(chance.uniform(0, 0.01))

    build = tool(lambda: built.append(1), name="build", background=True)
    agent = agent_with(listen, slow, build, store=indexed_store)
    await agent.run("do listen listen listen build", session="s")

    async def person(name):
        for number in range(4):
            text = f"{name} {number}"
            how = chance.choice(["send", "queue", "steer"])
            if how == "send":
                await agent.sessions.send("s", text)
                await agent.sessions.send("s", "do slow")
            else:
                with suppress(AgentStopped):
                    assert await agent.run(text, session="s", when_busy=how) == f"Heard: {text}"
        await agent.sessions.signal("s", "word", name)

    async def is_done():
        info = await agent.sessions.info("s")
        return not (info.background or info.alive or await agent.sessions.inbox("s"))

    async with Supervisor(agent, poll_seconds=0.02), Supervisor(agent, poll_seconds=0.02):
        await asyncio.gather(*map(person, "abc"))
        await until(is_done)
    texts = await said(agent)
    for name in "abc":
        assert [x for x in texts if x.startswith(f"{name} ")] == [f"{name} {n}" for n in range(4)]
    assert (sorted(heard), built) == (list("abc"), [1])


async def test_steering_stops_a_node_between_its_own_calls():
    gate = Gate()

    async def busy(session, value):
        for _ in range(3 if value == "work" else 0):
            await session.call_tool("slow")
        return "Done."

    strategy = AIAgentStrategy("busy").node("busy", busy).edge(START_NODE, "busy")
    agent = agent_with(gate.tool, strategy=strategy.edge("busy", FINISH_NODE))
    first = asyncio.create_task(agent.run("work", session="s"))
    await gate.entered.wait()
    steering = await in_line(agent, "no", when_busy="steer")
    await asyncio.sleep(0.02)
    gate.open.set()
    await asyncio.wait([first, steering])
    assert (type(first.exception()), gate.starts) == (AgentStopped, 1)
