import copy
import warnings
from dataclasses import dataclass

import pytest
from openai.types import EmbeddingCreateParams, ModerationCreateParams
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_create_params import ResponseCreateParams

from koog import (
    Attachment,
    LLMParams,
    Message,
    Prompt,
    Schema,
    ToolCall,
    ToolDescriptor,
    ToolResult,
)
from koog.errors import ConfigError, ResponseError, UnsupportedError
from koog.tools import json_schema
from koog_alibaba import AlibabaParams
from koog_deepseek import DeepSeekParams
from koog_mistral import MistralParams
from koog_openai import OpenAIParams
from support.openai_wire import HELLO, client_for, completion, delta, end, response, said, streamed
from support.sdk_types import check, problem
from support.wire import sse

PNG, PDF = Attachment("image/png", b"png"), Attachment("application/pdf", b"%PDF")
TOOLS = [ToolDescriptor("crm.find", "Find.", {"type": "object"})]
TALK = [
    Message.system("Be brief."),
    Message.user("look", PNG, PDF, Attachment("text/csv", b"\xef\xbb\xbfa,b")),
    Message.assistant(ToolCall("a", "crm.find"), ToolCall("b" * 99, "crm.find", {"n": 1})),
    Message("user", [ToolResult("a", "crm.find", "one", attachments=[PNG])]),
    Message.tool_result(tool="crm.find", output="broke", id="b" * 99, is_error=True),
    Message.assistant(""),
    Message.assistant("Done."),
    Message.user("thanks"),
]
COMMON = {"temperature": 0, "max_tokens": 99, "user": "u", "tool_choice": "crm.find"}
COMMON["schema"] = Schema("an answer", {"type": "object", "properties": {}})
TUNING = {"top_p": 0.5, "reasoning_effort": "low", "verbosity": "low", "store": False}
TUNING |= {"parallel_tool_calls": True, "service_tier": "flex", "prompt_cache_key": "k"}


async def sent(wire, prompt, provider="openai", model="m", tools=(), **options):
    wire.add(completion() | response(said("ok")))
    client = client_for(wire, provider, **options)
    await client.execute(prompt, client.model(model), tools)
    return wire.requests[-1].json


async def test_chat_requests_fit_the_sdks_types(wire):
    voice = {"voice": "alloy", "format": "wav"}
    params = OpenAIParams(**COMMON, **TUNING, stop="x", speculation="y", seed=1, audio=voice)
    prompt = Prompt([*TALK, Message.user(Attachment("audio/wav", b"RIFF"))], params)
    body = await sent(wire, prompt, tools=TOOLS)
    check(body, CompletionCreateParams)
    assert (body["max_completion_tokens"], body["temperature"], body["seed"]) == (99, 0, 1)
    roles = "system user assistant tool tool user assistant user user"
    assert " ".join(message["role"] for message in body["messages"]) == roles
    assert body["messages"][2]["content"] is None
    assert body["messages"][2]["tool_calls"][1]["id"] == body["messages"][4]["tool_call_id"]
    wire.add(sse(*end()))
    await streamed(client_for(wire), prompt, tools=TOOLS)
    check(wire.requests[-1].json, CompletionCreateParams)


async def test_responses_requests_fit_the_sdks_types(wire):
    prompt = Prompt(TALK, OpenAIParams(**COMMON, **TUNING, reasoning_summary="auto"))
    body = await sent(wire, prompt, tools=TOOLS, api="responses")
    check(body, ResponseCreateParams)
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert body["text"].keys() == {"verbosity", "format"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda body: body.update(max_token=5),
        lambda body: body.pop("model"),
        lambda body: body.update(temperature="0"),
        lambda body: body.update(max_completion_tokens=True),
        lambda body: body["messages"][0].update(role="robot"),
        lambda body: body["messages"][1]["content"][1].update(image_url="x"),
        lambda body: body["messages"][2]["tool_calls"][0]["function"].update(arguments={}),
        lambda body: body["messages"][3].pop("tool_call_id"),
        lambda body: body["tools"][0].update(name="flat"),
    ],
)
async def test_the_type_check_rejects_a_bad_body(wire, damage):
    body = await sent(wire, Prompt(TALK), tools=TOOLS)
    assert problem(body, CompletionCreateParams) is None
    damage(body)
    assert problem(body, CompletionCreateParams)


async def test_mistral_requests_fit_its_sdk(wire):
    from mistralai.client.models import ChatCompletionRequest

    params = MistralParams(**COMMON | {"user": None}, random_seed=1, safe_prompt=True)
    prompt = Prompt([*TALK, Message.user(Attachment("audio/wav", b"RIFF"))], params)
    body = await sent(wire, prompt, "mistralai", tools=TOOLS)
    parsed = ChatCompletionRequest.model_validate(body).model_dump(by_alias=True, mode="json")

    def survives(ours, theirs):  # the SDK drops keys that it does not know
        if isinstance(ours, dict):
            return all(key in theirs and survives(item, theirs[key]) for key, item in ours.items())
        return all(map(survives, ours, theirs)) if isinstance(ours, list) else ours == theirs

    assert survives(body, parsed)
    assert not survives(body | {"seed": 1}, parsed)
    assert [len(m["tool_call_id"]) for m in body["messages"] if m["role"] == "tool"] == [9, 9]


async def test_an_endpoint_chooses_its_empty_content(wire):
    body = await sent(wire, Prompt(TALK), quirks={"empty_content": ""})
    assert body["messages"][2]["content"] == ""


async def test_a_schema_is_strict_only_where_that_loses_nothing(wire):
    async def form(schema):
        before = copy.deepcopy(schema)
        body = await sent(wire, Prompt(HELLO.messages, LLMParams(schema=Schema("s", schema))))
        assert schema == before
        return body["response_format"]["json_schema"]

    nullable = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    properties = {"a": {**nullable, "default": None}, "b": {"$ref": "#", "description": "d"}}
    strict = await form({"type": "object", "properties": properties, "required": ["b"]})
    assert strict["strict"] is True
    assert strict["schema"] == {
        "type": "object",
        "properties": {"a": nullable, "b": {"description": "d", "anyOf": [{"$ref": "#"}]}},
        "required": ["a", "b"],
        "additionalProperties": False,
    }
    free = json_schema(dict[str, int])
    assert await form(free) == {"name": "s", "schema": free}


@dataclass
class Contact:
    name: str
    email: str | None = None


def with_pattern(pattern):
    code = {"type": "string", "pattern": pattern}
    return {"type": "object", "properties": {"code": code}, "required": ["code"]}


@pytest.mark.parametrize(
    ("schema", "is_strict"),
    [
        (json_schema(Contact), True),
        ({"type": "object", "properties": {"a": {"type": ["string", "null"]}}}, True),
        ({"type": "object", "properties": {"a": {"type": "string"}}}, False),
        (with_pattern("^(?:a|b)$"), True),
        (with_pattern("^(?!0)"), False),
        (with_pattern("(?<=a)b"), False),
    ],
)
async def test_strict_mode_takes_a_nullable_field_and_no_lookaround(wire, schema, is_strict):
    body = await sent(wire, Prompt(HELLO.messages, LLMParams(schema=Schema("s", schema))))
    assert body["response_format"]["json_schema"].get("strict", False) is is_strict


@pytest.mark.parametrize(
    ("asked", "thinks", "choice"), [(True, True, None), (None, False, "required")]
)
async def test_qwen_is_not_forced_while_it_thinks(wire, asked, thinks, choice):
    prompt = Prompt(HELLO.messages, AlibabaParams(enable_thinking=asked, tool_choice="required"))
    with pytest.warns(UserWarning, match="forced"):
        body = await sent(wire, prompt, "alibaba", "qwen3.7-plus", TOOLS)
    assert (body["enable_thinking"], body.get("tool_choice")) == (thinks, choice)


async def test_deepseek_has_a_json_mode_and_cannot_think_when_forced(wire):
    params = DeepSeekParams(schema=COMMON["schema"], tool_choice="required")
    with pytest.warns(UserWarning, match="cannot think"):
        body = await sent(wire, Prompt(HELLO.messages, params), "deepseek", tools=TOOLS)
    assert (body["thinking"], body["tool_choice"]) == ({"type": "disabled"}, "required")
    assert body["response_format"] == {"type": "json_object"}
    assert "JSON Schema" in body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("gpt-5-mini", LLMParams(temperature=0)),
        ("gpt-5-pro", LLMParams(stop="x")),
        ("gpt-5-pro", OpenAIParams(seed=1)),
        ("gpt-4o", OpenAIParams(reasoning_summary="auto")),
        ("gpt-4o", LLMParams(number_of_choices=2)),
    ],
)
async def test_a_setting_is_never_dropped_in_silence(wire, model, params):
    with pytest.warns(UserWarning, match="is not used"):
        body = await sent(wire, Prompt(HELLO.messages, params), model=model)
    assert body.keys() <= {"model", "messages", "input", "store", "include"}


@pytest.mark.parametrize(
    ("model", "part"),
    [("o3-mini", PNG), ("m", Attachment("video/mp4", b"x")), ("text-embedding-3-small", "hi")],
)
async def test_what_a_model_cannot_take_is_an_error(wire, model, part):
    with pytest.raises(UnsupportedError, match=model):
        await sent(wire, Prompt([Message.user(part)]), model=model)


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("new", "/chat/completions"),
        ("gpt-5-mini", "/chat/completions"),
        ("gpt-5-codex", "/responses"),
    ],
)
async def test_the_catalogue_picks_the_endpoint(wire, model, path):
    await sent(wire, HELLO, model=model)
    assert wire.requests[0].path == path


async def test_azure_finds_its_api_from_the_portals_address(wire, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", wire.url + "/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    await sent(wire, HELLO, "azure", base_url=None, api_key=None)
    await sent(wire, HELLO, "azure", base_url=wire.url + "/openai/deployments/d?api-version=1")
    assert [request.path for request in wire.requests] == [
        "/openai/v1/chat/completions",
        "/openai/deployments/d/chat/completions?api-version=1",
    ]
    assert wire.requests[0].headers["api-key"] == "azure-key"


@pytest.mark.parametrize(
    "options", [{"api": "x"}, {"retry": {"tries": 2}}, {"quirks": {"x": 1}}, {"timeout": "5"}]
)
def test_a_bad_option_is_named(wire, options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        client_for(wire, **options)


async def test_several_choices(wire):
    choices = [completion(text)["choices"][0] for text in "ab"]
    wire.add({"choices": choices, "usage": {"prompt_tokens": 3}})
    client, prompt = client_for(wire), Prompt(HELLO.messages, LLMParams(number_of_choices=2))
    with warnings.catch_warnings(action="error"):
        a, b = await client.execute_multiple(prompt, client.model("gpt-4o"))
    assert (a.text, a.usage.input_tokens, b.text, b.usage) == ("a", 3, "b", None)
    assert wire.requests[0].json["n"] == 2


async def test_a_spoken_reply_is_an_attachment_and_replays_as_its_transcript(wire):
    pieces = {"data": "YQ==", "transcript": "Hi"}, {"data": "Yg==", "transcript": "!"}
    wire.add(sse(*[delta(audio=each) for each in pieces], *end()))
    params = OpenAIParams(audio={"voice": "alloy", "format": "pcm16"})
    reply = await streamed(client_for(wire), Prompt(HELLO.messages, params), "gpt-audio")
    assert [(a.media_type, a.data) for a in reply.attachments] == [("audio/pcm16", b"ab")]
    body = await sent(wire, HELLO.append(reply).append(Message.user("more")), model="gpt-audio")
    assert body["messages"][1] == {"role": "assistant", "content": "Hi!"}


async def test_embeddings_are_batched_and_kept_in_order(wire):
    def embed(request):
        check(request.json, EmbeddingCreateParams)
        rows = [{"index": n, "embedding": [int(t)]} for n, t in enumerate(request.json["input"])]
        return {"data": rows[::-1]}

    wire.responder, client = embed, client_for(wire, "mistral")
    model = client.model("mistral-embed")
    assert await client.embed([str(n) for n in range(70)], model) == [[n] for n in range(70)]
    assert len(wire.requests) == 3
    await client.embed(["1".ljust(20_000)] * 2, model)
    assert len(wire.requests) == 5
    wire.add({"data": []})
    with pytest.raises(ResponseError, match="0 vectors for 1"):
        await client.embed(["1"], model)


async def test_moderation_gives_the_worst_verdict_and_never_guesses(wire):
    for score in 0.9, 0.1:
        result = {"categories": {"hate": score > 0.5}, "category_scores": {"hate": score}}
        wire.add({"results": [result]})
    client = client_for(wire)
    model = client.model("omni-moderation-latest")
    verdict = await client.moderate(Prompt([Message.user("hi", PNG)]), model)
    assert verdict.is_harmful
    assert verdict.categories["hate"].confidence_score == 0.9
    for request in wire.requests:
        check(request.json, ModerationCreateParams)
    wire.add({"results": []})
    with pytest.raises(ResponseError):
        await client.moderate(HELLO, model)
    with pytest.raises(UnsupportedError):
        await client_for(wire, "deepseek").moderate(HELLO, model)
