"""The checks on requests pass a good body, and reject it once it is spoilt."""

import json

import httpx
import pytest

from koog import Message, Prompt, ToolCall, ToolDescriptor, Usage
from support.providers import PROVIDERS

CALL = Message.assistant("Looking.", ToolCall("call00001", "find", {"q": 1}))
RESULT = Message.tool_result(id="call00001", tool="find", output="found")
HI = Message.user("Hi.")


async def body_of(name, *messages):
    provider, bodies = PROVIDERS[name], []

    def serve(request):
        bodies.append(json.loads(request.content))
        return provider.respond(request, Message("assistant", ["Done."], "stop", Usage(1, 1)))

    async with provider.client(transport=httpx.MockTransport(serve)) as client:
        await client.execute(Prompt(messages), provider.model, [ToolDescriptor("find")])
    return bodies[0]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("anthropic", '"max_tokens"', '"max_output_tokens"'),
        ("anthropic", '"max_tokens": 4096', '"max_tokens": 4096, "temperature": 1'),
        ("anthropic", '"role": "assistant"', '"role": "model"'),
        ("anthropic", '"tool_use_id"', '"tool_call_id"'),
        ("anthropic", '"input_schema"', '"parameters"'),
        ("anthropic", '{"q": 1}', '"{}"'),
        ("google", '"contents"', '"messages": [], "contents"'),
        ("google", '"args"', '"arguments"'),
        ("google", '"parametersJsonSchema"', '"schema"'),
        ("google", '{"output": "found"}', '"found"'),
        ("ollama", '"options"', '"temperature": 1, "options"'),
        ("ollama", '"options": {}', '"options": {"max_tokens": 1}'),
        ("ollama", '"role": "assistant"', '"role": "model"'),
        ("ollama", '"tool_name"', '"name"'),
        ("ollama", '"description"', '"summary"'),
        ("ollama", '{"q": 1}', '"{}"'),
        ("mistral", '"model"', '"max_completion_tokens": 1, "model"'),
        ("deepseek", '"tool_call_id"', '"call_id"'),
        ("responses", '"call_id"', '"tool_call_id"'),
    ],
)
async def test_the_sdks_types_reject(name, good, bad):
    text = json.dumps(await body_of(name, HI, CALL, RESULT))
    PROVIDERS[name].types(json.loads(text))
    with pytest.raises((AssertionError, ValueError)):
        PROVIDERS[name].types(json.loads(text.replace(good, bad)))


@pytest.mark.parametrize("name", PROVIDERS)
async def test_the_rules_reject_a_call_or_a_result_alone(name):
    for messages in [HI, CALL, HI], [HI, RESULT]:
        body = await body_of(name, *messages)
        with pytest.raises(AssertionError, match="without a"):
            PROVIDERS[name].rules(body)
