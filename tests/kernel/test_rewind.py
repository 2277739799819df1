"""Regenerating a reply, editing an input, and seeing what a model was sent."""

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    Interceptor,
    LLMParams,
    Message,
    Prompt,
    RunPaused,
    ToolCall,
    ToolContext,
    Usage,
    errors,
    tool,
)
from koog_testing import call


@pytest.fixture
def keys():
    return []


@pytest.fixture
def tools(keys):
    def book(room: str, context: ToolContext):
        keys.append(context.idempotency_key)
        return "booked"

    return [
        book,
        tool(lambda: "seen", name="look", idempotent=True),
        tool(book, name="pay", needs_approval=True),
    ]


def texts(messages):
    return [message.text for message in messages]


async def test_a_reply_is_asked_for_again_and_no_tool_runs_again(make, tools, keys):
    paid = Message("assistant", ["First."], usage=Usage(5, 1))
    agent = make([call("book", room="a"), paid, "Second.", "Third."], tools=tools)
    await agent.run("Book.", session="s", request_id="r")
    before = await agent.sessions.history("s")
    for answer in ("Second.", "Third."):
        last = (await agent.sessions.history("s"))[-1]
        assert await agent.rewind("s", before=last.id) == []
        assert (await agent.sessions.info("s")).status == "stopped"
        assert await agent.resume("s") == answer
        assert agent.requests[-1].messages == agent.requests[1].messages

    after = await agent.sessions.history("s")
    assert [message.id for message in after[:-1]] == [message.id for message in before[:-1]]
    assert (len(keys), after[-1].text) == (1, "Third.")
    assert (await agent.session("s")).usage == Usage(5, 1)
    assert await agent.run("Book.", session="s", request_id="r") == "Third."


async def test_what_follows_a_rewind_is_fresh_and_knows_what_happened(make, tools, keys):
    reply = [ToolCall("c1", "pay", {"room": "a"}), ToolCall("c2", "look", {})]
    agent = make([reply, "Paid.", reply, "Paid again."], tools=tools)
    with pytest.raises(RunPaused):
        await agent.run("Pay.", session="s")
    await agent.resume("s", decisions={"c1": True})

    happened = await agent.rewind("s", before=(await agent.sessions.history("s"))[1].id)
    assert happened == reply[:1]
    with pytest.raises(RunPaused) as paused:
        await agent.resume("s")
    asked, note = agent.requests[-1].messages
    assert asked.text == "Pay." and 'pay {"room": "a"}' in note.text and "look" not in note.text
    [pending] = paused.value.pending
    assert pending.id != "c1"
    with pytest.raises(errors.DecisionError):
        await agent.resume("s", decisions={"c1": True})
    await agent.resume("s", decisions={pending.id: True})
    assert len(set(keys)) == 2

    # The first payment is not returned twice, but the model still hears of both.
    assert len(await agent.rewind("s", before=(await agent.sessions.history("s"))[0].id)) == 1
    [note] = (await agent.session("s")).messages
    assert note.is_note and note.text.count("- pay") == 2


@pytest.mark.parametrize("turns", [3, 40])
async def test_an_edit_is_a_rewind_and_a_run(make, turns):
    agent = make(lambda request: f"re: {request.messages[-1].text}")
    for number in range(turns):
        await agent.run(f"q{number}", session="s", request_id=str(number))
    await agent.sessions.update("s", {"assignee": "bo"})
    old = await agent.sessions.history("s", limit=100)
    await agent.rewind("s", before=old[2].id)
    assert await agent.resume("s") == "re: q0"
    await agent.run("edited", session="s")

    expected = ["q0", "re: q0", "edited", "re: edited"]
    session = await agent.session("s")
    assert texts(session.messages) == texts(await agent.sessions.history("s")) == expected
    assert (session.metadata["assignee"], len(session.charges)) == ("bo", turns + 1)
    assert len(await agent.checkpoints("s")) == 4
    with pytest.raises(errors.SessionError, match="was rewound"):
        await agent.run("q1", session="s", request_id="1")
    with pytest.raises(errors.SessionError, match="already rewound"):
        await agent.rewind("s", before=old[3].id)


async def test_a_turn_that_was_left_behind_stays_behind(make, tools):
    agent = make([call("pay", room="a"), "Left.", "Fine."], tools=tools)
    with pytest.raises(RunPaused):
        await agent.run("Pay.", session="s")
    await agent.run("Leave it.", session="s", discard_pending=True)
    history = await agent.sessions.history("s")
    with pytest.raises(errors.SessionError, match="tool's result"):
        await agent.rewind("s", before=history[2].id)
    await agent.rewind("s", before=history[3].id)
    assert await agent.run("Never mind.", session="s") == "Fine."


async def test_a_node_s_calls_and_an_interceptor_s_verdict_follow_the_cut(make, tools, keys):
    judged = []

    class Judge(Interceptor):
        async def model_call(self, request, proceed):
            reply = await proceed(request)
            await request.context.step("judge", lambda: judged.append(reply.text))
            return reply

    async def node(session, value):
        await session.call_tool("book", {"room": "before"})
        session.append(value)
        reply = await session.request_llm()
        await session.call_tool("book", {"room": "after"})
        return reply

    strategy = AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)
    agent = make(["One.", "Two."], tools=tools, strategy=strategy, interceptors=[Judge()])
    turn = await agent.run_turn("Go.", session="s")
    [happened] = await agent.rewind("s", before=turn.message.id)
    assert happened.arguments == {"room": "after"}
    assert await agent.resume("s") == "Two."
    assert (judged, len(keys), len(set(keys))) == (["One.", "Two."], 3, 3)


async def test_requests_are_what_the_client_got(make, tools):
    class Reminder(Interceptor):
        async def model_call(self, request, proceed):
            messages = [*request.prompt.messages, Message.note("Be kind.")]
            return await proceed(request.replace(prompt=Prompt(messages, request.prompt.params)))

    helper = make([call("look"), call("look"), "Helped."], tools=tools, system_prompt="Help.")

    @tool(idempotent=True)
    async def ask(context: ToolContext):
        return await helper.delegate(context, "Task.")

    params = LLMParams(temperature=0.5, tool_choice="auto", stop="END")
    agent = make(
        [call("ask"), *["Done."] * 30],
        tools=[ask],
        system_prompt="You are the desk.",
        params=params,
        interceptors=[Reminder()],
        keep_requests=True,
    )
    sizes = []
    for number in range(30):
        await agent.run(f"q{number}", session="s")
        sizes.append(len(await agent.sessions.export("s")))

    sent = [agent.requests[0], *helper.requests, *agent.requests[1:]]
    stored = await agent.sessions.requests("s")
    assert [(r.prompt, r.tools, r.model) for r in stored] == [
        (r.prompt, r.tools, "mock:m") for r in sent
    ]
    assert (await agent.sessions.export("s")).count("You are the desk.") == 1
    assert sizes[29] - sizes[28] < 1.1 * (sizes[2] - sizes[1])


async def test_a_system_prompt_is_kept_only_when_asked(make):
    agent = make(["Hi."], system_prompt="A secret.")
    await agent.run("Hello.", session="s")
    assert await agent.sessions.requests("s") == []
    assert "A secret." not in await agent.sessions.export("s")
