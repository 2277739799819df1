import asyncio
import contextvars
import dataclasses
import datetime
import functools
import sys
import threading

import pydantic
import pytest

from koog import (
    Attachment,
    ConfigError,
    Limits,
    Message,
    RunPaused,
    Tool,
    ToolCall,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolParameterType,
    ToolRegistry,
    ToolSource,
    tool,
)
from koog.llm import Endpoint
from koog.prompt import ToolOutcome
from koog.tools import ToolParameterDescriptor
from koog_testing import call


@tool
def add(a: int, b: int = 1) -> int:
    """Add two numbers.

    Args:
        a: The first.
    """
    return a + b


@pytest.fixture
def outcome(make):
    async def outcome(tools, *calls, **options):
        turn = await make([list(calls), "ok"], tools=tools).run_turn("go", **options)
        assert turn.text == "ok"
        return turn.tool_results[0] if len(calls) == 1 else turn.tool_results

    return outcome


def test_the_schema_comes_from_hints_and_the_docstring():
    assert add(2, 3) == 5
    assert add.descriptor == ToolDescriptor(
        "add",
        "Add two numbers.",
        {
            "type": "object",
            "properties": {
                "a": {"type": "integer", "description": "The first."},
                "b": {"type": "integer", "default": 1},
            },
            "required": ["a"],
            "additionalProperties": False,
        },
    )


async def test_the_context_is_hidden_and_carries_deps(outcome):
    def who(context: ToolContext) -> list:
        return [context.deps, context.session_id, len(context.idempotency_key)]

    assert tool(who).descriptor.schema["properties"] == {}
    result = await outcome([who], call("who"), deps="acme", session="s")
    assert result.output == '["acme", "s", 32]'


async def test_methods_partials_and_objects_are_tools(outcome):
    class Shop:
        @tool
        def price(self, sku: str) -> str:
            return f"{sku}!"

        async def __call__(self, n: int) -> int:
            return n

    def scale(n: int, by: int) -> int:
        return n * by

    tools = [Shop().price, Shop(), functools.partial(scale, by=3)]
    calls = call("price", sku="a"), call("Shop", n=1), call("scale", n=2), call("scale", n=2, by=9)
    results = await outcome(tools, *calls)
    assert [r.output for r in results[:3]] == ["a!", "1", "6"] and results[3].is_error


@pytest.mark.parametrize(
    ("bad", "says"),
    [
        (call("add", a="2"), "a must be of type integer"),
        (call("add"), "a is required"),
        (call("ad", a=1), "Did you mean 'add'"),
        (ToolCall("x", ""), "names no tool"),
        (ToolCall.parse("x", "add", '{"a":'), "not a valid JSON object"),
    ],
)
async def test_a_bad_call_is_an_error_that_the_model_sees(outcome, bad, says):
    result = await outcome([add], bad)
    assert result.is_error and says in result.output


async def cancelled_inside():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


def refuses():
    raise ToolError("No such order.")


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda: {}["k"], "KeyError: 'k'"),
        (refuses, "No such order."),
        (lambda: next(iter(())), "StopIteration"),
        (lambda: sys.exit(2), "SystemExit"),
        (cancelled_inside, "CancelledError"),
        (lambda: object(), "The tool ran, but"),
    ],
)
async def test_a_failing_tool_does_not_fail_the_run(outcome, function, says):
    result = await outcome([tool(function, name="t")], call("t"))
    assert result.outcome is ToolOutcome.ERROR and says in result.output


async def test_plain_functions_overlap_in_threads_and_see_context_variables(outcome):
    tenant, barrier = contextvars.ContextVar("tenant"), threading.Barrier(40, timeout=20)
    tenant.set("acme")

    def meet(n: int) -> str:
        barrier.wait()
        return f"{tenant.get()} {n}"

    results = await outcome([meet], *[call("meet", n=n) for n in range(40)])
    assert [r.output for r in results] == [f"acme {n}" for n in range(40)]


async def test_results_keep_call_order(make):
    second_done = asyncio.Event()

    async def work(first: bool) -> bool:
        await second_done.wait() if first else second_done.set()
        return first

    agent = make([[call("work", first=True), call("work", first=False)], "ok"], tools=[work])
    await agent.run("go", session="s")
    for messages in agent.requests[1].messages, (await agent.session("s")).messages:
        assert [r.output for m in messages for r in m.tool_results] == ["true", "false"]


async def test_a_thread_that_outlives_its_timeout_has_an_unknown_outcome(outcome):
    release = threading.Event()
    result = await outcome([tool(lambda: release.wait(20), name="t", timeout=0.01)], call("t"))
    release.set()
    assert result.outcome is ToolOutcome.UNKNOWN and "timed out" in result.output


async def test_a_tool_can_say_that_its_outcome_is_unknown(outcome):
    def pay():
        raise ToolError("The line dropped.", outcome_unknown=True)

    assert (await outcome([pay], call("pay"))).outcome is ToolOutcome.UNKNOWN


async def test_a_result_keeps_everything_that_a_reader_needs(outcome):
    @dataclasses.dataclass
    class Row:
        wait: "NotImported"  # noqa: F821
        total: int = dataclasses.field(init=False, default=2)

    def rows(n: int) -> "NotImported":  # noqa: F821
        """List rows.

        Args:
            n: How many.

        Only call this after the user has confirmed.
        """
        return {"a": Row(datetime.timedelta(seconds=n))}.values()

    assert "has confirmed" in tool(rows).descriptor.description
    assert (await outcome([rows], call("rows", n=5))).output == '[{"wait": "0:00:05", "total": 2}]'


async def test_a_tool_can_return_attachments(outcome):
    image = Attachment("image/png", b"png")
    result = await outcome([tool(lambda: ["chart", image], name="t")], call("t"))
    assert (result.output, result.attachments) == ("chart", (image,))


async def test_an_oversized_result_is_cut_in_the_request_alone(make):
    tools = [tool(lambda: "x" * 50, name="t")]
    agent = make([call("t"), "ok"], tools=tools, limits=Limits(tool_output=10))
    await agent.run("go", session="s")
    sent = agent.requests[1].messages[-1].tool_results[0].output
    assert sent == "x" * 10 + "\n[Cut: these are the first 10 of 50 characters.]"
    assert (await agent.session("s")).messages[2].tool_results[0].output == "x" * 50


async def test_a_tool_cannot_change_the_transcript_through_its_arguments(make):
    agent = make([call("t", items=[1]), "ok"], tools=[tool(lambda items: items.pop(), name="t")])
    await agent.run("go")
    assert agent.requests[1].messages[1].tool_calls[0].arguments == {"items": [1]}


@pytest.mark.parametrize(
    "predicate", [lambda a: a > 5, lambda args: args["a"] > 5, lambda **kw: kw["a"] + kw["b"] > 6]
)
async def test_approval_can_depend_on_the_arguments(outcome, predicate):
    careful = add.replace(needs_approval=predicate)
    assert (await outcome([careful], call("add", a=5))).output == "6"
    with pytest.raises(RunPaused):
        await outcome([careful], call("add", a=6))


async def test_a_predicate_that_raises_keeps_the_tool_from_running(outcome):
    result = await outcome([add.replace(needs_approval=lambda a: 1 / 0)], call("add", a=1))
    assert "ZeroDivisionError" in result.output


async def test_the_model_cannot_feed_the_predicate_an_argument_of_its_own(outcome):
    class Open(Tool):
        async def execute(self, arguments, context): ...

    careful = Open(ToolDescriptor("t"), needs_approval=lambda args: args["force"])
    with pytest.raises(RunPaused):
        await outcome([careful], call("t", force=True, args={"force": False}))


async def test_a_configured_key_in_a_tools_exception_is_hidden(outcome):
    Endpoint("acme", api_key="sk-0123456789abcdef")
    result = await outcome([tool(lambda: {}["sk-0123456789abcdef"], name="t")], call("t"))
    assert result.output == "KeyError: '***'"


def test_mistakes_are_caught_when_the_tool_is_made():
    def spread(*values): ...

    def raw(data: bytes): ...

    def field(n: int = pydantic.Field(3)): ...

    for attempt, says in [
        (lambda: add.replace(needs_approval=lambda c: True), "takes 'c'"),
        (lambda: tool(field), "Annotated"),
        (lambda: tool(spread), "by name"),
        (lambda: tool(raw), "'raw', parameter data"),
        (lambda: tool(lambda: 1), "no name"),
        (lambda: ToolRegistry([add, add.replace(timeout=1)]), "Two tools"),
    ]:
        with pytest.raises(ConfigError, match=says):
            attempt()


async def test_a_hand_described_tool_from_a_source(make):
    class Paint(Tool):
        async def execute(self, arguments, context):
            return arguments["colour"]

    class Source(ToolSource):
        closed = False

        async def tools(self):
            colour = ToolParameterDescriptor("colour", "Which.", ToolParameterType.enum("red"))
            return [Paint(ToolDescriptor.from_parameters("paint", "Paint.", [colour]))]

        async def aclose(self):
            self.closed = True

    script = [[call("paint", colour="red"), call("paint", colour="blue")], "ok"]
    async with make(script, tools=[source := Source()], tool_registry=ToolRegistry([add])) as agent:
        results = (await agent.run_turn(Message.user("go"))).tool_results
    assert [r.is_error for r in results] == [False, True] and source.closed
    assert [each.name for each in agent.requests[0].tools] == ["add", "paint"]
