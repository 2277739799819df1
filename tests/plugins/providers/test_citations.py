"""Sources are parts of a reply, and the use of a provider's own tools is counted."""

import json

import httpx
import pytest

from koog import AIAgent, Message, Prompt, Usage
from koog.llm import StreamAccumulator
from koog.prompt import Citation
from koog.run import StreamChunkReceived
from support.openai_wire import said
from support.providers import PROVIDERS

TEXT = "Grüße 🌍. It rains in 東京."
SOURCE = Citation("https://example.com/rain", "Rain", start=9, end=len(TEXT))
CITED = Message("assistant", [TEXT, SOURCE], "stop", Usage(9, 9))
HELLO = Prompt([Message.user("Hello.")])


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("name", sorted(PROVIDERS.keys() - {"ollama"}))
async def test_a_citation_is_stored_and_streamed(name, stream):
    provider = PROVIDERS[name]
    transport = httpx.MockTransport(lambda request: provider.respond(request, CITED))
    agent = AIAgent(provider.client(transport=transport), model=provider.model)
    if stream:
        async with agent.stream("Rain?", session="s") as run:
            chunks = [each.chunk async for each in run if isinstance(each, StreamChunkReceived)]
        assert [chunk for chunk in chunks if isinstance(chunk, Citation)] == [SOURCE]
    else:
        await agent.run("Rain?", session="s")
    stored = json.dumps((await agent.session("s")).messages[-1].to_json())
    reply = Message.from_json(json.loads(stored))
    assert reply.citations == (SOURCE,)
    assert reply.text[SOURCE.start : SOURCE.end] == "It rains in 東京."


def test_a_stream_without_its_message_keeps_citations():
    accumulator = StreamAccumulator()
    accumulator.push(SOURCE)
    assert accumulator.to_completion().citations == (SOURCE,)


async def reply_to(wire, name, *answers, id="m"):
    wire.add(*answers)
    async with PROVIDERS[name].client(wire.url) as client:
        return await client.execute(HELLO, client.model(id))


async def test_a_paused_turn_adds_up_its_use_but_not_its_window(wire):
    def turn(stop, tokens, *blocks):
        usage = {
            "input_tokens": tokens,
            "output_tokens": 10,
            "cache_creation_input_tokens": 30,
            "cache_creation": {"ephemeral_1h_input_tokens": 20},
            "server_tool_use": {"web_search_requests": 2},
        }
        return {"content": blocks, "stop_reason": stop, "usage": usage}

    code = {"type": "server_tool_use", "id": "s", "name": "bash_code_execution", "input": {}}
    cited = {"type": "text", "text": "Rain.", "citations": [{"url": "u", "cited_text": "wet"}]}
    first = turn("pause_turn", 1000, {"type": "text", "text": "Looking. "}, code)
    wire.add(first, turn("end_turn", 1500, cited))
    client = PROVIDERS["anthropic"].client(wire.url)
    reply = (await AIAgent(client, model="anthropic:m").run_turn("Rain?")).message
    assert reply.citations == (Citation("u", None, "wet", 9, 14),)
    assert reply.usage == Usage(
        2560,
        20,
        cache_write_tokens=60,
        long_cache_write_tokens=40,
        web_searches=4,
        code_executions=1,
        context_tokens=1540,
    )
    assert Message.from_json(reply.to_json()).usage == reply.usage


async def test_responses_counts_searches_and_places_citations_past_commentary(wire):
    answer = said("Rain.")
    note = {"type": "url_citation", "url": "u", "title": "t", "start_index": 0, "end_index": 4}
    answer["content"][0]["annotations"] = [note]
    items = [
        said("Let me look.", phase="commentary"),
        {"type": "web_search_call", "action": {"type": "search"}},
        {"type": "web_search_call", "action": {"type": "open_page"}},
        {"type": "code_interpreter_call"},
        said("So: "),
        answer,
    ]
    body = {"output": items, "usage": {"input_tokens": 5, "output_tokens": 2}}
    reply = await reply_to(wire, "responses", body)
    assert (reply.text, reply.citations) == ("So: Rain.", (Citation("u", "t", None, 4, 8),))
    assert reply.usage == Usage(5, 2, web_searches=1, code_executions=1)


@pytest.mark.parametrize(
    ("id", "searches"), [("gemini-3.5-flash", 2), ("gemini-2.5-flash-lite", 1)]
)
async def test_gemini_counts_what_it_bills(wire, id, searches):
    parts = [{"executableCode": {"code": "1"}}, {"text": "Rain."}]
    grounding = {"webSearchQueries": ["a", "b"], "groundingChunks": [{"web": {"uri": "u"}}]}
    candidate = {"content": {"parts": parts}, "groundingMetadata": grounding}
    counts = {"promptTokenCount": 5, "toolUsePromptTokenCount": 900, "candidatesTokenCount": 2}
    body = {"candidates": [candidate | {"finishReason": "STOP"}], "usageMetadata": counts}
    reply = await reply_to(wire, "google", body, id=id)
    assert reply.citations == (Citation("u"),)
    assert reply.usage == Usage(905, 2, web_searches=searches, code_executions=1, context_tokens=7)
