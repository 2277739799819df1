"""Every provider that we ship, with its wire format and its rules."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import httpx

from koog import LLMCapability, LLModel, default_host
from support import converse, dialects, request_rules, request_types


@dataclass(frozen=True)
class Provider:
    id: str
    dialect: object
    rules: Callable
    types: Callable
    options: dict = field(default_factory=dict)
    model_id: str = "m"

    def client(self, base_url="http://service.test", api_key="test-key", **options):
        options = {"retry": False, **self.options, **options}
        return default_host().create(
            "clients", self.id, base_url=base_url, api_key=api_key, **options
        )

    @property
    def model(self):
        """One that no catalogue knows. Ollama's is described, or the client would ask about it."""
        return LLModel(self.id, self.model_id, LLMCapability if self.id == "ollama" else None)

    def check(self, body):
        self.types(body)
        self.rules(body)

    def respond(self, request, reply):
        """Return the `httpx.Response` that gives this reply, streamed if the request asks."""
        if json.loads(request.content).get("stream") or "stream" in request.url.path:
            return httpx.Response(200, content=b"".join(self.dialect.encode_stream(reply)))
        return httpx.Response(200, json=self.dialect.encode_reply(reply))


def _chat(id, dialect=dialects.Chat, rules=request_rules.chat, types=request_types.chat):
    return Provider(id, dialect(), rules, types)


PROVIDERS = {
    "openai": _chat("openai"),
    "responses": Provider(
        "openai",
        dialects.Responses(),
        request_rules.responses,
        request_types.responses,
        {"api": "responses"},
    ),
    "azure": _chat("azure"),
    "deepseek": _chat("deepseek", rules=request_rules.deepseek, types=request_types.extended_chat),
    "mistral": _chat("mistral", dialects.Mistral, request_rules.mistral, request_types.mistral),
    "openrouter": _chat("openrouter", dialects.OpenRouter, types=request_types.extended_chat),
    "alibaba": _chat("alibaba", types=request_types.extended_chat),
    "anthropic": Provider(
        "anthropic", dialects.Messages(), request_rules.messages, request_types.messages
    ),
    "google": Provider("google", dialects.Gemini(), request_rules.gemini, request_types.gemini),
    "bedrock": Provider("bedrock", converse.Converse(), converse.rules, converse.types),
    "bedrock-claude": Provider(
        "bedrock",
        converse.Converse(),
        converse.claudes_rules,
        converse.types,
        model_id="us.anthropic.m-v1:0",
    ),
    "bedrock-messages": Provider(
        "bedrock",
        dialects.Messages(),
        request_rules.messages,
        request_types.messages,
        model_id="anthropic.m",
    ),
    "bedrock-responses": Provider(
        "bedrock",
        dialects.Responses(),
        request_rules.responses,
        request_types.responses,
        model_id="openai.m",
    ),
    "vertex": Provider(
        "vertex", dialects.Gemini(), request_rules.gemini, request_types.gemini, {"project": "p"}
    ),
    "vertex-claude": Provider(
        "vertex",
        dialects.Messages(),
        request_rules.messages,
        request_types.messages_on_vertex,
        {"project": "p"},
        model_id="claude-m",
    ),
    "ollama": Provider("ollama", dialects.Ollama(), request_rules.ollama, request_types.ollama),
}
