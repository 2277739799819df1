"""Scripts and clients for tests of OpenAI's dialects."""

import json

import httpx

from koog import Message, Prompt, default_host
from koog.llm import StreamAccumulator

HELLO = Prompt([Message.user("hello")])


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def end(reason="stop"):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}, "[DONE]"


def completion(content="ok", reason="stop", usage=None, **fields):
    message = {"role": "assistant", "content": content, **fields}
    return {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}


def response(*items, **fields):
    return {"status": "completed", "output": list(items), **fields}


def said(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def client_for(wire, provider="openai", **options):
    options = {"base_url": wire.url, "api_key": "sk-test-key", "retry": False, **options}
    return default_host().create("clients", provider, **options)


def canned(provider, body, status=200, size=None, **options):
    """A client that gets `body`: JSON, or the text of a stream in pieces of `size` bytes."""

    async def pieces():
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        for at in range(0, len(data), size or len(data)):
            yield data[at : at + (size or len(data))]

    transport = httpx.MockTransport(lambda _: httpx.Response(status, content=pieces()))
    options |= {"base_url": "http://127.0.0.1", "api_key": "test", "retry": False}
    return default_host().create("clients", provider, transport=transport, **options)


async def streamed(client, prompt=HELLO, model="m", tools=()):
    """Return a stream's message, after checking that its deltas tell the same story."""
    whole = StreamAccumulator()
    async for chunk in client.stream(prompt, client.model(model), tools):
        whole.push(chunk)
    reply = whole.to_message()
    assert whole.text == reply.text
    assert [(c.id, c.name) for c in whole.tool_calls] == [(c.id, c.tool) for c in reply.tool_calls]
    for seen, call in zip(whole.tool_calls, reply.tool_calls, strict=True):
        assert call.problem or json.loads(seen.arguments_json or "{}") == call.arguments
    return reply
