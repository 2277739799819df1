"""Whatever a server sends, we get a typed error or a reply that can be stored and sent on."""

import json

import httpx
import pytest

from koog import Message, Prompt, ToolCall, Usage
from koog.errors import ProviderError
from koog.llm import StreamAccumulator
from koog.prompt import Citation, ProviderData, Reasoning
from support import converse
from support.providers import PROVIDERS

THOUGHT = Reasoning("Hm.", provider_data=ProviderData("service", {"signature": "c2ln"}))
SOURCE = Citation("https://example.com", "A page", "So.", 0, 3)
REPLY = Message(
    "assistant", [THOUGHT, "Hi.", SOURCE, ToolCall("a", "t", {"q": 1})], "tool_calls", Usage(9, 9)
)
HI = Message.user("Hi.")
WRONG = [None, -7, 1.5, "x", [], ["x"], {"x": 1}]


def damaged(value):
    """Every copy of the JSON with one value replaced or left out."""
    yield from WRONG
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: each} for each in damaged(inner))
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from ([*value[:at], each, *value[at + 1 :]] for each in damaged(inner))


def damaged_streams(frames):
    for at, frame in enumerate(frames):
        if b"{" in frame:
            start, end = frame.index(b"{"), frame.rindex(b"}") + 1
            for each in damaged(json.loads(frame[start:end])):
                changed = frame[:start] + json.dumps(each).encode() + frame[end:]
                yield b"".join([*frames[:at], changed, *frames[at + 1 :]])


def damaged_binary_streams(events):
    frames = [converse.frame(*event) for event in events]
    for at, (name, payload) in enumerate(events):
        for each in damaged(payload):
            yield b"".join([*frames[:at], converse.frame(name, each), *frames[at + 1 :]])
    whole = b"".join(frames)
    for at in range(0, len(whole), 37):
        yield whole[:at] + b"\xff" + whole[at + 1 :]


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    "name",
    ["openai", "responses", "mistral", "openrouter", "anthropic", "google", "ollama", "bedrock"],
)
async def test_one_wrong_value(name, stream):
    provider, answers = PROVIDERS[name], []

    def serve(request):
        return answers.pop() if answers else provider.respond(request, REPLY)

    async def ask():
        if not stream:
            return await client.execute(Prompt([HI]), model)
        accumulator = StreamAccumulator()
        async for chunk in client.stream(Prompt([HI]), model):
            accumulator.push(chunk)
        return accumulator.to_message()

    if stream and name == "bedrock":
        bodies = list(damaged_binary_streams(list(provider.dialect.events(REPLY))))
    elif stream:
        bodies = list(damaged_streams(provider.dialect.encode_stream(REPLY)))
    else:
        bodies = [json.dumps(each) for each in damaged(provider.dialect.encode_reply(REPLY))]
    async with provider.client(transport=httpx.MockTransport(serve)) as client:
        model, errors = client.model("m"), 0
        for body in bodies:
            answers.append(httpx.Response(200, content=body))
            try:
                reply = await ask()
            except ProviderError:
                errors += 1
                continue
            stored = reply.to_json()
            assert Message.from_json(json.loads(json.dumps(stored))) == reply, body
            assert min(stored.get("usage", {}).values(), default=0) >= 0, body
            await client.execute(Prompt([HI, reply, HI]), model)
    assert errors
