"""Real replies from OpenAI and its relatives. KOOG_RECORDED names the folder that holds them."""

import json
import os
import re
from pathlib import Path

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParams

from koog import Message
from koog.errors import ProviderError, RateLimitError, RequestRejected
from koog.prompt import Reasoning
from support.openai_wire import HELLO, canned, streamed
from support.sdk_types import problem

FOLDER = Path(os.environ.get("KOOG_RECORDED") or Path(__file__).parents[3] / "shared/recorded")
PROVIDERS = {"openai-chat": "openai", "openai-responses": "openai", "compatible": "openai"}
PROVIDERS |= {name: name for name in ("deepseek", "mistral", "openrouter")}
if not FOLDER.is_dir():
    pytest.skip(f"there are no recordings in {FOLDER}", allow_module_level=True)
RECORDS = [
    pytest.param(name, json.loads(line), id=f"{name}-{number}")
    for name in PROVIDERS
    for number, line in enumerate((FOLDER / f"{name}.jsonl").read_bytes().splitlines(), 1)
]


def frames_of(text):
    return [json.loads(line[5:]) for line in text.split("\n") if line.startswith("data: {")]


def expected_of_chat(body):
    if isinstance(body, str):
        frames = frames_of(body)
        pieces = [choice["delta"] for frame in frames for choice in frame["choices"]]
        usages = [f.get("usage") or f.get("x_groq", {}).get("usage") for f in frames]
        usage = [None, *filter(None, usages)][-1]
    else:
        pieces, usage = [body["choices"][0]["message"]], body.get("usage")
    text, calls = "", []
    for piece in pieces:
        content = piece.get("content") or ""
        text += content if isinstance(content, str) else "".join(c.get("text", "") for c in content)
        for call in piece.get("tool_calls") or ():
            if call["function"].get("name"):
                calls.append([call["id"], call["function"]["name"], ""])
            calls[-1][2] += call["function"].get("arguments") or ""
    thinks = any(p.get("reasoning") or p.get("reasoning_content") for p in pieces)
    if tagged := re.match(r"\s*<think>(.*?)</think>\s*", text, re.DOTALL):
        text = text[tagged.end() :]
        thinks = thinks or tagged[1].strip()
    return text, calls, usage, thinks


def expected_of_responses(body):
    body = frames_of(body)[-1]["response"] if isinstance(body, str) else body
    items = body["output"]
    said = [i for i in items if i["type"] == "message" and i.get("phase") != "commentary"]
    text = "".join(c["text"] for i in said for c in i["content"])
    calls = [
        [i["call_id"], i["name"], i["arguments"]] for i in items if i["type"] == "function_call"
    ]
    return text, calls, body.get("usage"), any(i["type"] == "reasoning" for i in items)


@pytest.mark.parametrize(("name", "record"), RECORDS)
async def test_a_reply_decodes_intact_or_raises_its_error(name, record):
    body, status = record["response"], record["status"]
    api = "responses" if name == "openai-responses" else "chat"

    async def ask(size=None):
        async with canned(PROVIDERS[name], body, status, size, api=api) as client:
            if isinstance(body, str):
                return await streamed(client)
            return await client.execute(HELLO, client.model("m"))

    errors = [f["error"] for f in frames_of(body) if "error" in f] if isinstance(body, str) else []
    if status != 200 or errors:
        with pytest.raises(ProviderError) as raised:
            await ask()
        assert type(raised.value) is (RateLimitError if status == 429 else RequestRejected)
        assert (errors or [body["error"]])[0]["message"][:30] in str(raised.value)
        return
    reply = await ask()
    text, calls, usage, thinks = (expected_of_chat if api == "chat" else expected_of_responses)(
        body
    )
    assert reply.text == text
    found = [[call.id, call.tool, call.arguments] for call in reply.tool_calls]
    assert found == [[id, tool, json.loads(given or "{}") or {}] for id, tool, given in calls]
    assert not thinks or any(isinstance(part, Reasoning) for part in reply.parts)
    read, written = ("prompt", "completion") if api == "chat" else ("input", "output")
    if usage and usage[f"{read}_tokens"]:
        assert reply.usage.input_tokens == usage[f"{read}_tokens"]
        assert reply.usage.output_tokens == usage[f"{written}_tokens"]
        if cached := (usage.get(f"{read}_tokens_details") or {}).get("cached_tokens"):
            assert reply.usage.cached_input_tokens == cached
        thought = (usage.get(f"{written}_tokens_details") or {}).get("reasoning_tokens")
        assert reply.usage.reasoning_tokens == (thought or 0)
    else:
        assert reply.usage is None
    assert Message.from_json(json.loads(json.dumps(reply.to_json()))) == reply
    for size in (1, 7, 100) if isinstance(body, str) else ():
        assert await ask(size) == reply


def test_the_type_check_accepts_requests_that_openai_accepted():
    records = [each.values[1] for each in RECORDS if each.values[0] == "openai-chat"]
    accepted = [record["request"] for record in records if record["status"] == 200]
    assert accepted
    assert [problem(body, CompletionCreateParams) for body in accepted] == [None] * len(accepted)
