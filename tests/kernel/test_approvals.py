"""An approval is carried out once, as it was given, or it stays pending."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    Answer,
    Attachment,
    Deny,
    Interceptor,
    LLMParams,
    Message,
    RunPaused,
    ToolContext,
    ToolOutput,
    single_run_strategy,
    tool,
)
from koog.errors import JournalMismatch
from koog.journal import MemoryStore
from koog_testing import MockClient, call, replay

IMAGE = Attachment("image/png", b"png")


def asks_once(*calls):
    """A model that makes these calls, and answers once it has seen results."""
    return MockClient(lambda request: "Done." if request.messages[-1].tool_results else calls)


async def pending_after(work):
    with pytest.raises(RunPaused) as caught:
        await work
    return caught.value.pending


class Withholds(Interceptor):
    async def tool_call(self, request, proceed):
        is_refund = request.call.tool == "refund"
        return await proceed(request.replace(tool=None) if is_refund else request)


def shop(store, refunds, orders, depth, change=None, level=0):
    """An agent `depth` delegations above its refund tool, with one change to its code."""

    def refund(order: int) -> None:
        refunds.append(order)

    def retyped(order: str) -> None:
        refunds.append(order)

    def wants_more(order: int, reason: str) -> None:
        refunds.append(order)

    def offers_more(order: int, reason: str = "") -> None:
        refunds.append(order)

    versions = {"retype": retyped, "require": wants_more, "extend": offers_more}
    own = tool(versions.get(change, refund), name="refund", needs_approval=True)
    calls = [call("refund", order=order) for order in orders]
    for height in range(depth + 1):
        changed = change if height == min(level, depth) else None
        if changed == "rename":
            own = own.replace(name="renamed")
        if changed == "make unrepeatable":
            own = own.replace(idempotent=False)
        if changed == "gut" and height:
            own = tool(lambda: "nothing", name="ask", idempotent=True)
        tools = [] if changed == "remove" else [own]
        strategy = AIAgentStrategy("g").subgraph(
            "work", single_run_strategy(), tools=[] if changed == "narrow" else None
        )
        strategy.edge(START_NODE, "work").edge("work", FINISH_NODE)
        agent = AIAgent(
            asks_once(*calls),
            model="mock:m",
            tools=tools,
            strategy=strategy,
            store=store,
            interceptors=[Withholds()] if changed == "withhold" else [],
        )
        own = delegating_to(agent)
        calls = [call("ask")]
    return agent


def delegating_to(agent):
    @tool(idempotent=True)
    async def ask(context: ToolContext) -> str:
        return await agent.delegate(context, "go")

    return ask


CHANGES = ["rename", "remove", "retype", "require", "extend", "narrow", "withhold", "gut"]


@given(
    changes=st.lists(
        st.tuples(st.sampled_from([*CHANGES, "make unrepeatable"]), st.integers(0, 2)),
        min_size=1,
        max_size=2,
    ),
    depth=st.integers(0, 2),
    verdicts=st.lists(st.sampled_from([True, True, False, None]), min_size=1, max_size=3),
)
def test_a_changed_agent_runs_an_approved_call_once_or_leaves_it_pending(changes, depth, verdicts):
    async def story():
        store, refunds = MemoryStore(), []
        orders = range(len(verdicts))
        right = shop(store, refunds, orders, depth)
        asked = await pending_after(right.run("go", session="s"))
        order_of = {each.id: each.arguments["order"] for each in asked}
        first = {id: verdicts[order] for id, order in order_of.items()}
        decisions = {id: verdict for id, verdict in first.items() if verdict is not None}
        approved = {id for id, verdict in decisions.items() if verdict}
        for change, level in changes:
            error = None
            try:
                await shop(store, refunds, orders, depth, change, level).resume(
                    "s", decisions=decisions
                )
            except (JournalMismatch, RunPaused) as raised:
                error = raised
            session = await right.session("s")
            for id in approved:
                if order_of[id] not in refunds:
                    assert id in [each.id for each in session.pending]
                    assert session.status == "paused"
                    assert isinstance(error, JournalMismatch) and "'refund'" in str(error)
        undecided = {each.id: False for each in session.pending}
        await right.resume("s", decisions=undecided | decisions)
        assert sorted(refunds) == sorted(order_of[id] for id in approved)

    asyncio.run(story())


@pytest.mark.parametrize(
    ("change", "says"), [("rename", "no tool 'refund'"), ("require", "reason is required")]
)
async def test_the_error_names_the_cause_and_a_denial_still_gets_through(change, says):
    store, refunds = MemoryStore(), []
    [asked] = await pending_after(shop(store, refunds, [1], 0).run("go", session="s"))
    changed = shop(store, refunds, [1], 0, change)
    with pytest.raises(JournalMismatch, match=says):
        await changed.resume("s", decisions={asked.id: True})
    assert await changed.resume("s", decisions={asked.id: Deny("gone")}) == "Done."
    assert refunds == []


async def test_a_node_that_no_longer_makes_the_call_does_not_spend_its_approval(make):
    ship = tool(lambda: "shipped", name="ship", needs_approval=True)
    store = MemoryStore()

    def agent(node):
        graph = AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)
        return make(tools=[ship], strategy=graph, store=store)

    old = agent(lambda session, _: session.call_tool("ship"))
    [asked] = await pending_after(old.run("go", session="s"))
    with pytest.raises(JournalMismatch, match="'ship'"):
        await agent(lambda *_: "skipped").resume("s", decisions={asked.id: True})
    assert await old.resume("s", decisions={asked.id: True}) == "shipped"


class Hides(Interceptor):
    def __init__(self, how):
        self.how = how

    async def model_call(self, request, proceed):
        if self.how == "forbid":
            prompt = type(request.prompt)(request.prompt.messages, LLMParams(tool_choice="none"))
            return await proceed(request.replace(prompt=prompt))
        others = [tool(lambda: 1, name="other").descriptor] if self.how == "swap" else []
        return await proceed(request.replace(tools=others))


@pytest.mark.parametrize("how", ["empty", "swap", "forbid"])
@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("streamed", [False, True])
async def test_a_tool_that_an_interceptor_hid_does_not_run(how, depth, streamed):
    ran = []
    refund = tool(lambda: ran.append(1), name="refund")
    agent = AIAgent(
        asks_once(call("refund")), model="mock:m", tools=[refund], interceptors=[Hides(how)]
    )
    if depth:
        agent = AIAgent(asks_once(call("ask")), model="mock:m", tools=[delegating_to(agent)])
    turn = await (agent.start("go").wait() if streamed else agent.run_turn("go"))
    assert ran == []
    assert "not available" in turn.tool_results[-1].output


async def test_an_interceptor_may_hide_the_tools_and_make_the_calls_itself(make):
    class CallsFromText(Interceptor):
        async def model_call(self, request, proceed):
            reply = await proceed(request.replace(tools=[]))
            return Message.assistant(call("ping")) if reply.text == "CALL ping" else reply

    ping = tool(lambda: "pong", name="ping")
    agent = make(["CALL ping", "ok"], tools=[ping], interceptors=[CallsFromText()])
    assert (await agent.run_turn("go")).tool_results[0].output == "pong"


def logging_tool(name, log, **settings):
    async def work():
        log.append(f"{name} starts")
        for _ in range(20):
            await asyncio.sleep(0)
        log.append(f"{name} ends")

    return tool(work, name=name, **settings)


async def test_a_sequential_call_runs_alone_and_in_its_turn(make):
    log = []
    tools = [logging_tool(name, log, sequential=name == "w") for name in "abwcd"]
    await make([[call(name) for name in "abwcd"], "ok"], tools=tools).run("go")
    assert {*log[:2]} == {"a starts", "b starts"}
    assert log[4:6] == ["w starts", "w ends"]
    assert {*log[6:8]} == {"c starts", "d starts"}


async def test_a_pause_holds_the_later_calls_back_and_asks_about_them_all(make):
    log = []
    tools = [
        logging_tool("edit", log, sequential=True, needs_approval=True),
        logging_tool("read", log),
        logging_tool("shell", log, sequential=True, needs_approval=True),
    ]
    agent = make([[call(each.name) for each in tools], "ok"], tools=tools)
    edit, shell = await pending_after(agent.run("go", session="s"))
    await pending_after(agent.resume("s", decisions={shell.id: True}))
    assert log == []
    await agent.resume("s", decisions={edit.id: True})
    assert log[::2] == ["edit starts", "read starts", "shell starts"]


def test_wrapping_a_tool_keeps_it_sequential():
    class Desk:
        @tool(sequential=True)
        def write(self) -> None: ...

    assert tool(Desk().write).replace(name="other").sequential


async def test_an_answer_keeps_its_failure_and_its_attachments(make):
    look = tool(lambda: "", name="look", needs_approval=True)
    agent = make([call("look"), "ok"], tools=[look])
    [asked] = await pending_after(agent.run("go", session="s"))
    decisions = {asked.id: Answer(ToolOutput("no", [IMAGE], is_error=True))}
    for _ in range(2):  # a repeated decision changes nothing
        [result] = (await agent.run_turn(session="s", decisions=decisions)).tool_results
        assert (result.output, result.outcome, result.attachments) == ("no", "error", (IMAGE,))
    [turn] = await replay(agent, await agent.sessions.export("s"), tools="run")
    assert turn.tool_results == (result,)


async def test_a_delegate_can_give_its_whole_answer(make):
    child = make([Message.assistant("Here.", IMAGE)])

    @tool(idempotent=True)
    async def draw(context: ToolContext) -> list:
        return list((await child.delegate_turn(context, "draw")).message.attachments)

    turn = await make([call("draw"), "ok"], tools=[draw]).run_turn("go")
    assert turn.tool_results[0].attachments == (IMAGE,)


@pytest.mark.parametrize(("kept", "answer"), [(slice(0, 1), None), (slice(1, 2), "secret")])
async def test_an_answer_goes_with_its_message(make, kept, answer):
    agent = make(["secret"])
    await agent.run("go", session="s")
    async with agent.edit("s") as edit:
        edit.replace_messages(edit.messages[kept])
    session = await agent.session("s")
    assert (session.answer and session.answer.text) == answer
    assert session.status == "completed"
