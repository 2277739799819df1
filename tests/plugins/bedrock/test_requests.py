import pytest

from koog import AIAgent, Attachment, LLMParams, Message, Prompt, ToolCall, ToolChoice, Usage, tool
from koog.errors import ResponseError, UnsupportedError
from koog.llm import StreamAccumulator
from koog.prompt import Citation, ProviderData, Reasoning, Schema
from koog.tools import ToolDescriptor
from support import converse, dialects
from support.providers import PROVIDERS
from support.wire import Reply

HI = Message.user("Hi.")
CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
NOVA = "us.amazon.nova-2-lite-v1:0"
CLOCK = [ToolDescriptor("clock")]
ROUND = [
    HI,
    Message.assistant(ToolCall("a", "clock")),
    Message.tool_result(id="a", tool="clock", output="noon"),
]


def said(*parts, dialect=PROVIDERS["bedrock"].dialect):
    return dialect.encode_reply(Message("assistant", parts, "stop", Usage(9, 9)))


@pytest.fixture
async def client(wire, no_cloud):
    async with PROVIDERS["bedrock"].client(wire.url) as client:
        yield client


@pytest.fixture
def send(wire, client):
    async def send(id, messages=(HI,), tools=(), **params):
        wire.add(said("Hello."))
        await client.execute(Prompt(messages, LLMParams(**params)), client.model(id), tools)
        converse.types(wire.requests[-1].json)
        converse.claudes_rules(wire.requests[-1].json)
        return wire.requests[-1].json

    return send


@pytest.mark.parametrize(
    ("id", "window", "has_schemas"),
    [
        (CLAUDE, 200_000, True),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/eu.amazon.nova-pro-v1:0", 300_000, False),
        ("global.anthropic.claude-opus-4-6-v1", 1_000_000, True),
        ("anthropic.claude-fable-5-1", 1_000_000, False),
        ("openai.gpt-6-luna", 922_000, True),
        ("acme.unheard-of", None, False),
    ],
)
def test_a_model_is_found_under_any_of_its_names(client, id, window, has_schemas):
    model = client.model(id)
    assert (str(model), model.context_length, model.shutdown) == (f"bedrock:{id}", window, None)
    assert model.supports("schema_json_standard") == has_schemas


async def test_a_thinking_claude_is_sent_nothing_that_it_refuses(send):
    with pytest.warns(UserWarning, match="beside a thinking budget") as caught:
        body = await send(CLAUDE, tools=CLOCK, effort="low", temperature=0, tool_choice="required")
    assert len(caught) == 2
    assert body["inferenceConfig"] == {"maxTokens": 64_000}
    assert "toolChoice" not in body["toolConfig"]


async def test_the_choice_of_a_tool(send):
    body = await send(NOVA, tools=CLOCK, tool_choice=ToolChoice.named("clock"))
    assert body["toolConfig"]["toolChoice"] == {"tool": {"name": "clock"}}
    assert "toolConfig" not in await send(NOVA, tools=CLOCK, tool_choice="none")
    body = await send(CLAUDE, ROUND, CLOCK, tool_choice="none")
    assert body["additionalModelRequestFields"] == {"tool_choice": {"type": "none"}}
    with pytest.warns(UserWarning, match="keeps its tools"):
        await send(NOVA, ROUND, CLOCK, tool_choice="none")


async def test_a_schema_is_closed_and_own_fields_are_merged(send):
    schema = Schema("an item", {"type": "object", "properties": {"n": {"type": "integer"}}})
    guardrail = {"guardrailIdentifier": "abc", "guardrailVersion": "1"}
    own = {"guardrailConfig": guardrail, "inferenceConfig": {"topP": 0.5}}
    body = await send(CLAUDE, schema=schema, max_tokens=7, additional_properties=own)
    sent = body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"]
    assert '"additionalProperties":false' in sent
    assert body["inferenceConfig"] == {"maxTokens": 7, "topP": 0.5}
    assert body["guardrailConfig"] == guardrail


async def test_novas_cache_point_is_brief_and_follows_no_result(send):
    with pytest.warns(UserWarning, match="gets 5m instead"):
        body = await send(NOVA, ROUND, CLOCK, cache="1h")
    assert body["messages"][0]["content"][-1] == {"cachePoint": {"type": "default"}}
    assert "cachePoint" not in str(body["messages"][1:]) + str(await send(NOVA, ROUND, CLOCK))


async def test_attachments(send):
    text = Attachment("text/csv", b"\xef\xbb\xbfa,b", name="t.csv")
    film = Attachment("video/mp4", url="s3://bucket/a.mp4")
    [message] = (await send(NOVA, [Message.user(text, film)]))["messages"]
    assert message["content"][0] == {"text": "The file t.csv:\na,b"}
    assert message["content"][1]["video"]["source"] == {"s3Location": {"uri": film.url}}
    with pytest.raises(UnsupportedError):
        await send(NOVA, [Message.user(Attachment("image/png", url="https://example.com/a.png"))])


async def test_novas_own_calls_are_counted_and_kept_but_not_run(wire, client):
    call = {"toolUseId": "s", "name": "nova_grounding"}
    page = {"location": {"web": {"url": "https://example.com", "domain": "example.com"}}}
    steps = [
        ("Start", 0, {"start": {"toolUse": call}}),
        ("Delta", 0, {"delta": {"toolUse": {"input": '{"query": "rain"}'}}}),
        ("Start", 1, {"start": {"toolResult": {"toolUseId": "s"}}}),
        ("Delta", 1, {"delta": {"toolResult": [{"text": "[HIDDEN]"}]}}),
        ("Delta", 2, {"delta": {"text": "Rain."}}),
        ("Delta", 2, {"delta": {"citation": page}}),
    ]
    usage = {"cacheWriteInputTokens": 5, "cacheDetails": [{"ttl": "1h", "inputTokens": 3}]}
    events = [
        (f"contentBlock{step}", {"contentBlockIndex": at, **rest}) for step, at, rest in steps
    ]
    events += [("messageStop", {"stopReason": "end_turn"}), ("metadata", {"usage": usage})]
    wire.add(Reply(tuple(converse.frame(*event) for event in events)), said("So."))
    params = LLMParams(provider_tools=["web_search"])
    whole = StreamAccumulator()
    async for chunk in client.stream(Prompt([HI], params), client.model(NOVA)):
        whole.push(chunk)
    reply = whole.to_message()
    assert (whole.tool_calls, reply.tool_calls, reply.finish_reason) == ([], (), "stop")
    assert reply.citations == (Citation("https://example.com", "example.com", None, 0, 5),)
    assert reply.usage == Usage(5, 0, 0, 5, long_cache_write_tokens=3, web_searches=1)
    await client.execute(Prompt([HI, reply, HI], params), client.model(NOVA))
    converse.types(wire.requests[1].json)
    replayed = wire.requests[1].json["messages"][1]["content"]
    assert replayed[0] == {"toolUse": call | {"input": {"query": "rain"}}}
    wire.add(said("So."))
    await client.execute(Prompt([HI, reply, HI]), client.model(NOVA))
    converse.claudes_rules(wire.requests[2].json)  # without the tool, its blocks must go too


async def test_stale_thinking_is_left_out_from_then_on(wire, client):
    thought = Reasoning("Hm.", provider_data=ProviderData("service", {"signature": "c2ln"}))
    stale = Reply({"message": "messages.1.content.0: Invalid `signature` in `thinking` block"}, 400)
    wire.add(said(thought, "One."), stale, said("Two."), said("Three."))
    agent = AIAgent(client, model=f"bedrock:{CLAUDE}")
    await agent.run("1", session="s")
    with pytest.warns(UserWarning, match="earlier thinking"):
        await agent.run("2", session="s")
    assert await agent.run("3", session="s") == "Three."
    assert [b"c2ln" in each.content for each in wire.requests[1:]] == [True, False, False]


async def test_a_malformed_reply_is_worth_a_retry(wire, client):
    wire.add(said("…") | {"stopReason": "malformed_tool_use"})
    with pytest.raises(ResponseError, match="malformed_tool_use") as caught:
        await client.execute(Prompt([HI]), client.model(NOVA))
    assert caught.value.retryable


async def test_gpts_call_ids_may_start_again_in_each_reply(wire, client):
    @tool
    def clock() -> str:
        """Tell the time."""
        ticks.append(1)
        return "noon"

    ticks = []
    for part in ToolCall("call_0", "clock"), ToolCall("call_0", "clock"), "Noon.":
        wire.add(said(part, dialect=dialects.Responses()))
    assert (
        await AIAgent(client, model="bedrock:openai.gpt-6-luna", tools=[clock]).run("?") == "Noon."
    )
    assert len(ticks) == 2
    PROVIDERS["bedrock-responses"].check(wire.requests[-1].json)


async def test_embeddings(wire, client):
    def embed(request):
        if "inputText" in request.json:
            return {"embedding": [int(request.json["inputText"])]}
        return {"embeddings": {"float": [[int(text)] for text in request.json["texts"]]}}

    wire.responder = embed
    titan, cohere = map(client.model, ["amazon.titan-embed-text-v2:0", "us.cohere.embed-v4:0"])
    assert await client.embed(["1", "2"], titan) == [[1], [2]]
    assert wire.requests[0].path == "/model/amazon.titan-embed-text-v2%3A0/invoke"
    assert await client.embed([str(n) for n in range(100)], cohere) == [[n] for n in range(100)]
    assert [len(each.json["texts"]) for each in wire.requests[2:]] == [96, 4]
    with pytest.raises(UnsupportedError, match="Titan"):
        await client.embed(["1"], client.model(NOVA))
