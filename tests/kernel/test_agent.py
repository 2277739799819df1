import asyncio
import contextvars
import dataclasses
import logging
import signal
import subprocess
import sys
import textwrap

import pytest

from koog import (
    AgentStopped,
    Interceptor,
    LimitExceeded,
    Limits,
    LLModel,
    LLMParams,
    Message,
    RunHandle,
    StructuredSchema,
    ToolCall,
    Usage,
    errors,
)
from koog.tools import ToolParameterType
from koog_testing import call


def add(a: int, b: int) -> int:
    return a + b


ADD = call("add", a=2, b=3)


def reply(*parts, finish=None, tokens=0):
    return Message("assistant", parts, finish, Usage(tokens, 1))


@dataclasses.dataclass
class Invoice:
    total: int
    note: str = ""


async def test_text_beside_a_call_does_not_end_the_run(make):
    agent = make([reply(ADD, tokens=2), reply("Adding now.", ADD), reply("Five.")], tools=[add])
    turn = await agent.run_turn("go")
    assert (turn.text, turn.usage, turn.session_id) == ("Five.", Usage(2, 3), "")
    assert [result.output for result in turn.tool_results] == ["5", "5"]
    assert not (await agent.sessions.list()).sessions


async def test_blank_and_repeated_call_ids_are_replaced(make):
    calls = [ToolCall(id, "add", {"a": 1, "b": 1}) for id in ("", " ", "x", "x")]
    agent = make([calls, "ok", calls, "ok"], tools=[add])
    for _ in range(2):
        await agent.run("go", session="s")
    ids = [c.id for m in (await agent.session("s")).messages for c in m.tool_calls]
    assert len(set(ids)) == 8 and ids[2] == "x" and all(map(str.strip, ids))


async def test_a_call_cut_off_by_the_output_limit_never_runs(make):
    cut = ToolCall.parse("b", "add", '{"a":1,"b":2')
    agent = make([reply(ADD, cut, finish="length"), reply(ADD, finish="length"), "ok"], tools=[add])
    whole, *others = (await agent.run_turn("go")).tool_results
    assert whole.output == "5" and all("cut off by the output limit" in r.output for r in others)
    assert agent.requests[1].messages[1].tool_calls[1].arguments == {}


@pytest.mark.parametrize(
    ("finish", "kind"),
    [
        ("length", errors.OutputTruncated),
        ("refusal", errors.ModelRefused),
        ("content_filter", errors.ModelRefused),
    ],
)
async def test_a_cut_or_refused_answer_is_an_error_that_still_costs(make, finish, kind):
    agent = make([reply("Your balance is 1", finish=finish, tokens=4), "Whole."])
    with pytest.raises(kind) as caught:
        await agent.run("go", session="s")
    assert caught.value.reply.text == "Your balance is 1"
    assert (await agent.session("s")).usage == Usage(4, 1)
    assert await agent.resume("s") == "Whole."
    assert [m.text for m in (await agent.session("s")).messages] == ["go", "Whole."]


async def test_an_empty_reply_is_not_sent_back(make):
    agent = make([reply(), "ok"])
    await agent.run("one", session="s")
    await agent.run("two", session="s")
    assert [m.text for m in agent.requests[1].messages] == ["one", "two"]


async def test_the_system_prompt_sees_deps_and_neither_is_stored(make):
    agent = make(["ok"], system_prompt=lambda deps: f"For {deps}.", params=LLMParams(max_tokens=9))
    await agent.run("go", deps="tenant-secret", session="s")
    assert agent.requests[0].messages[0] == Message.system("For tenant-secret.")
    assert agent.requests[0].prompt.params.max_tokens == 9
    assert "tenant-secret" not in await agent.sessions.export("s")


@pytest.mark.parametrize(
    ("text", "output", "value"),
    [
        ('{"total": 3, "note": "```json {} ```"}', Invoice, Invoice(3, "```json {} ```")),
        ('Sure {name}! [1]\n```json\n{"total": 3}\n```\nAs in {"total": 0}.', Invoice, Invoice(3)),
        ('Here: {"total": 3}. Anything else?', Invoice, Invoice(3)),
        ('{"value": [{"total": 3}]}', list[Invoice], [Invoice(3)]),
        ('[{"total": 3}]', list[Invoice], [Invoice(3)]),
        ("```\n7\n```", int, 7),
    ],
)
async def test_structured_output_is_found_without_another_call(make, text, output, value):
    agent = make([text])
    assert await agent.run("read", output=output) == value
    assert agent.requests[0].prompt.params.schema.schema["type"] == "object"


@pytest.mark.parametrize(
    "text",
    [
        '{"value": [{"note": "a 27" monitor", "tags": []}]}',
        "[{'total': 3, 'tags': []}]",
        "- [ ] Pay",
        '```json\n[{"total": "3"}]\n```\nI could have said [{"total": 0}].',
        "I found none [1].",
    ],
)
@pytest.mark.parametrize("output", [list[Invoice], list[int]])
async def test_a_fragment_of_a_reply_is_no_answer(make, text, output):
    with pytest.raises(errors.StructuredOutputError):
        await make([text]).request_structured("read", output, max_fixes=0)


async def test_a_parameter_type_can_constrain_an_answer(make):
    schema = StructuredSchema("size", ToolParameterType.enum("S", "L"))
    assert await make(['"M"', '"L"']).run("which?", output=schema) == "L"


async def test_text_has_an_answer_that_an_interceptor_supplied(make):
    class Cache(Interceptor):
        async def model_call(self, request, proceed):
            known = request.prompt.messages[-1].tool_results
            return Message.assistant("5") if known else await proceed(request)

    agent = make([["Adding. ", ADD]], tools=[add], interceptors=[Cache()])
    async with agent.stream("go") as run:
        assert "".join([text async for text in run.text()]) == "Adding. 5"


async def test_a_stream_cannot_be_awaited_since_nothing_would_end_it(make):
    with pytest.raises(errors.AgentError, match="async with"):
        await make(["hi"]).stream("go")


async def test_structured_output_after_tools_and_a_fix(make):
    agent = make([ADD, '{"total": "5"}', '{"total": 5}'], tools=[add])
    response = await agent.request_structured("read", Invoice, session="s", request_id="r")
    assert (response.value, response.raw) == (Invoice(5), '{"total": 5}')
    first, _, fix = agent.requests
    assert first.prompt.params.schema is None and '"total"' in first.messages[0].text
    assert fix.prompt.params.schema and not fix.tools
    assert "total must be of type integer" in fix.messages[-1].text
    assert await agent.resume("s", output=Invoice) == Invoice(5)


async def test_fixes_are_bounded_and_a_part_of_broken_json_is_no_answer(make):
    agent = make(['{"lines": [{"total": 1}], "total":'] * 2, model=LLModel("mock", "m", []))
    with pytest.raises(errors.StructuredOutputError, match="no valid Invoice"):
        await agent.request_structured("read", Invoice, max_fixes=1)
    assert [request.prompt.params.schema for request in agent.requests] == [None, None]


async def test_a_schema_with_its_own_parser(make):
    schema = StructuredSchema("n", {"type": "object"}, lambda value: int(value["n"]))
    assert await make(['{"n": "x"}', '{"n": "4"}']).run("go", output=schema) == 4


@pytest.mark.parametrize(
    ("settings", "limit", "requests"),
    [
        ({"max_iterations": 2}, "iterations", 2),
        ({"limits": Limits(tokens=25)}, "tokens", 3),
        ({"limits": Limits(tool_calls=1)}, "tool_calls", 2),
    ],
)
async def test_limits_carry_what_was_reached_and_survive_a_resume(make, settings, limit, requests):
    agent = make(lambda request: reply("Working.", ADD, tokens=9), tools=[add], **settings)
    for attempt in agent.run("go", session="s"), agent.resume("s"):
        with pytest.raises(LimitExceeded) as caught:
            await attempt
        error = caught.value
        assert (error.limit, error.text, error.session) == (limit, "Working.", "s")
        assert error.usage.total_tokens == 10 * requests == 10 * len(agent.requests)
    assert await make(["Done."], tools=[add], store=agent.sessions.store).resume("s") == "Done."


async def test_the_time_limit_interrupts_a_tool(make):
    async def forever():
        await asyncio.Event().wait()

    agent = make([call("forever")], tools=[forever], limits=Limits(seconds=0.05))
    with pytest.raises(LimitExceeded, match="seconds"):
        await agent.run("go")


async def test_the_built_in_strategy_leaves_room_for_max_iterations(make):
    async def noop(): ...

    agent = make([*[call("noop")] * 520, "ok"], tools=[noop], max_iterations=521)
    assert await agent.run("go") == "ok"
    agent.requests[:-1] = []


async def test_a_stop_lets_the_tool_finish_and_can_be_resumed(make):
    handle, ran = RunHandle(), []

    def work():
        handle.stop()
        ran.append(1)

    agent = make([["On it.", call("work")], "Done."], tools=[work])
    with pytest.raises(AgentStopped) as caught:
        await agent.run("go", session="s", stop=handle)
    assert caught.value.text == "On it." and (await agent.session("s")).status == "stopped"
    assert await agent.resume("s") == "Done." and ran == [1]


async def test_concurrent_runs_do_not_mix(make):
    async def echo(request):
        await asyncio.sleep(0)
        return "+".join(message.text for message in request.messages)

    agent = make(echo)
    assert await asyncio.gather(*[agent.run(str(n)) for n in range(50)]) == [*map(str, range(50))]


async def test_run_sync_works_inside_a_running_loop_and_carries_context(make):
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")
    agent = make(lambda request: tenant.get())
    assert agent.run_sync("go", session="s") == "acme" == await agent.run("again", session="s")


def test_ctrl_c_cancels_run_sync_and_closes_the_journal():
    code = """
        import asyncio, koog, koog_testing as t
        async def wait():
            print("in", flush=True)
            await asyncio.sleep(60)
        agent = koog.AIAgent(t.MockClient([t.call("wait")]), model="mock:m", tools=[wait])
        try:
            agent.run_sync("go", session="s")
        except KeyboardInterrupt:
            print(asyncio.run(agent.session("s")).status)
    """
    code = "import signal; signal.signal(2, signal.default_int_handler)\n" + textwrap.dedent(code)
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "in\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == "cancelled\n"
    assert child.returncode == 0


@pytest.mark.parametrize(
    ("input", "options", "says"),
    [
        (None, {}, "not NoneType"),
        ({"q": 1}, {}, "not dict"),
        (["a", 1], {}, "not int"),
        ("  ", {}, "is empty"),
        ("go", {"sesion": "s"}, "Did you mean 'session'"),
        ("go", {"session": ""}, "session id"),
        ("go", {"request_id": "r"}, "session="),
    ],
)
async def test_bad_calls_name_their_cause(make, input, options, says):
    with pytest.raises(errors.ConfigError, match=says):
        await make(["ok"]).run(input, **options)


@pytest.mark.parametrize("store", ["", "agent.db"])
def test_a_store_that_is_no_url_is_never_taken_for_memory(make, store):
    with pytest.raises(errors.ConfigError, match="sqlite:///"):
        make(store=store)


async def test_logs_hold_no_prompts_or_arguments(make, caplog, capsys):
    def fail(word: str):
        raise ValueError(word)

    with caplog.at_level(logging.INFO, "koog"):
        await make([call("fail", word="private"), "ok"], tools=[fail]).run("private")
    assert "a tool raised" in caplog.text and "private" not in caplog.text
    assert capsys.readouterr() == ("", "")


def test_every_error_descends_from_koog_error():
    assert all(issubclass(getattr(errors, name), errors.KoogError) for name in errors.__all__)
