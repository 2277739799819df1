import json

import pytest

from koog import AIAgent, Message, Prompt, ToolDescriptor, Usage, tool
from koog.errors import (
    ModelRefused,
    OutputTruncated,
    ProviderUnavailable,
    RateLimitError,
    ResponseError,
)
from support.openai_wire import HELLO, client_for, completion, delta, end, streamed
from support.wire import Reply, sse

QUICK = {"initial_delay": 0}


def piece(arguments=None, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


@pytest.mark.parametrize(
    "frames",
    [
        [piece('{"n":', "f", id="a"), piece("1}"), piece('{"n":2}', "f", id="b")],
        [
            piece('{"n":1}', "f", id="a"),
            piece('{"n":1}', "f", id="a"),
            piece('{"n":2}', "f", id="b"),
        ],
        [piece('{"n":1}', "f", index=0), piece('{"n":2}', "f", index=0)],
        [piece('{"n":1}', "f", id="a", index=3), piece('{"n":2}', "f", id="a", index=7)],
        [piece("", "f", id="a"), piece('{"n":1}'), piece("", "f", id="a"), piece('{"n":2}')],
        [piece('{"n":', "f", id="a"), piece("1}", "f", id="a"), piece({"n": 2}, "f", id="b")],
        [piece('{"n":', "f", index=0), piece("1}", index=1), piece('{"n":2}', "f", index=2)],
        [piece('{"n":', "f", id="a"), piece("1}", id="x"), piece('{"n":2}', "f", id="b")],
        [
            piece('{"n":', "f", index=0),
            piece('{"n":', "f", index=1),
            piece("1}", index=0),
            piece("2}", index=1),
        ],
        [
            piece('{"n":', "f", id="a", index=0),
            piece('{"n":', "f", id="b", index=0),
            piece("1}", id="a", index=0),
            piece("2}", id="b", index=0),
        ],
    ],
)
async def test_loosely_numbered_calls_are_told_apart(wire, frames):
    wire.add(sse(*frames, *end("tool_calls")))
    reply = await streamed(client_for(wire))
    assert [(c.tool, c.arguments) for c in reply.tool_calls] == [("f", {"n": 1}), ("f", {"n": 2})]


@pytest.mark.parametrize(("sent", "read"), [("", {}), (None, {}), ({"n": "0042"}, {"n": "0042"})])
async def test_arguments_in_other_shapes(wire, sent, read):
    client = client_for(wire)
    wire.add(
        completion(None, tool_calls=[{"id": "a", "function": {"name": "f", "arguments": sent}}])
    )
    wire.add(sse(piece(sent, "f", id="a"), *end()))
    plain = await client.execute(HELLO, client.model("m"))
    assert plain == await streamed(client)
    assert (plain.tool_calls[0].arguments, plain.finish_reason) == (read, "tool_calls")


async def test_usage_is_a_running_total_and_may_come_after_the_end(wire):
    def usage(n):
        return {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": n}}

    client = client_for(wire)
    wire.add(*[sse(usage(0), delta(content="a"), usage(1), end()[0], usage(2), "[DONE]")] * 2)
    assert (await streamed(client)).usage == Usage(10, 2)
    await streamed(client)
    assert wire.requests[0].port == wire.requests[1].port


async def test_a_cut_off_call_never_runs_and_is_not_replayed(wire):
    @tool
    def send(text: str) -> str:
        """Send."""
        pytest.fail("it ran")

    wire.add(sse(piece('{"text":"Dear', "send", id="a"), *end("length")))
    wire.add(sse(delta(content="Sorry."), *end()))
    async with AIAgent(client_for(wire), model="openai:m", tools=[send]).stream("go") as run:
        assert [text async for text in run.text()] == ["Sorry."]
    _, asked, answered = wire.requests[1].json["messages"]
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {}
    assert "cut off" in answered["content"]


@pytest.mark.parametrize("hang_up", [False, True])
async def test_a_stream_needs_a_finish_reason_or_done(wire, hang_up):
    client, text = client_for(wire), delta(content="Your balance is 1")
    wire.add(*[sse(text, *last, hang_up=hang_up) for last in ((), end()[:1], end()[1:])])
    with pytest.raises(ProviderUnavailable):
        await streamed(client)
    for _ in range(2):
        assert (await streamed(client)).finish_reason == "stop"


async def test_an_error_in_a_stream_is_retried_only_before_any_text(wire):
    client, error = (
        client_for(wire, retry=QUICK),
        {"error": {"message": "sk-test-key", "code": 429}},
    )
    wire.add(sse(delta(role="assistant", content=""), error), sse(delta(content="Hello"), *end()))
    assert (await streamed(client)).text == "Hello"
    wire.add(sse(delta(content="Hel"), error), sse(delta(content="Hello"), *end()))
    with pytest.raises(RateLimitError, match=r"\*\*\*"):
        await streamed(client)
    assert len(wire.requests) == 3


async def test_line_separators_survive_a_byte_at_a_time(wire):
    wire.add(sse(delta(content="a\u2028b\x85c"), *end(), size=1))
    assert (await streamed(client_for(wire))).text == "a\u2028b\x85c"


async def test_blank_ids_and_names_are_repaired_before_they_are_replayed(wire):
    wire.add(completion(None, tool_calls=[{"id": "", "function": {"name": ""}}]), completion())
    await AIAgent(client_for(wire), model="openai:m").run("go")
    _, asked, answered = wire.requests[1].json["messages"]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != ""
    assert "names no tool" in answered["content"]


async def test_a_refused_name_is_an_alias_on_the_wire_alone(wire):
    def call_it(request):
        return sse(piece("{}", request.json["tools"][0]["function"]["name"], id="a"), *end())

    wire.responder = call_it
    reply = await streamed(client_for(wire), tools=[ToolDescriptor("crm.find")])
    assert reply.tool_calls[0].tool == "crm.find"
    assert b"crm.find" not in wire.requests[0].content


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (completion(None, refusal="No."), ModelRefused),
        ({"choices": [{"finish_reason": "content_filter"}]}, ModelRefused),
        (completion("Half", "length"), OutputTruncated),
        (completion("Half", "model_length"), OutputTruncated),
        (completion("Half", "error"), ProviderUnavailable),
        (completion("Half", "insufficient_system_resource"), ProviderUnavailable),
        ({"error": {"message": "slow down", "code": 429}}, RateLimitError),
        ({"choices": None}, ResponseError),
        (completion(5), ResponseError),
        (completion(usage={"prompt_tokens": -1}), ResponseError),
        ([], ResponseError),
    ],
)
async def test_a_failure_never_passes_for_an_answer(wire, body, error):
    wire.add(body)
    with pytest.raises(error):
        await AIAgent(client_for(wire), model="openai:m").run("go")


def detail(**fields):
    return {"type": "reasoning.text", "index": 0, **fields}


def thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


@pytest.mark.parametrize(
    ("provider", "pieces", "replayed"),
    [
        ("deepseek", [{"reasoning_content": t} for t in ("se", "cret")], "secret"),
        ("mistral", [{"content": [thinking(t)]} for t in ("se", "cret")], [thinking("secret")]),
        (
            "openrouter",
            [{"reasoning_details": [d]} for d in (detail(text="se"), detail(text="cret"))]
            + [{"reasoning_details": [detail(signature="c2ln")]}],
            [detail(text="secret", signature="c2ln")],
        ),
    ],
)
async def test_reasoning_goes_back_whole_to_its_issuer_alone(wire, provider, pieces, replayed):
    wire.add(sse(*[delta(**each) for each in pieces], piece("{}", "f", id="a"), *end()))
    wire.responder = lambda _: completion()
    reply = Message.from_json((await streamed(client_for(wire, provider))).to_json())
    prompt = Prompt([*HELLO.messages, reply, Message.tool_result(tool="f", output="1", id="a")])
    for client in client_for(wire, provider), client_for(wire, "alibaba"):
        await client.execute(prompt, client.model("m"))
    assert wire.requests[1].json["messages"][1][next(iter(pieces[0]))] == replayed
    assert b"secret" not in wire.requests[2].content


def slowly(*frames):
    pieces = [each for piece in sse(*frames).body for each in (piece, 0.02)]
    return Reply(tuple(pieces), headers={"content-type": "text/event-stream"})


@pytest.mark.parametrize(
    "empty",
    [delta(), delta(role="assistant", content="", tool_calls=None), {"choices": [], "usage": None}],
)
async def test_a_stream_of_empty_chunks_times_out(wire, empty):
    wire.add(slowly(*[empty] * 100, delta(content="late"), *end()))
    with pytest.raises(ProviderUnavailable, match="keep-alives|Timeout"):
        await streamed(client_for(wire, timeout=0.2))


async def test_a_long_stream_of_reasoning_is_not_taken_for_keep_alives(wire):
    wire.add(slowly(*[delta(content="", reasoning="hm")] * 40, delta(content="Hi"), *end()))
    assert (await streamed(client_for(wire, timeout=0.5))).text == "Hi"
