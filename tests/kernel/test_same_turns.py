"""A resumed run takes the turns that it took before, or is told that it does not."""

import asyncio
import contextlib
import random

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Message,
    RunPaused,
    ToolContext,
    Usage,
    tool,
)
from koog.errors import (
    JournalMismatch,
    ProviderUnavailable,
    RateLimitError,
    StoreError,
    StructuredOutputError,
)
from koog.graph import request_structured
from koog.journal import MemoryStore
from koog_testing import MockClient, call, replay
from support.crashing import DyingStore

ship = tool(lambda: "shipped", name="ship", needs_approval=True)


def only(node):
    return AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)


async def pause(agent, **options):
    with pytest.raises(RunPaused) as caught:
        await agent.run("go", session="s", **options)
    return {each.id: True for each in caught.value.pending}


async def test_a_fallback_is_taken_again(make):
    charges, caught = [], []

    async def node(session, value):
        session.append(value)
        try:
            reply = await session.request_llm()
        except RateLimitError as error:
            caught.append((str(error), error.status, error.retry_after))
            reply = await session.request_llm(model="mock:spare")
        return await session.execute_tools(reply)

    order = [call("charge"), call("ship")]
    script = [RateLimitError("busy", status=429), *[Message("assistant", order)] * 2]
    charge = tool(lambda: charges.append(1) or "charged", name="charge")
    agent = make(script, tools=[charge, ship], strategy=only(node))
    assert await agent.resume("s", decisions=await pause(agent)) == "charged\nshipped"
    assert (len(charges), len(agent.requests)) == (1, 2)
    assert caught == [("busy", 429, None)] * 2
    [turn] = await replay(agent, await agent.sessions.export("s"))
    assert turn.text == "charged\nshipped"


class Declined(Exception):
    def __init__(self, card, reason):
        super().__init__(f"{card}: {reason}")


@pytest.mark.parametrize("wrap", [lambda e: e, lambda e: ExceptionGroup("all", [e])])
async def test_a_steps_error_comes_back_without_its_text(make, wrap):
    tries = []

    def pay():
        tries.append(1)
        raise wrap(Declined("4111-1111", "no funds"))

    async def node(session, value):
        try:
            await session.step("pay", pay)
        except* Declined:
            await session.call_tool("ship")
        return "done"

    agent = make(tools=[ship], strategy=only(node))
    assert await agent.resume("s", decisions=await pause(agent)) == "done"
    assert tries == [1] and "4111" not in await agent.sessions.export("s")


async def test_a_timeout_is_met_again(make):
    starts = []

    async def slow() -> str:
        starts.append(1)
        await asyncio.Event().wait()

    async def node(session, value):
        try:
            async with asyncio.timeout(None) as deadline:
                waiting = asyncio.create_task(session.call_tool("slow"))
                while not starts:
                    await asyncio.sleep(0)
                deadline.reschedule(asyncio.get_running_loop().time() + 0.01)
                return await waiting
        except TimeoutError:
            return await session.call_tool("ship")

    agent = make(tools=[slow, ship], strategy=only(node))
    assert await agent.resume("s", decisions=await pause(agent)) == "shipped"
    assert starts == [1]


async def gives_up(session, value):
    for _ in range(2):
        with contextlib.suppress(ProviderUnavailable):
            return await session.request_aside("hi")
    raise RuntimeError("gave up")


async def cleans_up(session, value):
    first = asyncio.create_task(session.request_aside("hi"))
    await asyncio.wait([first])
    await session.step("clean", lambda: None)
    return await first


async def backs_off(session, value):
    for _ in range(2):
        try:
            return await session.request_aside("hi")
        except ProviderUnavailable:
            await session.step("wait", lambda: None)
    raise RuntimeError("gave up")


@pytest.mark.parametrize(("node", "failures"), [(gives_up, 2), (cleans_up, 1), (backs_off, 2)])
async def test_an_error_that_ended_the_run_gets_another_try(make, node, failures):
    agent = make([*[ProviderUnavailable("down")] * failures, "up"], strategy=only(node))
    with pytest.raises((ProviderUnavailable, RuntimeError)):
        await agent.run("go", session="s")
    assert await agent.resume("s") == "up"


async def test_a_later_bug_does_not_undo_a_fallback(make):
    bugs = [KeyError("bug")]

    async def node(session, value):
        try:
            reply = await session.request_aside("hi")
        except ProviderUnavailable:
            reply = await session.request_aside("hi", model="mock:spare")
        if bugs:
            raise bugs.pop()
        return reply

    agent = make([ProviderUnavailable("down"), "spare", "first"], strategy=only(node))
    with pytest.raises(KeyError):
        await agent.run("go", session="s")
    assert await agent.resume("s") == "spare"


async def test_cleaning_up_after_a_cancel_is_not_going_on(make):
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    async def node(session, value):
        try:
            return await session.request_aside("hi")
        finally:
            await session.step("release", lambda: None)

    agent = make([hang, "up"], strategy=only(node))
    run = agent.start("go", session="s")
    await asked.wait()
    await run.cancel()
    assert await agent.resume("s") == "up"


async def test_a_node_reads_what_it_read_before(make):
    readings = []

    async def node(session, value):
        async def work():
            session.set("ticket", 42)
            session.storage.remove("draft")
            session.set_metadata({"opened": True})

        def read():
            metadata = [session.metadata.get(key) for key in ("tenant", "turns", "opened")]
            readings.append((*metadata, session.usage.total_tokens, session.storage.snapshot()))

        session.set("draft", 1)
        read()
        session.set_metadata({"turns": session.metadata.get("turns", 0) + 1})
        await session.request_aside("hi")
        read()
        await session.step("work", work)
        read()
        return await session.call_tool("ship")

    reply = Message("assistant", ["hi"], usage=Usage(7, 1))
    agent = make([reply], tools=[ship], strategy=only(node))
    await agent.resume("s", decisions=await pause(agent, metadata={"tenant": "acme"}))
    expected = [
        ("acme", None, None, 0, {"draft": 1}),
        ("acme", 1, None, 8, {"draft": 1}),
        ("acme", 1, True, 8, {"ticket": 42}),
    ]
    assert readings == expected * 2
    assert (await agent.session("s")).metadata["turns"] == 1


async def test_a_resume_gives_a_node_its_fixes_afresh(make):
    strategy = AIAgentStrategy("g").node("n", "llm_structured", output=int, max_fixes=1)
    strategy.edge(START_NODE, "n").edge("n", FINISH_NODE)
    agent = make(["a", "b", "c", "7"], strategy=strategy)
    for input in "go", None:
        with pytest.raises(StructuredOutputError):
            await agent.run_turn(input, session="s")
    assert len(agent.requests) == 3
    assert await agent.resume("s") == "7"


async def test_a_node_that_went_on_without_a_typed_answer_does_so_again(make):
    async def node(session, value):
        with contextlib.suppress(StructuredOutputError):
            return await request_structured(session, int, "hi", max_fixes=0)
        return await session.call_tool("ship")

    agent = make(["a", "7"], tools=[ship], strategy=only(node))
    assert await agent.resume("s", decisions=await pause(agent)) == "shipped"


async def test_a_repeated_decision_does_not_resume_a_later_run(make):
    agent = make([call("ship"), "Shipped.", ProviderUnavailable("down"), "No."], tools=[ship])
    await agent.resume("s", decisions=(decisions := await pause(agent)))
    with pytest.raises(ProviderUnavailable):
        await agent.run("more", session="s")
    assert await agent.resume("s", decisions=decisions) == "Shipped."
    assert (await agent.session("s")).status == "failed"


CHANGES = {
    "other arguments": lambda session: session.call_tool("charge", {"order": 2}),
    "another tool": lambda session: session.call_tool("ship"),
    "a step": lambda session: session.step("charge", lambda: 1),
    "a request": lambda session: session.request_aside("hi"),
}


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("change", CHANGES)
async def test_a_nodes_own_calls_are_held_to_the_journal(make, change, swap):
    store, charges = MemoryStore(), []

    async def charge(order: int) -> None:
        charges.append(order)

    def agent(first):
        async def node(session, value):
            await first(session)
            return await session.call_tool("ship")

        return make(["hi"], tools=[charge, ship], strategy=only(node), store=store)

    versions = [lambda session: session.call_tool("charge", {"order": 1}), CHANGES[change]]
    old, new = versions[::-1] if swap else versions
    decisions, before = await pause(agent(old)), list(charges)
    with pytest.raises(JournalMismatch):
        await agent(new).resume("s", decisions=decisions)
    assert charges == before


@pytest.mark.parametrize("seed", range(4))
async def test_siblings_that_share_a_transcript_rebuild_it_in_the_stored_order(seed):
    chance = random.Random(seed)

    async def model(request):
        seen.append(request.messages)
        if len(request.messages) == 1:
            return [call("note", who=who) for who in "ab"]
        return "ok"

    @tool(idempotent=True)
    async def note(who: str, context: ToolContext) -> str:
        for _ in range(2):
            for _ in range(chance.randrange(6)):
                await asyncio.sleep(0)
            await helper.delegate(context, who, handoff=True)
        return who

    helper = AIAgent(MockClient(lambda request: "noted"), model="mock:m")
    for write in range(1, 14):
        store, seen = DyingStore(write), []
        agent = AIAgent(MockClient(model), model="mock:m", tools=[note], store=store)
        with contextlib.suppress(StoreError):
            await agent.run("go", session="s", request_id="r")
        store.revive()
        await agent.run("go", session="s", request_id="r")
        assert seen[-1] == (await agent.session("s")).messages[:-1]
