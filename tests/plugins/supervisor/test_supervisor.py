import asyncio
import logging
import time
from datetime import timedelta

import pytest
from click.testing import CliRunner

from koog import AgentStopped, AIAgent, RunPaused, SessionBusy, ToolContext, default_host, tool
from koog.errors import RunCancelled, StoreError
from koog.journal import MemoryStore
from koog.run import StreamChunkReceived, ToolCallResult
from koog_supervisor import Draining, Supervisor, TooManyRuns
from koog_testing import MockClient
from release.third_party import DictStore
from support.reaching import Death, Gate, agent_with, said, until


async def status(agent, session="s"):
    return (await agent.sessions.info(session)).status


async def crash(agent, input=None, session="s", **options):
    with pytest.raises(Death):
        await agent.run_turn(input, session=session, **options)


def dying(times):
    """An idempotent tool whose process dies in each of its first calls."""
    calls = []

    async def die() -> str:
        calls.append(1)
        if len(calls) <= times:
            raise Death
        return "survived"

    return tool(die, idempotent=True)


async def test_it_wakes_a_run_at_its_time_without_waiting_for_a_poll():
    @tool(idempotent=True)
    async def nap(context: ToolContext) -> str:
        await context.sleep(0.05)
        return await context.wait_for("word")

    agent = agent_with(nap)
    async with Supervisor(agent, poll_seconds=600):
        await agent.sessions.send("s", "do nap")

        async def is_listening():
            return (
                await agent.sessions.inbox("s") == [] and (await agent.sessions.info("s")).signals
            )

        await until(is_listening)
        await agent.sessions.signal("s", "word", "hello")
        await until(lambda: len(agent.requests) == 2)
    assert (await said(agent))[-1] == "Result: hello"


async def test_it_takes_only_its_agents_sessions():
    ours = agent_with(name="ours")
    theirs = ours.replace(name="theirs")
    await theirs.run("hello", session="s")
    await ours.sessions.send("s", "again")
    await theirs.sessions.send("new", "hello")
    await Supervisor(ours).settle()
    assert len(ours.requests) == 1
    await Supervisor(theirs).settle()
    assert len(ours.requests) == 3


async def test_it_resumes_only_what_a_supervisor_last_had(indexed_store):
    agent = agent_with(dying(5), store=indexed_store)
    await crash(agent, "do die", "plain")
    await crash(agent, "do die", "supervised", supervisor="")
    await crash(agent, "do die", "named", supervisor="a2a")
    await crash(agent, "do die", "taken over", supervisor="")
    await crash(agent, None, "taken over")
    fork = await agent.fork("supervised")

    async def completed():
        return {info.id for info in (await agent.sessions.list(status="completed")).sessions}

    await Supervisor(agent, name="http").settle()
    assert await completed() == {"supervised"}
    await Supervisor(agent).settle()
    assert await completed() == {"supervised", "named"}
    assert await status(agent, fork) == "running"


async def test_a_crashed_run_comes_before_the_inbox():
    agent = agent_with(dying(1))
    await crash(agent, "do die", supervisor="")
    await agent.sessions.send("s", "next")
    await Supervisor(agent).settle()
    assert await said(agent) == ["do die", "Result: survived", "next", "Heard: next"]


async def test_one_that_was_never_opened_resumes_a_run_that_has_died_twice_when_asked():
    agent = agent_with(dying(2))
    await crash(agent, "do die", supervisor="")
    await crash(agent, supervisor="")
    run = await Supervisor(agent).start("s")
    await asyncio.wait_for(run.wait(), 10)
    assert await status(agent) == "completed"


async def test_a_run_that_keeps_dying_is_set_aside_and_named(caplog):
    agent = agent_with(dying(4))
    await crash(agent, "do die", supervisor="")
    for _ in range(3):
        await crash(agent, supervisor="")
    await Supervisor(agent).settle()
    assert await status(agent) == "set_aside"
    [line] = [r.getMessage() for r in caplog.records if r.levelno >= logging.ERROR]
    assert "set aside" in line and "'s'" in line
    assert await agent.resume("s") == "Result: survived"


async def test_it_caps_the_runs_at_once():
    gate = Gate()
    agent = agent_with(gate.tool)
    async with Supervisor(agent, max_runs=2) as supervisor:
        for number in range(7):
            await agent.sessions.send(str(number), "do slow")
        await until(lambda: gate.starts == 2)
        await asyncio.sleep(0.02)
        assert gate.starts == 2
        with pytest.raises(TooManyRuns):
            await supervisor.start("s", "hello")
        gate.open.set()
        await until(lambda: gate.ends == 7)


@pytest.mark.parametrize("store", [MemoryStore, DictStore])
@pytest.mark.parametrize("is_in_time", [True, False])
async def test_a_drained_run_goes_on_under_the_next(store, is_in_time):
    gate = Gate()
    agent = agent_with(gate.tool, store=store())
    ended = []

    async def on_end(run):
        ended.append(run.outcome.text)

    async with Supervisor(agent, drain_seconds=9 * is_in_time, on_end=on_end) as supervisor:
        run = await supervisor.start("s", "do slow")
        await gate.entered.wait()
        if is_in_time:
            asyncio.get_running_loop().call_later(0.01, gate.open.set)
    assert (run.is_interrupted, ended) == (True, [])
    with pytest.raises(Draining):
        await supervisor.start("other", "hello")

    await Supervisor(agent, on_end=on_end).settle()
    assert gate.starts == 1
    assert len(ended) == 1 and ("done" if is_in_time else "unknown") in ended[0]
    assert [info.id for info in (await agent.sessions.store.list()).sessions] == ["s"]


@pytest.mark.parametrize("store", [MemoryStore, DictStore])
async def test_a_cancelled_run_stays_cancelled(store):
    gate = Gate()
    agent = agent_with(gate.tool, store=store())
    async with Supervisor(agent) as supervisor:
        run = await supervisor.start("s", "do slow", request_id="r")
        assert await supervisor.start("s", "do slow", request_id="r") is run
        with pytest.raises(SessionBusy):
            await supervisor.start("s", "hello")
        await gate.entered.wait()
        assert await supervisor.cancel("s")
        assert isinstance(await run.wait(), RunCancelled)
        await supervisor.settle()
    assert await status(agent) == "cancelled"


async def test_a_steered_run_is_not_resumed():
    gate = Gate()
    agent = agent_with(gate.tool)
    async with Supervisor(agent) as supervisor:
        first = await supervisor.start("s", "do slow")
        await gate.entered.wait()
        asyncio.get_running_loop().call_later(0.05, gate.open.set)
        second = await supervisor.start("s", "no", when_busy="steer")
        assert (await second.wait()).text == "Heard: no"
        await supervisor.settle()
    assert (type(first.outcome), first.is_interrupted) == (AgentStopped, False)
    assert len(agent.requests) == 2


async def test_on_end_is_awaited_after_a_restart_if_it_failed():
    agent = agent_with()
    ended = []

    async def on_end(run):
        ended.append(run.outcome.text)
        if len(ended) == 1:
            raise ConnectionError

    await (await Supervisor(agent, on_end=on_end).start("s", "hello")).wait()
    for _ in range(2):
        await Supervisor(agent, on_end=on_end).settle()
    assert (ended, len(agent.requests)) == (["Heard: hello"] * 2, 1)


@pytest.mark.parametrize("ending", ["completed", "cancelled", "paused"])
async def test_another_supervisor_follows_and_cancels_a_run(indexed_store, ending):
    gate = Gate(sequential=True)
    ask = tool(lambda: "", name="ask", needs_approval=True)
    agent = agent_with(gate.tool, ask, store=indexed_store)
    await agent.run("earlier", session="s")
    async with Supervisor(agent) as one, Supervisor(agent) as other:
        await one.start("s", "do slow ask" if ending == "paused" else "do slow", request_id="r")
        await gate.entered.wait()
        followed = await other.start("s", "do slow", request_id="r")
        if ending == "cancelled":
            await followed.cancel()
        gate.open.set()
        events = [event async for batch in followed.batches() for event in batch]
    if ending == "completed":
        texts = [event.chunk.token for event in events if type(event) is StreamChunkReceived]
        assert texts == [followed.outcome.text] == ["Result: done"]
        assert [event.call.tool for event in events if type(event) is ToolCallResult] == ["slow"]
    else:
        assert type(followed.outcome) is {"cancelled": RunCancelled, "paused": RunPaused}[ending]
    assert await other.join("s") is None


async def test_an_outage_interrupts_and_shows_in_its_health(monkeypatch):
    gate = Gate()
    agent = agent_with(gate.tool)
    index = agent.sessions.store.session_index()

    async def away(*_, **__):
        raise StoreError("The database is away.")

    async with Supervisor(agent, poll_seconds=0.01) as supervisor:
        run = await supervisor.start("s", "do slow")
        await gate.entered.wait()
        with monkeypatch.context() as patch:
            patch.setattr(index, "search", away)
            patch.setattr("koog.journal._memory._MemoryClaim.append", away)
            gate.open.set()
            await run.wait()
            await until(lambda: not supervisor.is_healthy)
        assert run.is_interrupted
        await until(lambda: supervisor.is_healthy)
        await (await supervisor.join("s")).wait()
    assert (await status(agent), gate.starts) == ("completed", 1)


async def test_a_session_that_cannot_be_woken_holds_up_no_other():
    tries = []

    def deps(metadata, session):
        tries.append(session)
        return metadata["tenant"]

    agent = agent_with()
    await agent.sessions.send("bad", "hello")
    await agent.sessions.send("good", "hello", metadata={"tenant": "acme"})
    await Supervisor(agent, deps=deps, max_runs=1).settle()
    assert tries == ["bad", "good"]
    assert await status(agent, "good") == "completed"
    assert len(await agent.sessions.inbox("bad")) == 1


async def test_the_agenda_of_one_conversation():
    agent = agent_with(tool(lambda: "", name="build", background=True))
    await agent.run("do build", session="s")
    await agent.sessions.send("s", "later", at=timedelta(days=1))
    own, call = await agent.sessions.agenda().of("s")
    assert (own.session, call.conversation) == ("s", "s")
    assert call.time < time.time() < own.time


def test_the_command_does_what_is_due(tmp_path, monkeypatch):
    from koog_supervisor._command import supervise

    monkeypatch.syspath_prepend(tmp_path)
    source = "from support.reaching import agent_with\nagent = agent_with()\n"
    (tmp_path / "supervised_agent.py").write_text(source)
    store = f"sqlite:///{tmp_path}/s.db"
    agent = agent_with(store=store)
    asyncio.run(agent.sessions.send("s", "hello"))
    command = supervise(default_host())
    arguments = ["--agent", "supervised_agent:agent", "--once"]
    assert "--store" in str(CliRunner().invoke(command, arguments).exception)
    assert CliRunner().invoke(command, [*arguments, "--store", store]).exit_code == 0
    assert asyncio.run(said(agent)) == ["hello", "Heard: hello"]


@pytest.mark.parametrize("store", [MemoryStore, DictStore])
async def test_a_run_that_names_no_supervisor_is_left_to_its_caller(store):
    async def hang() -> str:
        await asyncio.sleep(60)

    agent = agent_with(hang, store=store())
    async with Supervisor(agent, drain_seconds=0) as supervisor:
        await supervisor.start("s", "do hang", supervisor=None)
        await until(lambda: agent.requests)
    await Supervisor(agent).settle()
    assert len(agent.requests) == 1


@pytest.mark.parametrize(("deaths", "ending"), [(9, "completed"), (10, "set_aside")])
async def test_a_run_that_dies_waiting_for_a_model_gets_more_tries(deaths, ending):
    agent = AIAgent(MockClient([*[Death()] * deaths, "Hello."]), model="mock:m")
    for input in ["hello", *[None] * (deaths - 1)]:
        await crash(agent, input, supervisor="")
    await Supervisor(agent).settle()
    assert await status(agent) == ending
