import base64

import pytest

from koog import (
    AIAgent,
    Attachment,
    LLMParams,
    Message,
    Prompt,
    Schema,
    ToolCall,
    ToolDescriptor,
    Usage,
    errors,
)
from koog_google import GoogleClient, GoogleParams
from support.providers import PROVIDERS
from support.wire import Reply, sse

HI = Message.user("Hi.")
TOOL = ToolDescriptor("crm.find", "", {"$schema": "http://json-schema.org/draft-07/schema#"})


def candidate(*parts, reason="STOP", **rest):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"content": {"role": "model", "parts": parts}, "finishReason": reason, **rest}


def said(*parts, **rest):
    usage = {"promptTokenCount": 5, "candidatesTokenCount": 2}
    return {"candidates": [candidate(*parts, **rest)], "usageMetadata": usage}


@pytest.fixture
async def client(wire):
    async with GoogleClient(base_url=wire.url, api_key="secret-key") as client:
        yield client


@pytest.fixture
def send(wire, client):
    async def send(params=None, *, model="m", tools=(), messages=(HI,)):
        wire.add(said("Hello."))
        await client.execute(Prompt(messages, params or LLMParams()), client.model(model), tools)
        PROVIDERS["google"].check(wire.requests[-1].json)
        return wire.requests[-1].json

    return send


@pytest.mark.parametrize(
    ("url_variable", "key_variable", "suffix", "model", "path"),
    [
        (
            "GOOGLE_BASE_URL",
            "GOOGLE_API_KEY",
            "",
            "gemini-2.5-pro",
            "/v1beta/models/gemini-2.5-pro",
        ),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "/v1/", "models/a", "/v1/models/a"),
        ("GOOGLE_BASE_URL", "GEMINI_API_KEY", "", "../a?b", "/v1beta/models/..%2Fa%3Fb"),
    ],
)
async def test_an_agent_needs_only_the_environment(
    wire, monkeypatch, url_variable, key_variable, suffix, model, path
):
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    monkeypatch.delenv("GOOGLE_BASE_URL", raising=False)
    monkeypatch.setenv(url_variable, wire.url + suffix)
    monkeypatch.setenv(key_variable, "secret-key")
    wire.add(said("Hi!"), sse(said("Hi!")))
    async with AIAgent(model=f"google:{model}") as agent:
        assert await agent.run("Hi.") == "Hi!"
        async with agent.stream("Hi.") as run:
            assert [text async for text in run.text()] == ["Hi!"]
    paths = [f"{path}:generateContent", f"{path}:streamGenerateContent?alt=sse"]
    assert [request.path for request in wire.requests] == paths
    assert wire.requests[0].headers["x-goog-api-key"] == "secret-key"


async def test_tuning(send):
    params = GoogleParams(
        temperature=0,
        thinking="low",
        include_thoughts=True,
        safety={"HARM_CATEGORY_HARASSMENT": "BLOCK_ONLY_HIGH"},
        tool_choice="crm.find",
        additional_properties={"tools": [{"googleSearch": {}}], "generationConfig": {"seed": 1}},
    )
    body = await send(params, tools=[TOOL])
    thinking = {"includeThoughts": True, "thinkingLevel": "LOW"}
    assert body["generationConfig"] == {"temperature": 0, "thinkingConfig": thinking, "seed": 1}
    assert body["safetySettings"][0]["threshold"] == "BLOCK_ONLY_HIGH"
    functions, search = body["tools"]
    [declared] = functions["functionDeclarations"]
    assert (declared["parametersJsonSchema"], search) == ({"type": "object"}, {"googleSearch": {}})
    choice = {"mode": "ANY", "allowedFunctionNames": [declared["name"]]}
    assert body["toolConfig"]["functionCallingConfig"] == choice


async def test_thinking_budgets(send):
    body = await send(GoogleParams(thinking=0))
    assert body["generationConfig"] == {"thinkingConfig": {"thinkingBudget": 0}}
    with pytest.warns(UserWarning, match="does not think"):
        assert "generationConfig" not in await send(
            GoogleParams(thinking=9), model="gemini-2.0-flash"
        )
    with pytest.raises(errors.ConfigError, match="thinking is"):
        GoogleParams(thinking="hard")


async def test_schemas(send):
    fields = {"const": {"const": "x"}, "b": {"$ref": "#/$defs/B", "description": "Refused here."}}
    params = LLMParams(schema=Schema("s", {"properties": fields, "$defs": {"B": {"type": "null"}}}))
    config = (await send(params, tools=[TOOL]))["generationConfig"]
    assert config["responseMimeType"] == "application/json"
    expected = {"const": {"enum": ["x"]}, "b": {"$ref": "#/$defs/B"}}
    assert config["responseJsonSchema"]["properties"] == expected
    with pytest.warns(UserWarning, match="schema"):
        assert "generationConfig" not in await send(params, model="gemini-2.5-pro", tools=[TOOL])


async def test_another_models_first_call_gets_the_stand_in_signature(send):
    calls = ToolCall("a", "t"), ToolCall("b", "t")
    results = [
        Message.tool_result(id=c.id, tool="t", output="x", is_error=c.id == "b") for c in calls
    ]
    _, made, answered = (await send(messages=[HI, Message.assistant(*calls), *results]))["contents"]
    first, second = made["parts"]
    assert base64.b64decode(first["thoughtSignature"]) == b"skip_thought_signature_validator"
    assert "thoughtSignature" not in second
    responses = [part["functionResponse"]["response"] for part in answered["parts"]]
    assert responses == [{"output": "x"}, {"error": "x"}]


async def test_media_go_both_ways(wire, client, send):
    picture = {"inlineData": {"mimeType": "image/png", "data": "+/+/"}, "thoughtSignature": "c2ln"}
    wire.add(said(picture))
    reply = await client.execute(Prompt([HI]), client.model("m"))
    assert reply.attachments[0].data == b"\xfb\xff\xbf"
    video = Message.user(Attachment("video/mp4", url="https://example.com/v"))
    _, drawn, shown = (await send(messages=[HI, reply, video]))["contents"]
    assert drawn["parts"] == [picture]
    assert shown["parts"][0]["fileData"]["fileUri"] == "https://example.com/v"


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"promptFeedback": {"blockReason": "OTHER"}}, errors.ModelRefused),
        (said("It was", reason="RECITATION"), errors.ModelRefused),
        (said("It was", reason="MAX_TOKENS"), errors.OutputTruncated),
        (said("It was", reason="CONTINUATION", continuationToken="dA=="), errors.OutputTruncated),
        (said(reason="MALFORMED_FUNCTION_CALL"), errors.ResponseError),
        (said("It was", reason="SOMETHING_NEW"), errors.ResponseError),
        (said("It was", reason=None), errors.ProviderUnavailable),
        (said({"text": 7}), errors.ResponseError),
    ],
)
async def test_an_unfinished_reply_is_not_an_answer(wire, client, body, error):
    agent = AIAgent(client, model="google:m")
    wire.responder = lambda request: sse(body) if "stream" in request.path else body
    with pytest.raises(error):
        await agent.run("Hi.")
    with pytest.raises(error):
        async with agent.stream("Hi.") as run:
            [event async for event in run]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_long_reply_is_continued(wire, client, stream):
    halves = said("One, ", reason="CONTINUATION", continuationToken="dA=="), said("two.")
    wire.add(*map(sse, halves) if stream else halves)
    request = Prompt([HI]), client.model("m")
    if stream:
        reply = [chunk async for chunk in client.stream(*request)][-1].message
    else:
        reply = await client.execute(*request)
    assert (reply.text, reply.finish_reason) == ("One, two.", "stop")
    assert reply.usage == Usage(10, 4, context_tokens=9)
    assert wire.requests[1].json == wire.requests[0].json | {"continuationToken": "dA=="}


async def test_several_choices(wire, client):
    others = [candidate(reason="OTHER", index=1), candidate("C", index=2)]
    wire.add(said("A") | {"candidates": [candidate("A"), *others]})
    prompt = Prompt([HI], LLMParams(number_of_choices=3))
    with pytest.warns(UserWarning, match="only 2"):
        replies = await client.execute_multiple(prompt, client.model("gemini-2.5-flash"))
    assert [(reply.text, reply.usage) for reply in replies] == [("A", Usage(5, 2)), ("C", None)]
    assert wire.requests[0].json["generationConfig"] == {"candidateCount": 3}


async def test_the_wait_in_a_rate_limit_is_read(wire, client):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "23.5s"}
    wire.add(Reply({"error": {"code": 429, "message": "Quota exceeded.", "details": [wait]}}, 429))
    with pytest.raises(errors.RateLimitError) as caught:
        await client.execute(Prompt([HI]), client.model("m"))
    assert caught.value.retry_after == 23.5


async def test_embeddings(wire, client):
    def embed(request):
        texts = [each["content"]["parts"][0]["text"] for each in request.json["requests"]]
        return {"embeddings": [{"values": [int(text)]} for text in texts]}

    wire.responder, model = embed, client.model("gemini-embedding-001")
    assert await client.embed([str(n) for n in range(150)], model) == [[n] for n in range(150)]
    assert [len(request.json["requests"]) for request in wire.requests] == [100, 50]
    assert wire.requests[0].path == "/v1beta/models/gemini-embedding-001:batchEmbedContents"
    wire.add({"embeddings": [{"values": [1]}]})
    with pytest.raises(errors.ResponseError, match="1 vectors for 2"):
        await client.embed(["1", "2"], model)
    with pytest.raises(errors.UnsupportedError):
        await client.embed(["1"], client.model("gemini-2.5-pro"))
    with pytest.raises(errors.UnsupportedError):
        await client.execute(Prompt([HI]), model)


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        ("gemini-3.7-flash", "minimal", "low"),
        ("gemini-3.1-pro-preview", "minimal", "low"),
        ("gemini-4-neon", "minimal", "low"),
        ("gemini-3.8-flash", "xhigh", "high"),
    ],
)
async def test_a_level_that_the_model_lacks_becomes_the_nearest(send, model, asked, sent):
    with pytest.warns(UserWarning, match=f"gets {sent} instead"):
        body = await send(GoogleParams(thinking=asked), model=model)
    assert body["generationConfig"]["thinkingConfig"] == {"thinkingLevel": sent.upper()}


@pytest.mark.parametrize(
    ("model", "level"), [("gemini-3.6-flash", "minimal"), ("gemini-4-neon", "xhigh")]
)
async def test_a_level_that_the_model_has_is_left_alone(send, model, level):
    body = await send(GoogleParams(thinking=level), model=model)
    assert body["generationConfig"]["thinkingConfig"] == {"thinkingLevel": level.upper()}


async def test_gemini_3_is_asked_for_one_choice(wire, client):
    wire.add(said("Hello."))
    prompt = Prompt([HI], LLMParams(number_of_choices=2))
    with pytest.warns(UserWarning, match="one choice"):
        await client.execute_multiple(prompt, client.model("gemini-3.5-flash"))
    assert "generationConfig" not in wire.requests[0].json


@pytest.mark.parametrize(
    ("model", "tools", "config"),
    [
        ("gemini-3.5-flash", [TOOL], {"includeServerSideToolInvocations": True}),
        ("gemini-3.5-flash", [], None),
        ("gemini-2.5-flash-lite", [TOOL], None),
    ],
)
async def test_googles_tools_beside_functions_are_declared_as_such(send, model, tools, config):
    params = LLMParams(additional_properties={"tools": [{"googleSearch": {}}]})
    assert (await send(params, model=model, tools=tools)).get("toolConfig") == config


async def test_an_unexpected_call_is_passed_on_only_if_it_cannot_run(wire, client):
    call = {"content": {"parts": [{"functionCall": {"name": "clock"}}]}}
    wire.responder = lambda _: {"candidates": [call | {"finishReason": "UNEXPECTED_TOOL_CALL"}]}
    reply = await client.execute(Prompt([HI]), client.model("m"))
    assert (reply.finish_reason, reply.tool_calls[0].tool) == ("tool_calls", "clock")
    with pytest.raises(errors.ResponseError, match="UNEXPECTED_TOOL_CALL"):
        await client.execute(Prompt([HI]), client.model("m"), [ToolDescriptor("clock")])
