import asyncio

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    Answer,
    Attachment,
    Deny,
    LLModel,
    Message,
    RunPaused,
    ToolContext,
    Usage,
    errors,
    tool,
)
from koog.journal import Entry, MemoryStore, Sessions
from koog.run import SessionRedirect
from koog_testing import call


@pytest.fixture
def ran():
    return []


@pytest.fixture
def shop(make, ran):
    def charge(context: ToolContext) -> str:
        ran.append("charge")
        return context.idempotency_key

    @tool(needs_approval=True)
    def ship(to: str) -> str:
        ran.append(to)
        return "shipped"

    def model(request):
        if request.messages[-1].text == "order":
            return [call("charge"), call("ship", to="x"), call("ship", to="y")]
        return "|".join(r.output for m in request.messages[3:] for r in m.tool_results) or "hello"

    return make(model, tools=[charge, ship])


async def pause(agent, input="order", **options):
    with pytest.raises(RunPaused) as caught:
        await agent.run_turn(input, **{"session": "s", **options})
    return [each.id for each in caught.value.pending]


def texts(session):
    return [message.text for message in session.messages]


async def test_a_session_continues_and_has_a_title_and_a_context_reading(make):
    measured = Message("assistant", ["one"], usage=Usage(90, 10))
    agent = make([measured, "two"], model=LLModel("mock", "m", context_length=1000))
    await agent.run("  What\n is " + "long " * 20, session="s", metadata={"tenant": "acme"})
    state = (await agent.session("s")).context
    assert (state.source, state.tokens, state.window_tokens) == ("measured", 100, 1000)
    await agent.run("more", session="s")
    session = await agent.session("s")
    assert (
        session.title == ("What is " + "long " * 20)[:50] and session.metadata["tenant"] == "acme"
    )
    assert texts(session)[1:] == ["one", "more", "two"] and len(agent.requests[1].messages) == 3
    assert session.context.source == "estimated" and session.context.tokens > 100


async def test_decisions_reach_the_right_calls_once(shop, ran):
    x, y = await pause(shop)
    assert ran == ["charge"] and (await shop.session("s")).pending[1].arguments == {"to": "y"}
    assert await pause(shop, None, decisions={y: Deny("Wrong address.")}) == [x]
    for _ in range(2):
        answer = await shop.resume("s", decisions={x: True, y: Deny("Wrong address.")})
        assert answer == "shipped|The user denied this call. Wrong address."
    assert (await shop.session("s")).answer.text == answer
    assert ran == ["charge", "x"] and len(shop.requests) == 2


async def test_an_answer_stands_in_for_the_tool(shop, ran):
    x, y = await pause(shop)
    answer = await shop.resume("s", decisions={x: Answer({"by": "hand"}), y: False})
    assert answer == '{"by": "hand"}|The user denied this call.' and ran == ["charge"]


async def test_a_bad_decision_changes_nothing(shop, ran):
    x, y = await pause(shop)
    await pause(shop, None, decisions={y: False})
    before = await shop.sessions.export("s")
    for bad in {"nope": True}, {y: True}, {x: "false"}, {x: 1}:
        with pytest.raises(errors.DecisionError):
            await shop.resume("s", decisions={x: True, **bad})
    assert await shop.sessions.export("s") == before and ran == ["charge"]


async def test_new_input_on_a_paused_session(shop, ran):
    pending = await pause(shop)
    assert await pause(shop, "hi") == pending
    assert await shop.run("hi", session="s", discard_pending=True) == "|".join(
        ["This call was not run."] * 2
    )
    with pytest.raises(errors.DecisionError):
        await shop.resume("s", decisions={pending[0]: True})
    assert ran == ["charge"]


async def test_a_repeated_request_costs_nothing(make):
    agent = make([errors.ProviderUnavailable("down"), "one", "two"])
    with pytest.raises(errors.ProviderUnavailable):
        await agent.run("a", session="s", request_id="1")
    session = await agent.session("s")
    assert (session.status, session.error, texts(session)) == ("failed", "down", ["a"])
    answers = [await agent.run("a", session="s", request_id=id) for id in "1121"]
    assert answers == ["one", "one", "two", "one"] and len(agent.requests) == 3


async def test_a_second_writer_is_refused_before_any_tool_runs(shop, ran):
    runs = [shop.run("order", session="s") for _ in range(2)]
    outcomes = await asyncio.gather(*runs, return_exceptions=True)
    assert {type(each) for each in outcomes} == {RunPaused, errors.SessionBusy} and ran == [
        "charge"
    ]


@pytest.mark.parametrize("resume", [False, True])
async def test_cancelling_keeps_finished_results_and_closes_the_rest(make, resume):
    stuck, attempts = asyncio.Event(), []

    @tool(idempotent=True)
    async def slow():
        attempts.append(1)
        await asyncio.sleep(0.01)
        stuck.set()
        await asyncio.sleep(60 if len(attempts) == 1 else 0)

    async def fast():
        return "kept"

    agent = make([[call("slow"), call("fast")], "ok"], tools=[slow, fast])
    task = asyncio.create_task(agent.run("go", session="s"))
    await stuck.wait()
    for _ in range(3):
        task.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await task

    async def outcomes():
        return [r.outcome for m in (await agent.session("s")).messages for r in m.tool_results]

    assert await outcomes() == ["unknown", "ok"]
    assert await (agent.resume("s") if resume else agent.run("hello", session="s")) == "ok"
    assert await outcomes() == ["ok" if resume else "unknown", "ok"]


async def test_input_that_is_rejected_for_good_does_not_poison_later_turns(make):
    def picky(request):
        if any(message.attachments for message in request.messages):
            return errors.RequestRejected("bad image")
        return call("snap") if request.messages[-1].text == "snap" else "fine"

    image = Attachment("image/png", b"x")
    agent = make(picky, tools=[tool(lambda: image, name="snap")])
    for bad in ["look", image], "snap":
        with pytest.raises(errors.RequestRejected):
            await agent.run(bad, session="s")
        assert await agent.run("hi", session="s") == "fine"
    assert texts(await agent.session("s")) == ["hi", "fine", "snap", "", "", "hi", "fine"]


async def test_a_fork_has_fresh_keys_and_no_approvals(shop, ran):
    await shop.resume("s", decisions=dict.fromkeys(await pause(shop), True))
    checkpoints = await shop.checkpoints("s")
    assert [c.node_id for c in checkpoints] == [
        "call_llm",
        "execute_tools",
        "send_results",
        FINISH_NODE,
    ]
    before = checkpoints[1]
    assert (len(before.message_history), before.iterations, before.llm_model) == (2, 1, "mock:m")
    assert before.last_input == before.message_history[1]
    fork = await shop.fork("s", before)
    assert len(await pause(shop, None, session=fork)) == 2
    old, new = await shop.session("s"), await shop.session(fork)
    assert new.parent_thread_id == "s" and old.status == "completed"
    assert old.messages[2].tool_results[0].output != new.messages[2].tool_results[0].output
    with pytest.raises(errors.SessionError, match="no checkpoint 1"):
        await shop.fork("s", 1)


async def test_a_new_thread_redirects_the_old_id(make):
    seen, paid = [], Message("assistant", ["one"], usage=Usage(1, 1))
    agent = make([paid, "two"], events=seen.append)
    await agent.run("a", session="s", request_id="r")
    async with agent.edit("s") as edit:
        thread = await edit.new_thread([Message.user("summary")])
    assert (await agent.run_turn("b", session="s")).session_id == thread
    session = await agent.session("s")
    assert (session.id, session.parent_thread_id, session.title) == (thread, "s", "a")
    assert texts(session) == ["summary", "b", "two"] and session.usage == Usage(1, 1)
    assert texts(await agent.sessions.get("s", follow=False)) == ["a", "one"]
    assert await agent.run("a", session="s", request_id="r") == "one"
    assert [e.to_session for e in seen if isinstance(e, SessionRedirect)] == [thread, thread]


async def test_each_message_and_attachment_is_stored_once(make):
    big = "x" * 100_000
    agent = make([call("t"), big + "a"], tools=[tool(lambda: big + "t", name="t")])
    await agent.run([big, Attachment("image/png", b"\0" * 75_000)], session="s")
    async with agent.edit("s") as edit:
        edit.replace_messages(edit.messages[1:])
    assert 400_000 < len(await agent.sessions.export("s")) < 410_000
    assert len((await agent.session("s")).messages) == 3


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
async def test_export_and_import(shop, make, saved):
    id = "../odd\0id\ud800\u2028"
    await pause(shop, session=id)
    other = Sessions(MemoryStore())
    exported = await shop.sessions.export(id)
    assert await other.import_(saved(exported)) == id
    assert await other.get(id) == await shop.session(id)
    for bad, says in (
        (exported, "already exists"),
        (exported.rsplit("\n", 2)[0], "should have"),
        ("", "header"),
    ):
        with pytest.raises(errors.KoogError, match=says):
            await other.import_(bad)
    assert await other.delete(id) and not await other.delete(id)
    with pytest.raises(errors.SessionNotFound):
        await make(store=other.store).resume(id)


@pytest.mark.parametrize(
    ("type", "version", "says"),
    [
        ("acme:note", 1, None),
        ("teleport", 1, "unknown type"),
        ("node", 3, "format 3"),
        ("model", 1, "damaged"),
    ],
)
async def test_foreign_entries_are_skipped_or_refused_untouched(make, type, version, says):
    agent = make(["ok"])
    claim = await agent.sessions.store.claim("s")
    await claim.append([Entry(1, "", "", type, 0.0, {}, version)])
    await claim.release()
    if says is None:
        assert await agent.run("go", session="s") == "ok"
        return
    with pytest.raises(errors.FormatError, match=says):
        await agent.run("go", session="s")
    assert await agent.sessions.store.read("s", after=1) == []


async def test_changed_code_is_a_mismatch_and_the_right_code_still_resumes(shop):
    def build(step="reserve", inner="n", name="g"):
        async def node(session, value):
            await session.step(step, lambda: 1)
            return (await session.call_tool("ship", {"to": "x"})).output

        sub = (
            AIAgentStrategy("sub")
            .node(inner, node)
            .edge(START_NODE, inner)
            .edge(inner, FINISH_NODE)
        )
        graph = AIAgentStrategy(name).subgraph("sub", sub)
        return shop.replace(strategy=graph.edge(START_NODE, "sub").edge("sub", FINISH_NODE))

    decisions = dict.fromkeys(await pause(build()), True)
    for changed in build(name="other"), build(step="other"), build(inner="other"):
        with pytest.raises(errors.JournalMismatch, match="other"):
            await changed.resume("s", decisions=decisions)
    assert await build().resume("s") == "shipped"
