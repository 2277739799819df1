"""The hosted services, for whoever has keys: `nox -s live`. These requests cost money.

A provider without a key is skipped. `KOOG_LIVE_<NAME>=provider:id` changes the model of a row.
The clouds' rows need `KOOG_LIVE_CLOUDS`, such as `bedrock,vertex,entra`, and credentials from a
file or the environment. No test asks a metadata service.
"""

import os
from itertools import permutations

import pytest

from koog import AIAgent, LLMParams, Message, Prompt, errors, tool
from koog.journal import MemoryStore
from koog.llm import resolve_model
from support.tool_round import complete_a_tool_round, give_a_typed_answer

CHAT = {
    "openai": "openai:gpt-5.4-mini",
    "responses": "openai:gpt-5.4-mini",
    "azure": "azure:gpt-5.4-mini",
    "anthropic": "anthropic:claude-haiku-5-5",
    "google": "google:gemini-3.5-flash",
    "deepseek": "deepseek:deepseek-v4-flash",
    "mistral": "mistral:mistral-small-latest",
    "openrouter": "openrouter:openai/gpt-5.4-mini",
    "alibaba": "alibaba:qwen-plus",
    "entra": "azure:gpt-5.4-mini",
    "bedrock": "bedrock:us.amazon.nova-2-lite-v1:0",
    "bedrock_claude": "bedrock:global.anthropic.claude-haiku-5-5",
    "bedrock_messages": "bedrock:anthropic.claude-haiku-5-5",
    "bedrock_responses": "bedrock:openai.gpt-6-luna",
    "vertex": "vertex:gemini-3.5-flash",
    "vertex_claude": "vertex:claude-haiku-5-5",
}
EMBEDDINGS = {
    "openai_embeddings": "openai:text-embedding-3-small",
    "google_embeddings": "google:gemini-embedding-2",
    "mistral_embeddings": "mistral:mistral-embed",
    "bedrock_embeddings": "bedrock:amazon.titan-embed-text-v2:0",
    "vertex_embeddings": "vertex:gemini-embedding-2",
}
MODERATION = {
    "openai_moderation": "openai:omni-moderation-latest",
    "mistral_moderation": "mistral:mistral-moderation-latest",
}
SEARCH = "responses", "anthropic", "google", "openrouter", "bedrock", "vertex", "vertex_claude"
CLOUDS = "bedrock", "vertex", "entra"
OPTIONS = {"responses": {"api": "responses"}, "entra": {"entra": True}}
VENDORS_NAMES = {"google": "GEMINI", "azure": "AZURE_OPENAI", "alibaba": "DASHSCOPE"}


def connect(name, **options):
    model = os.environ.get(f"KOOG_LIVE_{name.upper()}") or (CHAT | EMBEDDINGS | MODERATION)[name]
    provider = model.partition(":")[0]
    prefixes = provider.upper(), VENDORS_NAMES.get(provider, provider.upper())
    cloud = name.partition("_")[0]
    if cloud in CLOUDS:
        if cloud not in os.environ.get("KOOG_LIVE_CLOUDS", "").split(","):
            pytest.skip(f"KOOG_LIVE_CLOUDS does not name {cloud}")
    elif not any(os.environ.get(f"{prefix}_API_KEY") for prefix in prefixes):
        pytest.skip(f"{prefixes[0]}_API_KEY is not set")
    return resolve_model(model, **OPTIONS.get(name, {}) | options)


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("name", CHAT)
async def test_a_tool_round(name, stream):
    client, model = connect(name)
    async with client:
        await complete_a_tool_round(client, model, stream=stream)


@pytest.mark.parametrize("name", CHAT)
async def test_a_typed_answer(name):
    client, model = connect(name)
    async with client:
        await give_a_typed_answer(client, model)


@pytest.mark.parametrize("name", CHAT)
async def test_effort_and_caching(name):
    client, model = connect(name)
    async with client:
        params = LLMParams(effort="low", cache="5m")
        await complete_a_tool_round(client, model, stream=True, params=params)


@pytest.mark.parametrize("name", SEARCH)
async def test_a_search_has_sources(name):
    client, model = connect(name)
    async with client:
        agent = AIAgent(client, model=model, params=LLMParams(provider_tools=["web_search"]))
        result = await agent.run_turn("Search the web for today's weather in Oslo. Cite a source.")
    assert result.message.citations
    assert result.usage.web_searches


@pytest.mark.parametrize("name", [name for name in CHAT if name != "entra"])
async def test_a_wrong_key(name):
    client, model = connect(name, api_key="not-a-real-key")
    async with client:
        with pytest.raises(errors.AuthenticationError):
            await client.execute(Prompt([Message.user("Hello?")]), model)


@pytest.mark.parametrize(("source", "receiver"), list(permutations(CHAT, 2)))
async def test_a_session_moves(source, receiver):
    @tool(name="doors.code")
    def code(room: str) -> str:
        """Get the door code of a room."""
        return "7391"

    (first, first_model), (second, second_model) = connect(source), connect(receiver)
    store = MemoryStore()
    async with first, second:
        agent = AIAgent(first, model=first_model, tools=[code], store=store)
        await agent.run("Look up the kitchen's door code.", session="s")
        agent = AIAgent(second, model=second_model, store=store)
        assert "7391" in await agent.run("Repeat that code, in digits.", session="s")


@pytest.mark.parametrize("name", EMBEDDINGS)
async def test_embeddings(name):
    client, model = connect(name)
    async with client:
        cat, *others = await client.embed(["a cat", "a kitten", "quarterly tax law"], model)
    kitten, tax = (sum(a * b for a, b in zip(cat, each, strict=True)) for each in others)
    assert kitten > tax


@pytest.mark.parametrize("name", MODERATION)
async def test_moderation(name):
    client, model = connect(name)
    async with client:
        verdict = await client.moderate(Prompt([Message.user("Good morning.")]), model)
    assert verdict.categories and not verdict.is_harmful
