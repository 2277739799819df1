"""A live run and a reader of its journal see the same session, after every entry."""

import ast
import asyncio
import copy
import random
import sys
from pathlib import Path

import pytest

import koog
from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Answer,
    Deny,
    Interceptor,
    Limits,
    Message,
    RunHandle,
    ToolCall,
    ToolContext,
    Usage,
    errors,
    single_run_strategy,
    tool,
)
from koog.journal import MemoryStore
from koog.journal._codec import KINDS
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._path import ROOT
from koog.journal._state import State
from koog.journal._typed import decode
from koog.run._scope import Scope
from koog_testing import MockClient
from support.crashing import assert_paired


def picture(state):
    """Everything in a state, as values that later entries cannot change."""
    parts = {name: copy.copy(value) for name, value in vars(state).items()}
    parts["runs"] = {
        id: [copy.copy(getattr(run, name)) for name in run.__slots__ if name != "__weakref__"]
        for id, run in state.runs.items()
    }
    parts["spending"] = [list(each) for each in vars(state.spending).values()]
    parts["current"] = state.current and state.current.id
    parts["transcript"] = list(state.transcript.messages), state.transcript.state("", "", None)
    return parts


class World:
    """An agent made of random parts, and a user who does random things to it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.store = MemoryStore()
        self.client = MockClient(self.reply)
        self.calls = 0
        helper = AIAgent(self.client, model="mock:m", tools=self.tools())

        @tool(idempotent=True)
        async def delegate(context: ToolContext):
            return await helper.delegate(context, "help")

        self.agent = AIAgent(
            self.client,
            model="mock:m",
            tools=[*self.tools(), delegate, tool(lambda: 1, name="later", background=True)],
            strategy=self.strategy(depth=0),
            interceptors=[Auditor()] * self.random.randrange(2),
            store=self.store,
            max_iterations=12,
        )

    def tools(self):
        async def look():
            await asyncio.sleep(0)
            return "seen"

        async def fail():
            raise ValueError("no")

        async def listen(context: ToolContext):
            return await context.wait_for("word")

        pay = tool(look, name="pay", needs_approval=True, sequential=True)
        return [look, fail, pay, tool(listen, idempotent=True)]

    def reply(self, request):
        assert_paired(request.messages)
        roll = self.random.random()
        if roll < 0.08:
            raise errors.RequestRejected("refused", status=400)
        if roll < 0.16:
            raise errors.ProviderUnavailable("down")
        names = [each.name for each in request.tools]
        parts = ["Done."]
        if roll < 0.55 and names:
            ids = [f"c{self.random.randrange(40)}" for _ in range(self.random.randint(1, 3))]
            parts = [ToolCall(id, self.random.choice(names), {}) for id in ids]
        return Message("assistant", parts, usage=Usage(3, 1))

    def strategy(self, depth):
        names = [f"{self.random.choice(['n', 'call:', 'branch:'])}{n}" for n in range(3)]
        strategy = AIAgentStrategy("random")
        for name in names:
            strategy.node(name, self.node(depth))
        for source, target in zip([START_NODE, *names], [*names, FINISH_NODE], strict=True):
            strategy.edge(source, target)
        return strategy

    def node(self, depth):
        inner = self.strategy(depth + 1) if depth == 0 else single_run_strategy()

        async def loop(session):
            await session.run_strategy(single_run_strategy(), "go")

        async def forgiving(session):
            try:
                await session.request_aside("risky")
            except errors.ProviderError:
                await session.step("fallback", lambda: 1)

        async def remember(session):
            session.set("n", await session.step("count", lambda: len(session.storage)))
            session.set_metadata({"at": session.path})
            session.record("test:note", {"at": session.path})

        async def compact(session):
            session.replace_messages([Message.user("summary"), *session.messages[-1:]])

        async def branch(session):
            await session.fan_out(lambda own, _: loop(own), range(2))

        async def pay(session):
            await session.call_tool("pay")

        async def nest(session):
            await session.run_strategy(inner, "go")

        moves = self.random.sample([loop, loop, forgiving, remember, compact, branch, pay, nest], 2)
        result = self.random.choice(["text", 1.5j])  # the second cannot be stored

        async def node(session, value):
            for move in moves:
                await move(session)
            return (
                "text" if session.path.parent == ROOT and session.path.node[-1] == "2" else result
            )

        return node

    async def act(self):
        known = await self.store.read("s") and await self.agent.session("s")
        roll = self.random.random()
        stop = RunHandle()
        if known and roll < 0.1 and known.status != "paused" and not known.pending:
            async with self.agent.edit("s") as edit:
                edit.append("a note")
            return
        if known and known.status == "paused":
            await self.agent.sessions.signal("s", "word")
        if known and known.status not in ("completed", "idle") and roll < 0.85:
            choices = [True, True, Deny("no"), Answer(3)]
            decisions = {call.id: self.random.choice(choices) for call in known.pending}
            turn = self.agent.run_turn(session="s", decisions=decisions, stop=stop)
        else:
            turn = self.agent.run_turn("hi", session="s", discard_pending=True, stop=stop)
        task = asyncio.create_task(turn)
        if self.random.random() < 0.4:
            for _ in range(self.random.randrange(60)):
                await asyncio.sleep(0)
            self.random.choice([task.cancel, stop.stop])()
        [outcome] = await asyncio.gather(task, return_exceptions=True)
        expected = (errors.RunInterrupted, errors.ProviderError, asyncio.CancelledError)
        if isinstance(outcome, BaseException) and not isinstance(outcome, expected):
            raise outcome


class Auditor(Interceptor):
    async def run(self, request, proceed):
        await request.context.step("before", lambda: 1)
        return await proceed(request)

    async def tool_call(self, request, proceed):
        await request.context.step("audit", lambda: 2)
        return await proceed(request)


async def test_the_live_state_is_the_stored_state_after_every_entry(monkeypatch):
    live = {}
    record, record_in_scope = Journal.record, Scope.record

    def watched(journal, *arguments):
        entry = record(journal, *arguments)
        if journal.session == "s":
            live[entry.seq] = picture(journal.state)
        return entry

    def watched_in_scope(scope, path, change):
        record_in_scope(scope, path, change)
        is_caught_up = not any(scope.run.replay._edits.values())
        if is_caught_up and not scope.transcript.thread and not scope.run.journal.writer.is_holding:
            assert scope.transcript.messages == scope.run.state.transcript.messages

    monkeypatch.setattr(Journal, "record", watched)
    monkeypatch.setattr(Scope, "record", watched_in_scope)
    met = set()
    for seed in range(40):
        world = World(seed)
        stored = State("s")
        for _ in range(8):
            await world.act()
            for entry in await world.store.read("s", stored.seq):
                stored.apply(decode("s", entry))
                assert picture(stored) == live[entry.seq], f"seed {seed}, entry {entry.seq}"
                met.add(entry.type)
    assert met >= set(KINDS) - {
        *("redirect", "model.discarded", "retract", "model.cut", "rewind", "request", "kept"),
        *("background.sent", "refused", "signal.passed", "undo.start", "undo.result"),
    }  # test_snapshots.py has the first row, and the second changes next to nothing


def test_only_the_journal_reads_an_entrys_data():
    kernel = Path(koog.__file__).parent
    readers = {
        file.relative_to(kernel).parts[0]
        for file in kernel.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Attribute)
        and node.attr == "data"
        and "entry" in ast.unparse(node.value)
    }
    assert readers == {"journal"}


def test_every_type_of_entry_is_applied_and_documented():
    from koog.journal._state import _APPLIERS

    page = (Path(__file__).parents[2] / "docs/journal-format.md").read_text()
    for name, kind in KINDS.items():
        assert kind in _APPLIERS
        assert f"| `{name}` |" in page


@tool(needs_approval=True)
def pay():
    return "paid"


def line(**nodes):
    strategy = AIAgentStrategy("line")
    for name, node in nodes.items():
        strategy.node(name, node)
    for source, target in zip([START_NODE, *nodes], [*nodes, FINISH_NODE], strict=True):
        strategy.edge(source, target)
    return strategy


async def pause_and_resume(agent, resumer=None):
    with pytest.raises(errors.RunPaused) as paused:
        await agent.run("go", session="s")
    return await (resumer or agent).resume("s", decisions={paused.value.pending[0].id: True})


@pytest.mark.parametrize("prefix", ["call:", "branch:", "plain"])
async def test_a_nodes_name_does_not_change_what_is_replayed(make, prefix):
    tries = []

    async def flaky(session, value):
        try:
            await session.step("try", lambda: tries.append(1) or 1 / 0)
        except ZeroDivisionError:
            return "failed"

    async def paying(session, value):
        return (await session.call_tool("pay")).output

    inner = line(**{f"{prefix}x": flaky, f"{prefix}y": paying})
    outer = line(outer=lambda session, value: session.run_strategy(inner, value))
    assert await pause_and_resume(make(strategy=outer, tools=[pay])) == "paid"
    assert tries == [1]


async def test_two_calls_whose_ids_escape_alike_both_run(make):
    def echo(n: int):
        return n

    calls = [ToolCall("a/b", "echo", {"n": 1}), ToolCall("a%2Fb", "echo", {"n": 2})]
    agent = make([[*calls, ToolCall("p", "pay", {})], "ok"], tools=[echo, pay])
    await pause_and_resume(agent)
    results = [r.output for m in agent.requests[-1].messages for r in m.tool_results]
    assert results == ["1", "2", "paid"]


@pytest.mark.parametrize("method", ["run", "tool_call"])
async def test_a_renamed_interceptor_never_repeats_its_step_in_silence(make, method):
    charged = []

    async def charge(self, request, proceed):
        await request.context.step("charge", lambda: charged.append(1))
        return await proceed(request)

    def named(name, **more):
        return agent.replace(interceptors=[type(name, (Interceptor,), {method: charge, **more})()])

    agent = make([ToolCall("p", "pay", {}), "ok"], tools=[pay])
    with pytest.raises(errors.JournalMismatch, match="journal_name = 'Old'"):
        await pause_and_resume(named("Old"), named("New"))
    assert await named("New", journal_name="Old").resume("s", decisions={"p": True}) == "ok"
    assert charged == [1]


async def test_an_interceptor_may_be_added_or_removed_before_a_resume(make):
    agent = make([ToolCall("p", "pay", {}), "ok"] * 2, tools=[pay])
    audited = agent.replace(interceptors=[Auditor()])
    assert await pause_and_resume(agent, audited) == "ok"
    assert await pause_and_resume(audited, agent) == "ok"


async def test_a_node_sees_the_same_metadata_live_and_on_resume(make):
    seen = []

    async def node(session, value):
        seen.append(dict(session.metadata))
        session.metadata["scribble"] = True
        session.set_metadata({"paying": True})
        session.record("acme:note", {"n": 1})
        return (await session.call_tool("pay")).output

    agent = make(strategy=line(node=node), tools=[pay])
    await pause_and_resume(agent)
    assert seen == [{"title": "go"}] * 2
    assert [entry.data for entry in await agent.sessions.records("s", "acme:note")] == [{"n": 1}]


async def test_a_plugin_records_and_reads_its_own_entries(make):
    agent = make(["hi", "again"])
    await agent.run("go", session="s")
    first = await agent.sessions.record("s", "acme:rating", {"stars": 5})
    async with agent.sessions.hold("s") as held:
        with pytest.raises(errors.SessionBusy):
            await agent.run("go", session="s")
        second = await held.record("acme:rating", {"stars": 4})
    assert await agent.run("go", session="s") == "again"
    assert await agent.sessions.records("s", "acme:rating") == [first, second]
    assert await agent.sessions.records("s", "acme:rating", after=first.seq) == [second]
    with pytest.raises(errors.ConfigError, match="plugin:type"):
        await agent.sessions.record("s", "run.end", {})


async def test_a_resume_does_not_set_metadata_back(make):
    def mark(context: ToolContext):
        context.set_metadata({"stage": "paid"})

    async def node(session, value):
        session.set_metadata({"stage": "new", "flag": 1})
        session.set_metadata({"flag": True})
        await session.call_tool("mark")
        return (await session.call_tool("pay")).output

    agent = make(strategy=line(node=node), tools=[mark, pay])
    await pause_and_resume(agent)
    metadata = (await agent.session("s")).metadata
    assert metadata["stage"] == "paid"
    assert metadata["flag"] is True


async def test_downtime_is_not_counted_when_an_interceptor_records_on_resume(make):
    class Noting(Interceptor):
        async def run(self, request, proceed):
            if request.resumed:
                request.context.record("acme:resumed", {})
            return await proceed(request)

    script = [ToolCall("p", "pay", {})] * 2 + ["ok"]
    agent = make(script, tools=[pay], interceptors=[Noting()], limits=Limits(seconds=60))
    with pytest.raises(errors.RunPaused):
        await agent.run("go", session="first")
    crashed = (await agent.sessions.entries("first"))[:2]
    claim = await agent.sessions.store.claim("s")
    await claim.append([entry._replace(time=entry.time - 3600) for entry in crashed])
    await claim.release()
    with pytest.raises(errors.RunPaused):
        await agent.resume("s")
    assert (await Log.read(agent.sessions.store, "s")).state.current.seconds < 60


async def test_plain_tools_record_from_their_threads_at_once(make):
    def chatty(context: ToolContext):
        for number in range(500):
            context.record("acme:note", {"number": number})

    agent = make([[ToolCall(id, "chatty", {}) for id in "abcd"], "ok"], tools=[chatty])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        await agent.run("go", session="s")
    finally:
        sys.setswitchinterval(interval)
    assert len(await agent.sessions.records("s", "acme:note")) == 2000
