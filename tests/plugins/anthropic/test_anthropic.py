import json

import attrs
import pytest

from koog import (
    AIAgent,
    Attachment,
    LLMParams,
    Message,
    Prompt,
    Schema,
    ToolDescriptor,
    Usage,
    default_host,
    errors,
    tool,
)
from koog.llm import ToolCallDelta
from koog_anthropic import (
    AnthropicClient,
    AnthropicParams,
    from_anthropic_response,
    to_anthropic_request,
)
from support.providers import PROVIDERS
from support.wire import Reply, sse

HI = Message.user("Hi.")
TOOL = ToolDescriptor("crm.find")
THOUGHT = {"type": "thinking", "thinking": "", "signature": "c2ln"}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"q": "a"}}


def said(*blocks, stop="end_turn"):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": 5, "output_tokens": 2},
    }


def streamed(*blocks, stop="end_turn", deltas=(), **options):
    whole = said(*blocks, stop=stop)
    starts = [
        {"type": "content_block_start", "index": at, "content_block": block}
        for at, block in enumerate(whole["content"])
    ]
    more = [{"type": "content_block_delta", "index": len(blocks) - 1, "delta": d} for d in deltas]
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": whole["usage"]}
    return sse(*starts, *more, end, **options)


def rejected(message):
    return Reply(
        {"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400
    )


@pytest.fixture
async def client(wire):
    async with AnthropicClient(base_url=wire.url, api_key="secret-key") as client:
        yield client


@pytest.fixture
def send(wire, client):
    wire.responder = lambda request: (streamed if request.json["stream"] else said)("Hello.")

    async def send(params=None, *, model="m", tools=(), messages=(HI,)):
        reply = await client.execute(
            Prompt(messages, params or LLMParams()), client.model(model), tools
        )
        assert reply.text == "Hello."
        PROVIDERS["anthropic"].check(wire.requests[-1].json)
        return wire.requests[-1].json

    return send


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/"])
async def test_an_agent_needs_only_the_environment(wire, monkeypatch, suffix):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", wire.url + suffix)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret-key")
    wire.add(
        Reply({"error": {"type": "overloaded_error"}}, 529, {"retry-after": "0"}), streamed("Hi!")
    )
    async with AIAgent(model="anthropic:claude-sonnet-5") as agent:
        assert await agent.run("Hi.") == "Hi!"
    request = wire.requests[1]
    assert request.path == "/v1/messages"
    assert request.headers["authorization"] == "Bearer secret-key"
    assert request.headers["anthropic-version"] == "2026-10-21"


async def test_a_missing_key_names_its_variable(monkeypatch):
    for name in "API_KEY", "AUTH_TOKEN", "BASE_URL":
        monkeypatch.delenv(f"ANTHROPIC_{name}", raising=False)
    client = AnthropicClient(transport=object())
    with pytest.raises(errors.AuthenticationError, match="ANTHROPIC_API_KEY"):
        await client.execute(Prompt([HI]), client.model("m"))


async def test_only_the_older_version_has_a_temperature(wire, send):
    with pytest.warns(UserWarning, match="temperature=0"):
        assert "temperature" not in await send(LLMParams(temperature=0))
    async with AnthropicClient(base_url=wire.url, api_key="secret", version="2023-06-01") as old:
        await old.execute(Prompt([HI], LLMParams(temperature=0)), old.model("claude-haiku-4-5"))
    assert wire.requests[-1].json["temperature"] == 0
    assert wire.requests[-1].headers["x-api-key"] == "secret"


@pytest.mark.parametrize(
    "options",
    [{"version": 2023}, {"key_header": "x"}, {"timeout": "9"}, {"headers": 1}, {"retry": 3}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(errors.ConfigError, match=next(iter(options))):
        default_host().create("clients", "anthropic", **options)


@pytest.mark.parametrize(
    ("model", "params", "limit", "stream"),
    [
        ("unknown", None, 4096, False),
        ("unknown", AnthropicParams(thinking=8000), 12_096, False),
        ("claude-3-haiku", None, 4096, False),
        ("claude-sonnet-4-20250514", None, 64_000, True),
        ("claude-haiku-4-5-20251001", None, 64_000, True),
        ("claude-opus-5-6", None, 32_000, True),
        ("claude-opus-5", LLMParams(max_tokens=50), 50, False),
    ],
)
async def test_the_output_limit_and_when_it_needs_a_stream(send, model, params, limit, stream):
    body = await send(params, model=model)
    assert (body["max_tokens"], body["stream"]) == (limit, stream)
    assert body["model"] == model.replace("3-haiku", "3-haiku-20240307")


async def test_thinking_caching_and_server_tools(send):
    search = {"type": "web_search_20250305", "name": "web_search"}
    params = AnthropicParams(
        thinking="adaptive",
        thinking_display="summarized",
        effort="low",
        cache="1h",
        tool_choice="crm.find",
        additional_properties={"tools": [search], "service_tier": "auto"},
    )
    messages = [Message.system("One."), HI, Message.system("Two.")]
    body = await send(params, tools=[TOOL], messages=messages)
    assert body["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert (body["output_config"], body["service_tier"]) == ({"effort": "low"}, "auto")
    assert [block["text"] for block in body["system"]] == ["One.", "Two."]
    assert (
        body["cache_control"]
        == body["system"][1]["cache_control"]
        == {"type": "ephemeral", "ttl": "1h"}
    )
    assert body["tool_choice"] == {"type": "tool", "name": body["tools"][0]["name"]}
    assert body["tools"][1] == search


@pytest.mark.parametrize(
    "fields",
    [
        {"thinking": 100},
        {"thinking": True},
        {"thinking": 2000, "max_tokens": 2000},
        {"cache": "1d"},
        {"thinking_display": "omitted"},
    ],
)
def test_bad_params_are_refused_at_once(fields):
    with pytest.raises(errors.ConfigError, match=next(iter(fields))):
        AnthropicParams(**fields)


async def test_a_call_is_forced_only_where_it_can_be(send):
    forced = AnthropicParams(tool_choice="required")
    assert (await send(forced, tools=[TOOL]))["tool_choice"] == {"type": "any"}
    for model, params in ("claude-opus-5-5", forced), ("m", attrs.evolve(forced, thinking=1024)):
        with pytest.warns(UserWarning, match="tool_choice"):
            assert "tool_choice" not in await send(params, model=model, tools=[TOOL])
    body = await send(LLMParams(tool_choice="none"), model="claude-opus-5-5", tools=[TOOL])
    assert body["tool_choice"] == {"type": "none"}


def holding(schema, **rest):
    return LLMParams(schema=Schema("s", {"type": "object", "properties": {"a": schema}, **rest}))


async def test_a_schema_is_closed_and_keeps_its_constraints_in_words(send):
    inner = {"type": "array", "items": {"oneOf": [{"const": 1}, {"type": "integer", "minimum": 5}]}}
    body = await send(holding({"$ref": "#/$defs/A"}, **{"$defs": {"A": inner}}))
    schema = body["output_config"]["format"]["schema"]
    assert schema["additionalProperties"] is False
    assert schema["$defs"]["A"]["items"]["anyOf"] == [
        {"const": 1},
        {"type": "integer", "description": 'Must also match: {"minimum": 5}'},
    ]


@pytest.mark.parametrize(
    "schema",
    [{}, {"type": "object"}, {"type": "object", "additionalProperties": {}}, {"$ref": "#"}],
)
async def test_a_schema_that_closing_would_change_is_not_enforced(send, schema):
    with pytest.warns(UserWarning, match="cannot enforce"):
        assert "output_config" not in await send(holding(schema))


async def test_a_tool_whose_root_is_a_union_is_still_offered(send):
    variants = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    [declared] = (await send(tools=[ToolDescriptor("t", "", {"oneOf": variants})]))["tools"]
    assert list(declared["input_schema"]["properties"]) == ["a", "b"]
    assert "oneOf" in declared["input_schema"]["description"]


async def test_documents(send):
    files = (
        Attachment("text/csv", "a,é".encode("utf-8-sig")),
        Attachment("application/pdf", b"%PDF"),
    )
    text, pdf = (await send(messages=[Message.user(*files)]))["messages"][0]["content"]
    assert (text["source"]["data"], pdf["source"]["data"]) == ("a,é", "JVBERg==")
    with pytest.raises(errors.UnsupportedError), pytest.warns(UserWarning, match="not UTF-8"):
        await send(messages=[Message.user(Attachment("text/csv", "é".encode("utf-16")))])


@pytest.mark.parametrize("stream", [False, True])
async def test_stale_thinking_is_dropped_once_and_for_all(wire, client, stream):
    answer = streamed if stream else said
    stale = "messages.1.content.0: Invalid `signature` in `thinking` block."
    fresh = THOUGHT | {"signature": "bmV3"}
    wire.add(answer(THOUGHT, "One."), rejected(stale), answer(fresh, "Two."), answer("Three."))
    agent = AIAgent(client, model="anthropic:claude-opus-5-5" if stream else "anthropic:m")
    await agent.run("1", session="s")
    with pytest.warns(UserWarning, match="earlier thinking"):
        assert await agent.run("2", session="s") == "Two."
    assert await agent.run("3", session="s") == "Three."
    sent = [(b"c2ln" in each.content, b"bmV3" in each.content) for each in wire.requests[1:]]
    assert sent == [(True, False), (False, False), (False, True)]
    PROVIDERS["anthropic"].check(wire.requests[-1].json)


async def test_other_rejections_are_not_sent_again(wire, client):
    wire.add(rejected("input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000"))
    with pytest.raises(errors.ContextOverflow):
        await client.execute(Prompt([HI]), client.model("m"))
    assert len(wire.requests) == 1


async def test_a_paused_turn_goes_on(wire, client):
    call = {"type": "tool_use", "id": "toolu_1", "name": "t"}  # llama.cpp sends no input
    wire.add(streamed("Searching. ", SEARCH, stop="pause_turn"), streamed("Found.", call))
    *chunks, finish = [chunk async for chunk in client.stream(Prompt([HI]), client.model("m"))]
    assert (finish.message.text, finish.reason) == ("Searching. Found.", "tool_calls")
    assert chunks[-2:] == [ToolCallDelta(0, "toolu_1", "t"), Usage(10, 4, context_tokens=7)]
    assert wire.requests[1].json["messages"][-1]["content"][-1] == SEARCH


@pytest.mark.parametrize(
    ("stop", "error"),
    [
        ("refusal", errors.ModelRefused),
        ("max_tokens", errors.OutputTruncated),
        ("model_context_window_exceeded", errors.OutputTruncated),
        ("pause_turn", errors.OutputTruncated),
        ("schema_enforcement_failed", errors.ResponseError),
    ],
)
async def test_an_unfinished_reply_is_not_an_answer(wire, client, stop, error):
    wire.responder = lambda _: said("Your balance is 1", stop=stop)
    with pytest.raises(error):
        await AIAgent(client, model="anthropic:m").run("Hi.")


async def test_a_call_that_was_cut_off_never_runs(wire, client):
    ran = []

    @tool
    def write(text: str = "") -> None:
        ran.append(text)

    call = {"type": "tool_use", "id": "toolu_1", "name": "write", "input": {}}
    half = {"type": "input_json_delta", "partial_json": '{"text":"Dear'}
    wire.add(streamed(call, deltas=[half], stop="max_tokens"), streamed("Sorry."))
    assert (
        await AIAgent(client, model="anthropic:claude-opus-5", tools=[write]).run("Hi.") == "Sorry."
    )
    assert not ran
    assert "cut off" in json.dumps(wire.requests[1].json["messages"][-1])


async def test_a_connection_lost_after_the_end_loses_nothing(wire, client):
    wire.add(streamed("Hello.", hang_up=True))
    assert (await client.execute(Prompt([HI]), client.model("claude-opus-5"))).text == "Hello."


@pytest.mark.parametrize(
    "body",
    [said({"type": "text", "text": 7}), said({}), said("a") | {"usage": {"input_tokens": "x"}}],
)
async def test_a_reply_of_the_wrong_shape(wire, client, body):
    wire.add(body)
    with pytest.raises(errors.ResponseError, match="ANTHROPIC_BASE_URL"):
        await client.execute(Prompt([HI]), client.model("m"))


@pytest.mark.filterwarnings("ignore:temperature=0.5 is not used")
@pytest.mark.parametrize("options", [{}, {"version": "2023-06-01"}])
async def test_a_request_can_be_made_and_read_without_the_client(wire, options):
    prompt = Prompt([Message.system("Be brief."), HI], LLMParams(temperature=0.5))
    async with AnthropicClient(base_url=wire.url, api_key="secret-key", **options) as client:
        body = to_anthropic_request(prompt, model := client.model("m"), [TOOL], **options)
        use = {"type": "tool_use", "id": "t1", "name": body["tools"][0]["name"], "input": {"a": 1}}
        wire.add(response := said("Looking.", use, stop="tool_use"))
        reply = await client.execute(prompt, model, [TOOL])
    assert wire.requests[0].json == body | {"stream": False}
    assert (body["system"][0]["text"], body["max_tokens"]) == ("Be brief.", 4096)
    assert ("temperature" in body) == bool(options)
    assert from_anthropic_response(response, [TOOL]) == attrs.evolve(reply, model=None)
    assert reply.tool_calls[0].tool == "crm.find"


@pytest.mark.parametrize("body", [None, {}, {"content": 7}, said({"type": "text", "text": 7})])
def test_what_is_not_a_reply_is_refused(body):
    with pytest.raises(errors.ResponseError, match="not a reply"):
        from_anthropic_response(body)


def budget(tokens):
    return {"type": "enabled", "budget_tokens": tokens}


@pytest.mark.parametrize(
    ("model", "asked", "thinking", "effort"),
    [
        ("claude-opus-4-7", {"thinking": 2048}, {"type": "adaptive"}, None),
        ("claude-opus-7", {"thinking": 2048}, {"type": "adaptive"}, None),
        ("claude-haiku-4-5-20251001", {"thinking": "adaptive"}, budget(4096), None),
        ("claude-haiku-4-5", {"thinking": "adaptive", "max_tokens": 500}, None, None),
        ("claude-sonnet-5-5", {"thinking": "disabled"}, {"type": "between_tools"}, None),
        ("claude-opus-5-5", {"thinking": "disabled", "effort": "max"}, None, "max"),
        ("claude-fable-5", {"thinking": "between_tools"}, None, None),
        ("claude-haiku-4-5", {"effort": "low"}, None, None),
        ("claude-sonnet-4-6", {"effort": "xhigh"}, None, "high"),
        ("claude-opus-5", {"thinking": "disabled", "effort": "max"}, {"type": "disabled"}, "high"),
    ],
)
async def test_a_setting_that_the_model_refuses_becomes_the_nearest(
    send, model, asked, thinking, effort
):
    with pytest.warns(UserWarning, match=model) as caught:
        body = await send(AnthropicParams(**asked), model=model)
    assert len(caught) == 1
    assert body.get("thinking") == thinking
    assert body.get("output_config", {}).get("effort") == effort


@pytest.mark.parametrize(
    ("model", "mode", "sent"),
    [
        ("claude-opus-4-6", 2048, budget(2048)),
        ("claude-haiku-5-5", "disabled", {"type": "disabled"}),
        ("another-vendors-5-5", 2048, budget(2048)),
    ],
)
async def test_a_setting_that_the_model_takes_is_left_alone(send, model, mode, sent):
    body = await send(AnthropicParams(thinking=mode, effort="high"), model=model)
    assert (body["thinking"], body["output_config"]) == (sent, {"effort": "high"})


@pytest.mark.parametrize(
    ("field", "is_required", "most"),
    [
        ({"type": ["string", "null"]}, True, 16),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, True, 16),
        ({"type": "string"}, False, 24),
    ],
)
async def test_a_schema_past_claudes_limits_is_stated_in_words(
    wire, client, field, is_required, most
):
    async def request_with(count):
        fields = {f"field_{number}": field for number in range(count)}
        row = {"type": "object", "properties": fields, "required": [*fields] * is_required}
        rows = {"rows": {"type": "array", "items": row}}
        wire.add(said('{"rows": []}'))
        output = {"type": "object", "properties": rows, "required": ["rows"]}
        assert await AIAgent(client, model="anthropic:m").run("Go.", output=output) == {"rows": []}
        return wire.requests[-1].json

    assert "format" in (await request_with(most))["output_config"]
    with pytest.warns(UserWarning, match=f"more than {most}"):
        body = await request_with(most + 1)
    assert "output_config" not in body
    assert f"field_{most}" in body["system"][0]["text"]


CODE = LLMParams(
    additional_properties={"tools": [{"type": "code_execution_20260120", "name": "code_execution"}]}
)


def container(year=2999):
    return {"id": "container_1", "expires_at": f"{year}-01-01T00:00:00.5Z"}


@pytest.mark.parametrize(
    ("params", "year", "sent"),
    [(CODE, 2999, "container_1"), (CODE, 2020, None), (None, 2999, None)],
)
async def test_a_container_goes_back_while_it_can_be_used(send, params, year, sent):
    reply = from_anthropic_response(said("Saved.") | {"container": container(year)})
    body = await send(params, messages=[HI, Message.from_json(reply.to_json()), HI])
    assert body.get("container") == sent
    assert body["messages"][1]["content"] == [{"type": "text", "text": "Saved."}]


async def test_a_paused_stream_goes_on_in_its_container(wire, client):
    paused = {"stop_reason": "pause_turn", "container": container()}
    start = {"type": "content_block_start", "index": 0, "content_block": SEARCH}
    wire.add(sse(start, {"type": "message_delta", "delta": paused}), streamed("Done."))
    async for _ in client.stream(Prompt([HI]), client.model("m")):
        pass
    assert [each.json.get("container") for each in wire.requests] == [None, "container_1"]


async def test_a_container_that_is_gone_does_not_end_the_conversation(wire, send):
    reply = from_anthropic_response(said("Saved.") | {"container": container()})
    wire.add(rejected("Container not found."))
    with pytest.warns(UserWarning, match="it is gone"):
        await send(CODE, messages=[HI, reply, HI])
    assert [each.json.get("container") for each in wire.requests] == ["container_1", None]


async def test_a_passing_failure_does_not_cost_the_container(wire, client):
    reply = from_anthropic_response(said("Saved.") | {"container": container()})
    wire.add(Reply({"error": {"message": "The container is busy."}}, 503))
    with pytest.raises(errors.ProviderUnavailable):
        await client.execute(Prompt([HI, reply, HI], CODE), client.model("m"))
