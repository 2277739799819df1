"""A real model behind llama.cpp's server, which speaks three of our wire formats."""

import pytest

from koog import LLMParams, default_host
from support.local_model import llama_server
from support.tool_round import complete_a_tool_round


@pytest.fixture(scope="module")
def server():
    with llama_server() as server:
        yield server


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    ("provider", "options"),
    [("openai", {"api": "chat"}), ("openai", {"api": "responses"}), ("anthropic", {})],
    ids=["chat", "responses", "messages"],
)
async def test_a_tool_round(server, provider, options, stream):
    params = LLMParams(max_tokens=80, additional_properties={"temperature": 0})
    settings = {"base_url": f"{server.url}/v1", "api_key": server.key, **options}
    async with default_host().create("clients", provider, **settings) as client:
        await complete_a_tool_round(client, f"{provider}:smollm2", stream=stream, params=params)
