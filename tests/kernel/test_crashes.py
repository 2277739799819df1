"""Fail the store at every single write of a run that uses everything, and resume it each time."""

import asyncio
import dataclasses
import random
from collections import Counter

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Interceptor,
    Message,
    NodeKind,
    RunPaused,
    ToolContext,
    Usage,
    single_run_strategy,
    tool,
)
from koog.errors import StoreError
from koog_testing import MockClient, call
from support.crashing import DyingStore, assert_paired


@dataclasses.dataclass
class Ticket:
    number: int


class World:
    def __init__(self, store, seed):
        self.store, self.random = store, random.Random(seed)
        self.starts, self.requests_again = Counter(), []

    async def dawdle(self):
        for _ in range(self.random.randrange(4)):
            await asyncio.sleep(0)

    async def model(self, request):
        assert_paired(request.messages)
        await self.dawdle()
        last, parts = request.messages[-1], None
        if last.tool_results:
            parts = [",".join(r.output for m in request.messages for r in m.tool_results)]
        elif last.text == "order":
            parts = ["On it.", call("act", what="charge"), call("look"), call("helper")]
        elif last.text.startswith("task"):
            parts = [call("risky", what=f"{last.text} {name}") for name in "xy"]
        return Message("assistant", parts or [f"<{last.text}>"], usage=Usage(1, 1))

    def agent(self):
        world = self

        async def act(what: str) -> str:
            self.starts[what] += 1
            await self.dawdle()
            return what

        class Watch(Interceptor):
            async def run(self, request, proceed):
                await request.context.request_aside("before")
                result = await proceed(request)
                await request.context.request_aside("after")
                return result

            async def model_call(self, request, proceed):
                context = request.context
                stored = [e.path for e in await world.store.read("s") if e.type == "model"]
                world.requests_again += [p for p in stored if p == context.path.rpartition("/")[0]]
                if len(context.messages) == 5:
                    summary = await context.request_aside("summarise")
                    context.replace_messages([Message.user(summary.text), *context.messages[1:]])
                    request = request.replace(prompt=context.prompt())
                return await proceed(request)

        risky = tool(act, name="risky", needs_approval=True)
        child = AIAgent(MockClient(self.model), model="mock:m", tools=[risky])

        @tool(idempotent=True)
        async def helper(context: ToolContext) -> str:
            return await child.delegate(context, "task 1")

        async def ticket(session, reply):
            session.set("first", reply.text)

            async def make() -> Ticket:
                await session.request_aside("inside a step")
                return Ticket(7)

            return await session.step("ticket", make)

        async def left(session, ticket):
            return (await session.call_tool("act", {"what": f"ticket {ticket.number}"})).output

        strategy = (
            AIAgentStrategy("everything")
            .subgraph("main", single_run_strategy())
            .node("ticket", ticket)
            .node("left", left)
            .node("right", lambda session, _: child.delegate(session, "task 2", handoff=True))
            .parallel("both", ["left", "right"])
            .node("join", lambda session, values: " ".join([session.get("first"), *values]))
            .node("last", NodeKind.LLM_REQUEST)
        )
        path = [START_NODE, "main", "ticket", "both", "join", "last", FINISH_NODE]
        for edge in zip(path, path[1:], strict=False):  # noqa: RUF007
            strategy.edge(*edge)
        tools = [act, helper, tool(lambda: "seen", name="look", idempotent=True)]
        settings = {"tools": tools, "strategy": strategy, "interceptors": [Watch()]}
        return AIAgent(MockClient(self.model), model="mock:m", store=self.store, **settings)

    async def finish(self):
        decisions = None
        for _ in range(10):
            try:
                input = None if decisions else "order"
                options = {"session": "s", "request_id": "r", "decisions": decisions}
                return await self.agent().run_turn(input, **options)
            except StoreError:
                self.store.revive()
            except RunPaused as paused:
                decisions = {c.id: c.arguments["what"].endswith("x") for c in paused.pending}
        raise AssertionError("the run never finished")

    async def check(self, turn, expected):
        assert max(self.starts.values()) == 1 and not self.requests_again
        assert not [what for what in self.starts if what.endswith("y")]
        if all(result.outcome != "unknown" for result in turn.tool_results):
            assert turn.text == expected.text and len(self.starts) == 4
        session = await self.agent().session("s")
        assert_paired(session.messages)
        assert session.status == "completed" and session.messages[-1] == turn.message
        assert len(session.messages) == 8 and session.messages[0].text == "<summarise>"
        assert session.usage == Usage(11, 11)


@pytest.fixture
async def expected():
    turn = await (world := World(DyingStore(), 0)).finish()
    await world.check(turn, turn)
    assert "task 1 x,The user denied" in turn.text and "ticket 7" in turn.text
    return turn


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("seed", range(3))
async def test_failing_at_every_write(expected, seed, lands):
    for write in range(1, 100):
        world = World(store := DyingStore(write, lands=lands), seed)
        await world.check(await world.finish(), expected)
        if store.dies_at is not None:
            break
    assert 20 < write < 99


async def test_cancelling_at_every_turn_of_the_loop(expected):
    for turns in range(0, 2000, 2):
        world = World(DyingStore(), turns)
        task = asyncio.create_task(world.finish())
        for _ in range(turns):
            await asyncio.sleep(0)
        if not task.cancel():
            break
        await asyncio.gather(task, return_exceptions=True)
        await world.check(await world.finish(), expected)
    assert turns > 100


async def test_a_tool_whose_start_cannot_be_stored_does_not_run(make):
    ran, store = [], DyingStore()

    def die_next(request):
        store.dies_at = store.writes + 2
        return call("t")

    agent = make([die_next], tools=[tool(lambda: ran.append(1), name="t")], store=store)
    with pytest.raises(StoreError, match="disk is full"):
        await agent.run("go", session="s")
    assert not ran and (await store.read("s"))[-1].type == "model"
