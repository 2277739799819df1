"""The client: it picks the API for each request."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import attrs

from koog.errors import ConfigError, UnsupportedError
from koog.llm import (
    Endpoint,
    LLMCapability,
    LLModel,
    LLMProvider,
    ModerationResult,
    warn,
)
from koog.prompt import Message, Prompt
from koog.provider import Catalogue, Credential, EmbeddingRoute, HttpClient, Route
from koog.tools import ToolDescriptor
from koog_openai import _routing, _services
from koog_openai._exchange import ChatExchange, ResponsesExchange
from koog_openai._generations import family_of
from koog_openai._quirks import Quirks
from koog_openai._reading import is_keep_alive

_CHAT = "/chat/completions"


class OpenAiCompatibleClient(HttpClient):
    """A client for any server that speaks OpenAI's API. It makes one attempt at each request.

    Args:
        provider: Names the models and the variables `<PROVIDER>_API_KEY` and `<PROVIDER>_BASE_URL`.
        base_url: What comes before `/chat/completions`. It usually ends in `/v1`.
        api_key: Overrides the environment.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request.
        transport: An httpx async transport to use instead of our pool.
        quirks: How the server departs from plain Chat Completions.
        catalogue: The known models by id, or a TOML file for `read_catalogue`.
        api: `"chat"` or `"responses"`. By default the model and the address decide.
        token: A bearer token that expires, to send in place of a key.
    """

    def __init__(
        self,
        provider: str | LLMProvider = "openai",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        headers: Mapping[str, str] | None = None,
        transport: Any = None,
        quirks: Quirks | None = None,
        catalogue: Mapping[str, LLModel] | str | os.PathLike[str] | None = None,
        api: Literal["chat", "responses"] | None = None,
        token: Credential[str] | None = None,
    ) -> None:
        if api not in (None, "chat", "responses"):
            raise ConfigError(f'api is "chat" or "responses", not {api!r}.')
        provider = LLMProvider(provider) if isinstance(provider, str) else provider
        self._quirks = quirks = quirks or Quirks()
        self._api = api
        self._endpoint = Endpoint(
            provider.id,
            quirks.default_url,
            base_url=base_url,
            api_key="" if token else api_key,
            key_variables=quirks.key_variables,
            auth=quirks.auth,
            headers=headers,
            timeout=timeout,
            transport=transport,
            sign=partial(_authorize, token) if token else None,
            error_rules=[*quirks.error_rules, *ResponsesExchange.error_rules],
            is_keep_alive=is_keep_alive,
        )
        self._is_openais_own = _routing.is_openais_own(self._endpoint.base_url)
        models = Catalogue(provider, catalogue)
        super().__init__(provider, self._endpoint, catalogue=models, credential=token)

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model, or what its relatives there say about it."""
        model = super().model(id)
        is_snapshot = family_of(id) in self.catalogue
        if id in self.catalogue or (is_snapshot and self._is_openais_own):
            return model
        if not _routing.has_only_responses(model):
            return model
        # A gateway serves ids that the catalogue does not list through Chat Completions.
        chat = LLMCapability.OPENAI_ENDPOINT_COMPLETIONS
        return attrs.evolve(model, capabilities=[*(model.capabilities or ()), chat])

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        prompt = _one_choice(prompt, "a stream" if stream else "execute()")
        if self._uses_responses(prompt, model, tools):
            exchange = ResponsesExchange(
                prompt, model, tools, stream=stream, issuer=self.provider.id, quirks=self._quirks
            )
            return Route(self._endpoint, "/responses", exchange)
        return Route(self._endpoint, _CHAT, self._chat(prompt, model, tools, stream=stream))

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        uses_responses = self._uses_responses(prompt, model, tools)
        if uses_responses or not model.supports(LLMCapability.MULTIPLE_CHOICES):
            return await super().execute_multiple(prompt, model, tools)
        exchange = self._chat(prompt, model, tools, stream=False)
        with self.reading(self._endpoint, model):
            exchange.read(await self._endpoint.request(_CHAT, exchange.body()))
            replies = exchange.choices()
        wanted = prompt.params.number_of_choices or 1
        if len(replies) < wanted and "number_of_choices" not in self._quirks.lacks:
            warn("number_of_choices", wanted, f"{model} gave {len(replies)}")
        return replies

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute | None:
        if not self._quirks.embedding_batch:
            return None
        return EmbeddingRoute(
            self._endpoint,
            "/embeddings",
            encode=lambda texts: {"model": model.id, "input": texts, "encoding_format": "float"},
            decode=_services.decode_embeddings,
            max_texts=self._quirks.embedding_batch,
            max_bytes=self._quirks.embedding_bytes,
        )

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        if not self._quirks.moderation:
            return await super().moderate(prompt, model)
        if not model.supports(LLMCapability.MODERATION):
            raise UnsupportedError(f"{model} is not a moderation model. `koog models` lists those.")
        inputs = _services.moderation_inputs(prompt, model)
        with self.reading(self._endpoint, model):
            bodies = [
                await self._endpoint.request("/moderations", {"model": model.id, "input": each})
                for each in inputs
            ]
            return _services.decode_moderation(bodies)

    def __repr__(self) -> str:
        return f"OpenAiCompatibleClient({self.provider.id!r}, base_url={self._endpoint.base_url!r})"

    def _chat(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> ChatExchange:
        return ChatExchange(
            prompt,
            model,
            tools,
            stream=stream,
            issuer=self.provider.id,
            quirks=self._quirks,
            reads_think_tags=not self._is_openais_own,
        )

    def _uses_responses(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]
    ) -> bool:
        if self._api:
            return self._api == "responses"
        if prompt.params.provider_tools:
            return self._quirks.provider_tools_api == "responses"
        if _routing.has_only_responses(model):
            return True
        return self._is_openais_own and _routing.prefers_responses(prompt, model, tools)


async def _authorize(token: Credential[str], request: Any) -> None:
    request.headers["authorization"] = f"Bearer {await token.get()}"


def _one_choice(prompt: Prompt, what: str) -> Prompt:
    if (wanted := prompt.params.number_of_choices or 1) == 1:
        return prompt
    warn("number_of_choices", wanted, f"{what} gives one choice")
    return attrs.evolve(prompt, params=attrs.evolve(prompt.params, number_of_choices=None))
