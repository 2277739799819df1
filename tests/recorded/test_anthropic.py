"""Real replies of the Messages API. The official SDK says what each stream adds up to."""

import anthropic
import httpx2
import pytest

from koog.prompt import Reasoning
from support.providers import PROVIDERS
from support.replays import exchanges, next_request, replay, splits

ANTHROPIC = PROVIDERS["anthropic"]


def by_the_sdk(stream):
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, text=stream, headers=headers))
    sdk = anthropic.Anthropic(api_key="key", http_client=httpx2.Client(transport=transport))
    with sdk.beta.messages.stream(model="recorded", max_tokens=1, messages=[]) as events:
        return events.get_final_message().model_dump(
            mode="json", exclude_unset=True, warnings=False
        )


def without_nulls(block):
    return {key: value for key, value in block.items() if value is not None and value != []}


@pytest.mark.parametrize("exchange", exchanges("anthropic"))
async def test_a_reply_is_read_whole_and_goes_back_unchanged(exchange):
    expected = answer = exchange["response"]
    if isinstance(answer, str):
        expected, (answer, *others) = by_the_sdk(answer), splits(answer.encode())
    else:
        others = []
    reply, _ = await replay(ANTHROPIC, answer)
    for pieces in others:
        assert (await replay(ANTHROPIC, pieces))[0] == reply

    blocks, usage = expected["content"], expected["usage"]
    assert reply.text == "".join(block["text"] for block in blocks if block["type"] == "text")
    assert [(call.id, call.tool, call.arguments) for call in reply.tool_calls] == [
        (block["id"], block["name"], block["input"])
        for block in blocks
        if block["type"] == "tool_use"
    ]
    assert [part.text for part in reply.parts if isinstance(part, Reasoning)] == [
        block["thinking"] for block in blocks if block["type"] == "thinking"
    ]
    assert [(each.url, reply.text[each.start : each.end]) for each in reply.citations] == [
        (source.get("url"), block["text"])
        for block in blocks
        for source in block.get("citations") or ()
    ]
    searches = (usage.get("server_tool_use") or {}).get("web_search_requests", 0)
    assert reply.usage.web_searches == searches
    assert reply.finish_reason == ("tool_calls" if reply.tool_calls else "stop")
    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    assert (reply.usage.cached_input_tokens, reply.usage.cache_write_tokens) == (read, written)
    assert reply.usage.input_tokens == usage["input_tokens"] + read + written
    assert reply.usage.output_tokens == usage["output_tokens"]
    details = usage.get("output_tokens_details") or {}
    assert reply.usage.reasoning_tokens == details.get("thinking_tokens", 0)

    sent = (await next_request(ANTHROPIC, reply, answer))["messages"][1]["content"]
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    assert list(map(without_nulls, sent)) == list(map(without_nulls, kept))
