"""Real replies of Bedrock. botocore's parser says what each one holds."""

import base64
import json

import httpx
import pytest
from botocore.eventstream import EventStream
from botocore.parsers import EventStreamJSONParser

from koog import Prompt
from koog.errors import ModelUnavailable, RequestRejected
from koog.prompt import Reasoning
from support import converse
from support.providers import PROVIDERS
from support.replays import QUESTION, exchanges, next_request, replay, splits

BEDROCK = PROVIDERS["bedrock"]
CONVERSE = exchanges("bedrock-converse")


def by_botocore(data):
    """Return the text, the reasoning, the calls, the signatures and the usage of a stream."""

    class Raw:
        def stream(self):
            yield data

    shape = converse.operation("ConverseStream").output_shape.members["stream"]
    text, thought, calls, signatures, usage = "", "", [], [], None
    for event in EventStream(Raw(), shape, EventStreamJSONParser(), "ConverseStream"):
        if call := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
            calls.append([call["toolUseId"], call["name"], ""])
        delta = event.get("contentBlockDelta", {}).get("delta", {})
        text += delta.get("text", "")
        thought += delta.get("reasoningContent", {}).get("text", "")
        signatures.append(delta.get("reasoningContent", {}).get("signature"))
        if "toolUse" in delta:
            calls[-1][2] += delta["toolUse"]["input"]
        usage = event.get("metadata", {}).get("usage", usage)
    calls = [(id, name, json.loads(arguments or "{}")) for id, name, arguments in calls]
    return text, thought, calls, signatures, usage


def of_a_whole_reply(body):
    blocks = body["output"]["message"]["content"]
    thoughts = [b["reasoningContent"]["reasoningText"] for b in blocks if "reasoningContent" in b]
    calls = [block["toolUse"] for block in blocks if "toolUse" in block]
    return (
        "".join(block.get("text", "") for block in blocks),
        "".join(each["text"] for each in thoughts),
        [(call["toolUseId"], call["name"], call["input"]) for call in calls],
        [each.get("signature") for each in thoughts],
        body["usage"],
    )


@pytest.mark.parametrize("exchange", [each for each in CONVERSE if each["status"] == 200])
async def test_a_reply_is_read_whole_and_goes_back_signed(exchange):
    answer, others = exchange["response"], []
    if exchange["url"].endswith("-stream"):
        data = base64.b64decode(answer)
        expected, (answer, *others) = by_botocore(data), splits(data)
    else:
        answer = json.loads(answer) if isinstance(answer, str) else answer
        expected = of_a_whole_reply(answer)
    text, thought, calls, signatures, usage = expected
    reply, _ = await replay(BEDROCK, answer)
    for pieces in others:
        assert (await replay(BEDROCK, pieces))[0] == reply

    assert reply.text == text
    assert "".join(part.text for part in reply.parts if isinstance(part, Reasoning)) == thought
    assert [(call.id, call.tool, call.arguments) for call in reply.tool_calls] == calls
    assert reply.usage.total_tokens == usage["totalTokens"]
    assert reply.usage.output_tokens == usage["outputTokens"]
    assert reply.usage.cached_input_tokens == usage.get("cacheReadInputTokens", 0)

    request = await next_request(BEDROCK, reply, answer)
    BEDROCK.check(request)
    assert all(signature in json.dumps(request) for signature in filter(None, signatures))


@pytest.mark.parametrize("exchange", [each for each in CONVERSE if each["status"] != 200])
async def test_an_error_has_its_class(exchange):
    words = exchange["response"]["message"]
    answer = httpx.Response(exchange["status"], json=exchange["response"])
    client = BEDROCK.client(transport=httpx.MockTransport(lambda _: answer))
    with pytest.raises(ModelUnavailable if "identifier" in words else RequestRejected) as caught:
        await client.execute(Prompt([QUESTION]), BEDROCK.model)
    assert words in str(caught.value)


@pytest.mark.parametrize("exchange", exchanges("bedrock-responses"))
async def test_a_reply_of_responses_is_read_whole(exchange):
    from openai.types.responses import Response

    provider, answer = PROVIDERS["bedrock-responses"], exchange["response"]
    reply, _ = await replay(provider, answer)
    theirs = Response.construct(**answer)
    assert reply.text == theirs.output_text
    assert [call.id for call in reply.tool_calls] == [
        item.call_id for item in theirs.output if item.type == "function_call"
    ]
    assert reply.usage.total_tokens == theirs.usage.total_tokens
    provider.types(await next_request(provider, reply, answer))
