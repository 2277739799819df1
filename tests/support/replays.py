"""Replaying recorded replies, which are not part of this repository, to a client."""

import json
import os
from pathlib import Path
from random import Random

import httpx
import pytest

from koog import Message, Prompt
from koog.llm import StreamAccumulator

FOLDER = Path(os.environ.get("KOOG_RECORDED") or Path(__file__).parents[3] / "shared" / "recorded")
QUESTION = Message.user("Hello?")


def exchanges(name):
    if not FOLDER.is_dir():
        pytest.skip(f"set KOOG_RECORDED: {FOLDER} does not exist", allow_module_level=True)
    with open(FOLDER / f"{name}.jsonl", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def frames(stream):
    return [json.loads(line[5:]) for line in stream.split("\n") if line.startswith("data:")]


def splits(data):
    """The bytes whole, one at a time, and cut at seeded random places."""
    yield [data]
    yield [data[at : at + 1] for at in range(len(data))]
    for seed in range(3):
        cuts = sorted(Random(seed).sample(range(len(data)), 40))
        yield [data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True)]


async def replay(provider, answer, messages=(QUESTION,)):
    """Give `answer`, which is JSON or the pieces of a stream. Return the reply and the request."""
    requests = []

    async def pieces():
        for piece in answer:
            yield piece

    def serve(request):
        requests.append(json.loads(request.content))
        if isinstance(answer, list):
            return httpx.Response(200, content=pieces())
        return httpx.Response(200, json=answer)

    async with provider.client(transport=httpx.MockTransport(serve)) as client:
        prompt, model = Prompt(messages), client.model(provider.model_id)
        if not isinstance(answer, list):
            return await client.execute(prompt, model), requests[0]
        accumulator = StreamAccumulator()
        async for chunk in client.stream(prompt, model):
            accumulator.push(chunk)
        reply = accumulator.to_message()
        assert accumulator.text == reply.text
        return reply, requests[0]


async def next_request(provider, reply, answer):
    """Store the reply, load it, go on with the conversation, and return what is sent."""
    loaded = Message.from_json(json.loads(json.dumps(reply.to_json())))
    results = [Message.tool_result(id=c.id, tool=c.tool, output="ok") for c in loaded.tool_calls]
    return (await replay(provider, answer, [QUESTION, loaded, *results, QUESTION]))[1]
