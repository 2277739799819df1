"""Real replies of the Gemini API and of Vertex AI. The official SDK says what each one holds."""

import json

import httpx
import pytest
from google.genai.types import GenerateContentResponse

from koog import Prompt
from koog.errors import RequestRejected
from koog.prompt import Reasoning
from support.providers import PROVIDERS
from support.replays import QUESTION, exchanges, frames, next_request, replay, splits

EXCHANGES = [(PROVIDERS[name], each) for name in ("google", "vertex") for each in exchanges(name)]
REPLIES = [(provider, each) for provider, each in EXCHANGES if each["status"] == 200]
ERRORS = [(provider, each) for provider, each in EXCHANGES if each["status"] != 200]


def gist(reply):
    """The reply without the ids that we mint."""
    stored = reply.to_json()
    return stored | {"parts": [part | {"id": ""} for part in stored["parts"]]}


def marked(parts):
    """Each part that is signed or is not text, without a call's id."""
    for part in parts:
        if "functionCall" in part:
            yield part | {"functionCall": part["functionCall"] | {"id": ""}}
        elif "thoughtSignature" in part or "text" not in part:
            yield part


@pytest.mark.parametrize(("provider", "exchange"), REPLIES)
async def test_a_reply_is_read_whole_and_its_signatures_go_back_in_place(provider, exchange):
    answer = exchange["response"]
    if isinstance(answer, str):
        wire, (answer, *others) = frames(answer), splits(answer.encode())
    else:
        wire, others = [answer], []
    reply, _ = await replay(provider, answer)
    for pieces in others:
        assert gist((await replay(provider, pieces))[0]) == gist(reply)

    parsed = [GenerateContentResponse._from_response(response=f, kwargs={}) for f in wire]
    assert reply.text == "".join(each.text or "" for each in parsed)
    calls = [call for each in parsed for call in each.function_calls or ()]
    for ours, theirs in zip(reply.tool_calls, calls, strict=True):
        assert (ours.id, ours.tool, ours.arguments) == (
            theirs.id or ours.id,
            theirs.name,
            theirs.args,
        )
    thoughts = [part.text for each in parsed for part in each.parts or () if part.thought]
    assert "".join(p.text for p in reply.parts if isinstance(p, Reasoning)) == "".join(thoughts)
    grounds = [each.candidates[0].grounding_metadata for each in parsed if each.candidates]
    supports = [one for each in filter(None, grounds) for one in each.grounding_supports or ()]
    assert [reply.text[each.start : each.end] for each in reply.citations if each.end] == [
        support.segment.text for support in supports for _ in support.grounding_chunk_indices
    ]
    usage = parsed[-1].usage_metadata
    assert reply.usage.total_tokens == usage.total_token_count
    assert reply.usage.reasoning_tokens == (usage.thoughts_token_count or 0)
    assert reply.usage.cached_input_tokens == (usage.cached_content_token_count or 0)
    assert reply.usage.output_tokens - reply.usage.reasoning_tokens == (
        usage.candidates_token_count or 0
    )
    if parsed[-1].candidates[0].finish_reason in ("SAFETY", "MODEL_ARMOR"):
        assert reply.finish_reason == "content_filter"
        return
    assert reply.finish_reason == ("tool_calls" if calls else "stop")

    request = await next_request(provider, reply, answer)
    provider.check(request)
    sent = [
        part for each in request["contents"] if each["role"] == "model" for part in each["parts"]
    ]
    got = [part for each in wire for part in each["candidates"][0]["content"].get("parts", ())]
    if "thoughtSignature" not in json.dumps(got):  # an older model, whose calls get a stand-in
        sent = [{k: v for k, v in part.items() if k != "thoughtSignature"} for part in sent]
    assert list(marked(sent)) == list(marked(got))


@pytest.mark.parametrize(("provider", "exchange"), ERRORS)
async def test_an_error_has_its_class(provider, exchange):
    answer = httpx.Response(exchange["status"], json=exchange["response"])
    client = provider.client(transport=httpx.MockTransport(lambda _: answer))
    with pytest.raises(RequestRejected) as caught:
        await client.execute(Prompt([QUESTION]), provider.model)
    assert exchange["response"]["error"]["message"] in str(caught.value)
