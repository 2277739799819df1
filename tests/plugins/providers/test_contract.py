"""Every provider passes the contract that third parties get, and the contract can fail."""

import attrs
import pytest

from koog import LLMCapability, LLModel, Usage
from koog.errors import ProviderUnavailable
from koog.llm import DelegatingClient, Finish
from koog_testing.clients import ClientContract
from support import converse, dialects
from support.providers import PROVIDERS


class Shipped(ClientContract):
    name = ""

    def make_client(self, base_url, api_key):
        return PROVIDERS[self.name].client(base_url, api_key).inner

    def check_request(self, request):
        PROVIDERS[self.name].check(request)


class TestOpenAIChat(dialects.Chat, Shipped):
    name = "openai"


class TestOpenAIResponses(dialects.Responses, Shipped):
    name = "responses"


class TestAzure(dialects.Chat, Shipped):
    name = "azure"


class TestDeepSeek(dialects.Chat, Shipped):
    name = "deepseek"


class TestMistral(dialects.Mistral, Shipped):
    name = "mistral"


class TestOpenRouter(dialects.OpenRouter, Shipped):
    name = "openrouter"


class TestAlibaba(dialects.Chat, Shipped):
    name = "alibaba"


class TestAnthropic(dialects.Messages, Shipped):
    name = "anthropic"


class TestGoogle(dialects.Gemini, Shipped):
    name = "google"


class TestBedrockConverse(converse.Converse, Shipped):
    name = "bedrock"
    model = PROVIDERS[name].model


class TestBedrockResponses(dialects.Responses, Shipped):
    name = "bedrock-responses"
    model = PROVIDERS[name].model


class TestBedrockMessages(dialects.Messages, Shipped):
    name = "bedrock-messages"
    model = PROVIDERS[name].model


class TestVertexGemini(dialects.Gemini, Shipped):
    name = "vertex"


class TestVertexClaude(dialects.Messages, Shipped):
    name = "vertex-claude"
    model = PROVIDERS[name].model


class TestOllama(dialects.Ollama, Shipped):
    name = "ollama"
    model = LLModel("ollama", "m", LLMCapability)


class Faulty(DelegatingClient):
    def __init__(self, inner, spoil):
        super().__init__(inner)
        self.spoil = spoil

    async def execute(self, *arguments):
        return self.spoil(await self.inner.execute(*arguments))

    async def stream(self, *arguments):
        try:
            async for chunk in self.inner.stream(*arguments):
                yield chunk
        except ProviderUnavailable:
            yield Finish("stop")


def without_provider_data(reply):
    return attrs.evolve(reply, parts=[attrs.evolve(p, provider_data=None) for p in reply.parts])


@pytest.mark.parametrize(
    ("test", "spoil"),
    [
        ("usage_is_counted_once", lambda r: attrs.evolve(r, usage=r.usage + Usage(90, 1))),
        ("an_abnormal_ending_is_named", lambda r: attrs.evolve(r, finish_reason="stop")),
        ("a_tool_round", lambda r: attrs.evolve(r, parts=r.parts[:-1])),
        ("reasoning_survives_storage", without_provider_data),
        ("a_stream_that_ends_early_is_an_error", None),
    ],
)
def test_the_contract_fails_a_faulty_client(test, spoil):
    from koog_testing._client_dialect import Service

    contract = TestAnthropic()
    service = Service(contract)
    service.client = Faulty(service.client, spoil)
    try:
        with pytest.raises((AssertionError, pytest.fail.Exception)):
            getattr(contract, f"test_{test}")(service, *[False] * bool(spoil))
    finally:
        service.server.close()
