"""Only the answer is the answer: not commentary, not a thought in tags."""

import json
from dataclasses import dataclass

import pytest
from openai.types.responses.response_create_params import ResponseCreateParams

from koog import AIAgent, Message, ToolDescriptor, tool
from koog.errors import OutputTruncated
from koog.llm import ReasoningDelta, TextDelta
from koog.prompt import Reasoning, Text
from support.openai_wire import (
    HELLO,
    canned,
    client_for,
    completion,
    delta,
    end,
    response,
    said,
    streamed,
)
from support.sdk_types import check
from support.wire import sse

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "look", "arguments": "{}"}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


def commentary(text):
    return said(text, id="msg_1", phase="commentary")


def final(text):
    return said(text, id="msg_2", phase="final_answer")


def reply_of(*items, stream):
    if not stream:
        return response(*items)
    frames = []
    for item in items:
        frames.append({"type": "response.output_item.added", "item": item | {"content": []}})
        for content in item.get("content", ()):
            frames.append({"type": "response.output_text.delta", "delta": content["text"]})
        frames.append({"type": "response.output_item.done", "item": item})
    return sse(*frames, {"type": "response.completed", "response": response(*items)})


async def answer_of(agent, stream, **options):
    if not stream:
        return await agent.run("Go.", **options)
    async with agent.stream("Go.", **options) as run:
        text = "".join([token async for token in run.text()])
    assert text == run.result.message.text
    return run.result.output


@both_ways
async def test_commentary_is_not_part_of_the_answer(wire, stream):
    wire.add(reply_of(commentary("Let me work it out."), final("42"), stream=stream))
    assert await answer_of(AIAgent(client_for(wire), model="openai:gpt-6-luna"), stream) == "42"


@both_ways
async def test_a_draft_in_commentary_is_not_the_output(wire, stream):
    @dataclass
    class Sum:
        total: int

    draft = commentary('Perhaps {"total": 1000}.')  # of two values, the longer would win
    wire.add(reply_of(draft, final('{"total": 42}'), stream=stream))
    agent = AIAgent(client_for(wire), model="openai:gpt-6-luna")
    assert await answer_of(agent, stream, output=Sum) == Sum(42)


@both_ways
async def test_commentary_with_nothing_after_it_is_the_answer(wire, stream):
    wire.add(reply_of(commentary("It is 42."), stream=stream))
    agent = AIAgent(client_for(wire), model="openai:gpt-6-luna")
    assert await answer_of(agent, stream) == "It is 42."


@both_ways
@pytest.mark.parametrize("before", [[], [THOUGHT]])
async def test_stored_commentary_goes_back_with_its_phase(wire, tmp_path, before, stream):
    @tool
    def look() -> str:
        """Look."""
        return "42"

    wire.add(reply_of(*before, commentary("Looking."), CALL, stream=stream))
    wire.add(reply_of(commentary("Found it."), final("42"), stream=stream), response(final("ok")))
    settings = {"model": "openai:gpt-6-luna", "store": f"sqlite:///{tmp_path}/agent.db"}
    async with AIAgent(client_for(wire), tools=[look], **settings) as agent:
        assert await answer_of(agent, stream, session="s") == "42"
    async with AIAgent(client_for(wire), tools=[look], **settings) as agent:
        await agent.run("Thanks.", session="s")
    body = wire.requests[-1].json
    check(body, ResponseCreateParams)
    sent = [item for item in body["input"] if item.get("role") == "assistant"]
    assert [item["phase"] for item in sent] == ["commentary", "commentary", "final_answer"]
    for item, text in zip(sent, ["Looking.", "Found it.", "42"], strict=True):
        assert text in json.dumps(item["content"])


async def test_commentary_streams_as_reasoning(wire):
    wire.add(reply_of(commentary("Hm."), final("42"), stream=True))
    client = client_for(wire)
    chunks = [chunk async for chunk in client.stream(HELLO, client.model("gpt-6-luna"))]
    assert chunks[:2] == [ReasoningDelta("Hm."), TextDelta("42")]


def in_tokens(text, size, reason="stop"):
    tokens = [text[at : at + size] for at in range(0, len(text), size)]
    return sse(*[delta(content=token) for token in tokens], *end(reason))


@pytest.mark.parametrize(
    ("content", "thought", "answer"),
    [
        ("<think>private</think>Hi", "private", "Hi"),
        ("\n<think>a < b </t </think>\n\nHi </think> ", "a < b </t ", "Hi </think> "),
        ("<think>\n\n</think>\n\nHi", "", "Hi"),
        ("Use <think>this</think> tag.", "", "Use <think>this</think> tag."),
        (" <thing>", "", " <thing>"),
        ("<thi", "", "<thi"),
        ("<think> opens a thought.", "", "<think> opens a thought."),
    ],
)
async def test_a_thought_in_tags_is_reasoning_however_it_is_cut(wire, content, thought, answer):
    client = client_for(wire)
    wire.add(completion(content))
    reply = await client.execute(HELLO, client.model("m"))
    expected = [(Reasoning, thought)] * bool(thought) + [(Text, answer)]
    assert [(type(part), part.text) for part in reply.parts] == expected
    for size in 1, 3, 100:
        wire.add(in_tokens(content, size))
        assert await streamed(client) == reply


async def test_a_thought_in_tags_streams_as_reasoning_and_goes_back_in_tags(wire):
    wire.add(in_tokens("<think>a < b</think>Hi", 2), completion())
    client = client_for(wire)
    chunks = [chunk async for chunk in client.stream(HELLO, client.model("m"))]
    assert "".join(each.token for each in chunks if isinstance(each, ReasoningDelta)) == "a < b"
    prompt = HELLO.append(chunks[-1].message).append(Message.user("More."))
    await client.execute(prompt, client.model("m"))
    assert wire.requests[-1].json["messages"][1]["content"] == "<think>a < b</think>Hi"


async def test_a_thought_that_is_cut_off_stays_private(wire):
    wire.add(in_tokens("<think>priv", 2, "length"), completion("<think>priv", "length"))
    assert (await streamed(client_for(wire))).text == ""
    with pytest.raises(OutputTruncated):
        await AIAgent(client_for(wire), model="openai:m").run("Go.")


@both_ways
async def test_a_call_that_the_server_left_as_text_is_warned_of(wire, stream):
    text = '<tool_call>{"name": "look", "arguments": {}}</tool_call>\n'
    wire.add(in_tokens(text, 9) if stream else completion(text))
    client = client_for(wire)
    tools = [ToolDescriptor("look")]
    ask = (
        streamed(client, tools=tools) if stream else client.execute(HELLO, client.model("m"), tools)
    )
    with pytest.warns(UserWarning, match="does not parse the calls of openai:m"):
        reply = await ask
    assert (reply.text, list(reply.tool_calls)) == (text, [])


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    ("arguments", "read"),
    [(json.dumps('{"sku": 1}'), {"sku": 1}), ('"sku"', None), ('""', None), ('"{\\"a', None)],
)
async def test_arguments_that_are_encoded_twice_are_read(api, arguments, read):
    call = {"id": "c", "function": {"name": "look", "arguments": arguments}}
    body = completion(tool_calls=[call]) | response(CALL | {"arguments": arguments})
    client = canned("openai", body, api=api)
    (found,) = (await client.execute(HELLO, client.model("m"))).tool_calls
    assert (None if found.problem else found.arguments) == read


async def test_streamed_arguments_that_are_encoded_twice_are_read(wire):
    twice = json.dumps('{"sku": 1}')
    first = {"index": 0, "id": "c", "function": {"name": "look", "arguments": twice[:5]}}
    second = {"index": 0, "function": {"arguments": twice[5:]}}
    wire.add(sse(delta(tool_calls=[first]), delta(tool_calls=[second]), *end("tool_calls")))
    client = client_for(wire)
    *_, finish = [chunk async for chunk in client.stream(HELLO, client.model("m"))]
    assert finish.message.tool_calls[0].arguments == {"sku": 1}
