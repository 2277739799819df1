"""`effort`, `cache` and `provider_tools` mean the same to every provider."""

import json
import warnings

import attrs
import httpx
import pytest

from koog import AIAgent, LLMParams, Message, Prompt, ToolDescriptor, Usage
from koog.errors import ConfigError, UnsupportedError
from koog_anthropic import AnthropicParams
from koog_google import GoogleParams
from koog_openai import OpenAiCompatibleClient, OpenAIParams, Quirks
from support.providers import PROVIDERS

pytestmark = pytest.mark.filterwarnings("ignore:The maker of")

EFFORTS = "none", "minimal", "low", "medium", "high", "xhigh", "max"
REPLY = Message("assistant", ["Hi."], "stop", Usage(9, 9))
HELLO = [Message.system("Be brief."), Message.user("Hello.")]


async def sent(name, id, params, tools=()):
    """Return the request's JSON, and the warnings about its settings."""
    provider = PROVIDERS[name]
    bodies = []

    def serve(request):
        bodies.append(json.loads(request.content))
        return provider.respond(request, REPLY)

    client = provider.client(transport=httpx.MockTransport(serve))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        await client.execute(Prompt(HELLO, params), client.model(id), tools)
    return bodies[0], [str(each.message) for each in caught if each.category is UserWarning]


def at(body, path):
    for key in path.split("."):
        body = body[int(key)] if isinstance(body, list) else (body or {}).get(key)
    return body


FIELDS = "additionalModelRequestFields"
CLAUDES_EFFORT = f"{FIELDS}.output_config.effort"
HAIKU = "eu.anthropic.claude-haiku-4-5-20251001-v1:0"
LEVEL = "generationConfig.thinkingConfig.thinkingLevel"
BUDGET = "generationConfig.thinkingConfig.thinkingBudget"


@pytest.mark.parametrize(
    ("name", "id", "effort", "path", "value", "warns"),
    [
        ("openai", "gpt-5.4-mini", "high", "reasoning_effort", "high", False),
        ("openai", "gpt-5.4-mini", "minimal", "reasoning_effort", "low", True),
        ("openai", "gpt-5.4-mini", "max", "reasoning_effort", "xhigh", True),
        ("openai", "gpt-5", "none", "reasoning_effort", "minimal", True),
        ("openai", "gpt-4o", "high", "reasoning_effort", None, True),
        ("openai", "gpt-4o", "none", "reasoning_effort", None, False),
        ("responses", "gpt-6-luna", "max", "reasoning.effort", "max", False),
        ("responses", "gpt-6-astra", "none", "reasoning.effort", "low", True),
        ("anthropic", "claude-sonnet-5", "xhigh", "output_config.effort", "xhigh", False),
        ("anthropic", "claude-sonnet-4-6", "low", "thinking.type", "adaptive", False),
        ("anthropic", "claude-sonnet-5", "minimal", "output_config.effort", "low", True),
        ("anthropic", "claude-sonnet-5", "none", "thinking.type", "disabled", False),
        ("anthropic", "claude-opus-7", "none", "output_config.effort", "low", True),
        ("anthropic", "claude-haiku-4-5", "medium", "thinking.budget_tokens", 8192, False),
        ("google", "gemini-3.5-flash", "medium", LEVEL, "MEDIUM", False),
        ("google", "gemini-3.8-flash", "none", LEVEL, "LOW", True),
        ("google", "gemini-2.5-flash", "none", BUDGET, 0, False),
        ("google", "gemini-2.5-pro", "none", BUDGET, 1024, True),
        ("deepseek", "deepseek-v4-pro", "none", "thinking.type", "disabled", False),
        ("deepseek", "deepseek-v4-pro", "medium", "reasoning_effort", "high", True),
        ("mistral", "mistral-small-2603", "minimal", "reasoning_effort", "high", True),
        ("alibaba", "qwen3.7-max", "low", "thinking_budget", 2048, False),
        ("openrouter", "x/y", "low", "reasoning.effort", "low", False),
        ("bedrock", "us.anthropic.claude-opus-4-7", "max", CLAUDES_EFFORT, "max", False),
        ("bedrock", HAIKU, "low", f"{FIELDS}.thinking.budget_tokens", 2048, False),
        ("bedrock", "openai.gpt-oss-120b-1:0", "max", f"{FIELDS}.reasoning_effort", "high", True),
        ("bedrock", "qwen.qwen3-32b-v1:0", "high", f"{FIELDS}.reasoning_config", "high", False),
        ("bedrock", "us.amazon.nova-pro-v1:0", "high", FIELDS, None, True),
        (
            "bedrock-messages",
            "anthropic.claude-opus-5-5",
            "none",
            "thinking.type",
            "adaptive",
            True,
        ),
        ("bedrock-responses", "openai.gpt-6-astra", "none", "reasoning.effort", "low", True),
        ("ollama", "qwen3", "none", "think", False, False),
        ("ollama", "gpt-oss:20b", "max", "think", "high", True),
    ],
)
async def test_effort_becomes_the_nearest_setting(name, id, effort, path, value, warns):
    body, said = await sent(name, id, LLMParams(effort=effort))
    assert (at(body, path), len(said)) == (value, warns)


@pytest.mark.parametrize("name", sorted(PROVIDERS.keys() - {"deepseek", "alibaba", "openrouter"}))
async def test_any_effort_with_caching_is_a_valid_request_with_one_warning_at_most(name):
    """The three that are left out add fields that no SDK describes."""
    for effort in EFFORTS:
        params = LLMParams(effort=effort, cache=None if name == "bedrock" else "5m")
        body, said = await sent(name, PROVIDERS[name].model.id, params)
        PROVIDERS[name].check(body)
        assert len(said) <= 1


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_misspelt_effort_is_refused(name):
    with pytest.raises(ConfigError, match="effort is one of none, minimal"):
        await sent(name, PROVIDERS[name].model.id, LLMParams(effort="hard"))


@pytest.mark.parametrize(
    ("name", "id", "params", "path", "value"),
    [
        (
            "openai",
            "gpt-5.5",
            OpenAIParams(effort="high", reasoning_effort="low"),
            "reasoning_effort",
            "low",
        ),
        ("google", "gemini-3.5-flash", GoogleParams(effort="high", thinking="low"), LEVEL, "LOW"),
        ("google", "gemini-3.5-flash", AnthropicParams(effort="high", cache="1h"), LEVEL, "HIGH"),
    ],
)
async def test_a_providers_own_setting_wins_and_anothers_effort_holds(
    name, id, params, path, value
):
    body, said = await sent(name, id, params)
    assert (at(body, path), said) == (value, [])


async def test_a_services_own_fields_of_the_same_names_are_sent_as_they_are(wire, recwarn):
    @attrs.frozen(kw_only=True)
    class AcmeParams(LLMParams):
        effort: int | None = None
        cache: bool | None = None

    wire.add(PROVIDERS["openai"].dialect.encode_reply(REPLY))
    client = OpenAiCompatibleClient("acme", base_url=wire.url, quirks=Quirks(params=AcmeParams))
    await client.execute(Prompt(HELLO, AcmeParams(effort=3, cache=True)), client.model("m"))
    assert wire.requests[0].json.items() >= {("effort", 3), ("cache", True)}
    assert not recwarn


async def test_a_thinking_budget_stays_below_max_tokens():
    params = LLMParams(effort="high", max_tokens=4000)
    body, [warning] = await sent("anthropic", "claude-haiku-4-5", params)
    assert body["thinking"]["budget_tokens"] == 2000
    assert "max_tokens" in warning


@pytest.mark.parametrize(
    ("name", "id", "path", "value"),
    [
        ("anthropic", "claude-sonnet-5", "cache_control.ttl", "1h"),
        ("anthropic", "claude-sonnet-5", "system.0.cache_control.ttl", "1h"),
        ("openrouter", "anthropic/claude-sonnet-5.5", "cache_control.ttl", "1h"),
        ("bedrock", HAIKU, "system.1.cachePoint.ttl", "1h"),
        ("bedrock", HAIKU, "messages.0.content.1.cachePoint.ttl", "1h"),
        ("openrouter", "openai/gpt-5.5", "cache_control", None),
    ],
)
async def test_caching_is_asked_for_where_it_must_be(name, id, path, value):
    body, said = await sent(name, id, LLMParams(cache="1h"))
    assert (at(body, path), said) == (value, [])


async def test_an_agent_file_sets_all_three(wire, tmp_path):
    wire.add(PROVIDERS["anthropic"].dialect.encode_reply(REPLY))
    (tmp_path / "agent.toml").write_text(
        f"""model = "anthropic:m"
        client = {{ base_url = "{wire.url}" }}
        params = {{ cache = "5m", effort = "low", provider_tools = ["web_search"] }}"""
    )
    async with AIAgent.from_file(tmp_path / "agent.toml") as agent:
        await agent.run("Hello.")
    paths = "cache_control.ttl", "output_config.effort", "tools.0.name"
    assert [at(wire.requests[0].json, path) for path in paths] == ["5m", "low", "web_search"]


BOTH = LLMParams(provider_tools=["web_search", "code_execution"])


@pytest.mark.parametrize(
    ("name", "id", "words"),
    [
        ("responses", "gpt-5.5", ["web_search", "code_interpreter"]),
        ("anthropic", "claude-sonnet-5", ["web_search_20250305", "code_execution_20250825"]),
        ("bedrock", "us.amazon.nova-2-lite-v1:0", ["nova_grounding", "nova_code_interpreter"]),
        ("google", "gemini-3.5-flash", ["googleSearch", "codeExecution", "ServerSideToolInvoc"]),
    ],
)
async def test_a_providers_own_tools_are_declared_beside_ours(name, id, words):
    body, said = await sent(name, id, BOTH, [ToolDescriptor("clock")])
    PROVIDERS[name].types(body)
    assert [word for word in [*words, "clock"] if word not in json.dumps(body)] == said == []


async def test_openais_own_tools_go_through_responses(wire):
    wire.add(PROVIDERS["responses"].dialect.encode_reply(REPLY))
    client = PROVIDERS["openai"].client(wire.url)
    await client.execute(Prompt(HELLO, BOTH), client.model("gpt-5.2"))
    assert wire.requests[0].path == "/responses"


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("bedrock", "anthropic.claude-sonnet-5"),
        ("deepseek", "m"),
        ("ollama", "m"),
        ("openrouter", "m"),
        ("google", "gemini-2.5-flash"),
    ],
)
async def test_a_tool_that_the_model_lacks_is_an_error_before_the_request(name, id):
    with pytest.raises(UnsupportedError, match="Choose"):
        await sent(name, id, BOTH, [ToolDescriptor("clock")])
