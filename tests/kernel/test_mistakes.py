"""Plausible mistakes are refused where they are made, and never spoil a session."""

import asyncio
import contextlib
import functools
import logging
import subprocess
import sys

import pytest

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    Attachment,
    ConfigError,
    EventHandler,
    Interceptor,
    KoogError,
    Limits,
    LLModel,
    Message,
    PluginHost,
    RunPaused,
    ToolCall,
    ToolContext,
    ToolError,
    ToolOutput,
    ToolResult,
    Usage,
    errors,
    tool,
)
from koog.graph import request_structured
from koog.llm import Endpoint
from koog.tools import UserRequest
from koog_testing import call


@tool(needs_approval=True, timeout=5)
async def refund(order: int, shop: str = "") -> str:
    """Refund."""
    return f"{shop}{order}"


def only(node):
    return AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)


def traced(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize("wrap", [tool, traced, lambda t: functools.partial(t, shop="")])
async def test_wrapping_a_tool_keeps_its_approval(make, wrap):
    agent = make([call("refund", order=1), "ok"], tools=[wrap(refund)])
    with pytest.raises(RunPaused) as caught:
        await agent.run("go", session="s")
    turn = await agent.run_turn(session="s", decisions={caught.value.pending[0].id: True})
    assert turn.tool_results[0].output == "1" and agent.tools[0].timeout == 5


@pytest.mark.parametrize(
    "make_value",
    [
        lambda: ToolOutput({"a": 1}),
        lambda: ToolOutput("", ["photo.png"]),
        lambda: ToolResult("a", "t", None),
        lambda: Attachment("image/png", "aGk="),
        lambda: Usage(1.0),
        lambda: UserRequest("question", 7),
        lambda: LLModel("x", "m", context_length=128e3),
        lambda: AIAgentStrategy(1),
        lambda: Limits(tool_output=1e5),
        lambda: tool("name"),
        lambda: tool(requires_approval=True),
        lambda: only(lambda value: value).check(),
    ],
)
def test_a_wrong_type_is_refused_before_it_can_be_stored(make_value):
    with pytest.raises(KoogError, match="not |Did you mean|must be"):
        make_value()


class Forgetful(Interceptor):
    async def model_call(self, request, proceed):
        await proceed(request)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"params": {"temperature": 0}}, {}),
        ({"interceptors": Forgetful()}, {}),
        ({"interceptors": [Forgetful()]}, {}),
        ({"events": EventHandler}, {}),
        ({"strategy": only(lambda session, value: session.step(7, int))}, {}),
        ({}, {"stop": asyncio.Event()}),
        ({}, {"output": [int]}),
    ],
)
async def test_a_wrong_argument_is_a_config_error(make, settings, options):
    with pytest.raises(ConfigError):
        await make(["ok"], **settings).run("go", **options)


async def test_an_approval_is_never_reused_for_a_call_with_the_same_id(make):
    async def node(session, order):
        session.append(reply := Message.assistant(ToolCall("c1", "refund", {"order": int(order)})))
        return await session.execute_tools(reply)

    agent = make(strategy=only(node), tools=[refund])
    with pytest.raises(RunPaused):
        await agent.run("1", session="s")
    assert await agent.resume("s", decisions={"c1": True}) == "1"
    with pytest.raises(ConfigError, match="already used"):
        await agent.run("999", session="s")


@pytest.mark.parametrize("delegates", [False, True])
async def test_a_pause_that_could_never_be_resumed_says_why(make, delegates):
    child = make([call("refund", order=1)], tools=[refund])

    async def helper(context: ToolContext):
        return await (child.delegate(context, "go") if delegates else child.run("go"))

    with pytest.raises(ConfigError, match="mark the tool idempotent"):
        await make([call("helper")], tools=[helper]).run("go")


async def test_a_result_too_long_for_the_model_does_not_end_the_conversation(make):
    def model(request):
        if any(len(r.output) > 5000 for m in request.messages for r in m.tool_results):
            return errors.ContextOverflow("too long")
        return call("read") if request.messages[-1].text == "read" else "fine"

    agent = make(model, tools=[tool(lambda: "x" * 90_000, name="read")])
    async with agent.edit("s") as edit:
        edit.append("I am allergic to nuts.")
    with pytest.raises(errors.ContextOverflow):
        await agent.run("read", session="s")
    assert await agent.run("hi", session="s") == "fine"
    assert await agent.replace(model=LLModel("mock", "m", None, 2000)).run("read") == "fine"


async def test_a_retraction_spares_seeded_messages_and_a_failed_edit_stores_nothing(make):
    agent = make([errors.RequestRejected("no")])
    async with agent.edit("s") as edit:
        edit.append("I am allergic to nuts.")
    with pytest.raises(KeyError):
        async with agent.edit("s") as edit:
            edit.replace_messages([])
            raise KeyError
    copy = await agent.fork("s")
    with pytest.raises(errors.RequestRejected):
        await agent.run("bad", session="s")
    for id in "s", copy:
        assert [m.text for m in (await agent.session(id)).messages] == ["I am allergic to nuts."]


async def test_call_ids_stay_unique_in_a_new_thread(make):
    agent = make([ToolCall("call_0", "t"), "ok"] * 2, tools=[tool(lambda: 1, name="t")])
    await agent.run("go", session="s")
    async with agent.edit("s") as edit:
        await edit.new_thread(edit.messages)
    await agent.run("go", session="s")
    assert len({c.id for m in agent.requests[-1].messages for c in m.tool_calls}) == 2


async def test_a_resume_gets_its_fixes_afresh_and_empty_input_does_not_displace_it(make):
    agent = make(["no", "no", "no", 'So {"value": [2, 3]}, says [1].'])
    with pytest.raises(errors.StructuredOutputError):
        await agent.run("go", session="s", output=list[int])
    for empty in "", [], [" "]:
        with pytest.raises(ConfigError, match="empty"):
            await agent.run(empty, session="s")
    assert await agent.resume("s", output=list[int]) == [2, 3]


async def test_a_key_reaches_neither_the_journal_nor_the_log(make, caplog):
    Endpoint("acme", api_key=(key := "sk-fedcba9876543210"))

    def fail(event=None):
        raise ToolError(f"failed with {key}")

    agent = make([call("fail"), "ok"], tools=[fail], events=fail)
    with caplog.at_level(logging.DEBUG, "koog"):
        await agent.run("go", session="s")
    for text in caplog.text, await agent.sessions.export("s"):
        assert "failed with ***" in text and key not in text


async def test_what_a_plain_observer_returns_is_awaited(make):
    heard = asyncio.Queue()
    await make(["ok"], events=lambda event: heard.put(event)).run("go")
    assert heard.qsize() == 7


def test_a_hung_tool_or_an_exit_inside_a_run_does_not_hang_the_process():
    code = """
import sys, time, koog, koog_testing as t
async def leave(): sys.exit(2)
tools = [leave, koog.tool(lambda: time.sleep(600), name="hang", timeout=0.01)]
script = [[t.call("leave"), t.call("hang")], "ok", lambda request: sys.exit(7)]
agent = koog.AIAgent(t.MockClient(script), model="mock:m", tools=tools)
print(agent.run_sync("go"))
agent.run_sync("go")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr, done.returncode) == ("ok\n", "", 7)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda session: session.request_llm(tools=[refund]),
        lambda session: session.request_aside(Message.user("hi")),
        lambda session: session.run_strategy("react", "hi"),
        lambda session: session.replace_messages(["hi"]),
        lambda session: session.step("a", 7),
        lambda session: session.get("count", 0),
        lambda session: session.set_metadata(["a"]),
        lambda session: request_structured(session, {"a": int}),
        lambda session: AIAgentStrategy("g").subgraph("a", "react"),
        lambda session: session.host.create("node_kinds", "llm_request", prompt=3),
    ],
)
async def test_a_wrong_argument_in_a_node_is_named(make, mistake):
    with pytest.raises(ConfigError, match="must be|takes|no JSON Schema"):
        await make(strategy=only(lambda session, _: mistake(session))).run("go")


def test_a_tool_with_a_parameter_called_host_is_no_factory(monkeypatch):
    def ping(host: str) -> str:
        raise AssertionError("it was called")

    monkeypatch.setattr(errors, "ping", ping, raising=False)
    assert PluginHost().create("tools", "koog.errors:ping") is ping


@pytest.mark.parametrize("handle", ["answer", "wrap"])
async def test_a_rejected_input_is_retracted_even_if_the_error_is_caught(make, handle):
    async def node(session, value):
        session.append(value)
        try:
            return await session.request_llm()
        except errors.ModelError as error:
            if handle == "wrap":
                raise KeyError from error
            return "Sorry."

    agent = make([errors.RequestRejected("bad image"), "Hi."], strategy=only(node))
    with contextlib.suppress(KeyError):
        await agent.run(["look", Attachment("image/png", b"bad")], session="s")
    await agent.run("hello", session="s")
    assert agent.requests[1].messages == (Message.user("hello"),)


async def test_input_that_a_fallback_model_took_stays(make):
    async def node(session, value):
        session.append(value)
        with contextlib.suppress(errors.ModelError):
            return await session.request_llm()
        return await session.request_llm(model="mock:spare")

    agent = make([errors.RequestRejected("no"), "Hi."], strategy=only(node))
    await agent.run("look", session="s")
    assert "retract" not in [entry.type for entry in await agent.sessions.entries("s")]


async def test_a_tool_that_was_not_offered_does_not_run(make):
    async def node(session, value):
        session.append(value)
        return await session.execute_tools(await session.request_llm(tools=["look"]))

    tools = [refund, tool(lambda: "seen", name="look")]
    agent = make([[call("refund", order=1), call("look")]], tools=tools, strategy=only(node))
    assert await agent.run("go") == "The tool 'refund' is not available at this point.\nseen"


async def test_unanswered_calls_are_no_answer(make):
    strategy = only(PluginHost().create("node_kinds", "llm_request"))
    with pytest.raises(errors.StrategyError, match="ON_TOOL_CALLS"):
        await make([call("refund", order=1)], tools=[refund], strategy=strategy).run("go")


async def test_results_from_outside_the_transcript_reach_the_model(make):
    async def gather(session, value):
        return [await session.call_tool("look")]

    strategy = AIAgentStrategy("g").node("gather", gather).node("ask", "llm_request")
    strategy.edge(START_NODE, "gather").edge("gather", "ask").edge("ask", FINISH_NODE)
    agent = make(["ok"], tools=[tool(lambda: "sunny", name="look")], strategy=strategy)
    await agent.run("go")
    assert agent.requests[0].messages == (Message.user("sunny"),)
