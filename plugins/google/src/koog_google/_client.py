"""The client: it sends what the encoder makes, and hands the answer to the decoder."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import attrs

from koog import LLMCapability, LLModel, LLMProvider, Message, Prompt, ToolDescriptor
from koog.errors import ConfigError, ProviderError, QuotaExhausted, RateLimitError
from koog.llm import Endpoint, warn
from koog.provider import Catalogue, EmbeddingRoute, HttpClient, Route, factory_of
from koog_google._contents import PROVIDER
from koog_google._decode import ReplyDecoder, require_reply
from koog_google._encode import encode_request
from koog_google._exchange import GeminiExchange

_GOOGLE = LLMProvider(PROVIDER, "Google")
_CATALOGUE = Catalogue(_GOOGLE, Path(__file__).with_name("models.toml"))
_EMBEDDING_BATCH = 100
_VERSION = r"v\d+(alpha|beta)?\d*"


class _Endpoint(Endpoint):
    def error(
        self, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """Only the error's details say which quota is used up, and how long to wait."""
        error = super().error(body, status, headers)
        if isinstance(error, RateLimitError) and re.search(r"'quotaId': '\w*PerDay", repr(body)):
            advice = "This quota is for the day. Wait until tomorrow, or have it raised."
            return QuotaExhausted(f"{error} ({advice})", status=error.status)
        delay = re.search(r"'retryDelay': '(\d{1,9}(\.\d+)?)s'", repr(body))
        if delay and error.retry_after is None:
            error.retry_after = float(delay[1])
        return error


class GoogleClient(HttpClient):
    """A client for the Gemini API. It does not retry; `"google:id"` gives one that does.

    Args:
        base_url: Overrides `GOOGLE_BASE_URL` and `GOOGLE_GEMINI_BASE_URL`.
        api_key: Overrides `GOOGLE_API_KEY` and `GEMINI_API_KEY`.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request.
        transport: An httpx async transport to use instead of our pool.
        version: The API's version, unless the base URL ends in one. `v1` lacks the `-latest` ids.
    """

    provider = _GOOGLE

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        headers: Mapping[str, str] | None = None,
        transport: Any = None,
        version: str = "v1beta",
    ) -> None:
        if not (isinstance(version, str) and re.fullmatch(_VERSION, version)):
            raise ConfigError(f"version is one such as v1 or v1beta, not {version!r}.")
        ours, theirs = map(os.environ.get, ("GOOGLE_BASE_URL", "GOOGLE_GEMINI_BASE_URL"))
        self._endpoint = _Endpoint(
            PROVIDER,
            "https://generativelanguage.googleapis.com",
            base_url=base_url or ours or theirs,
            api_key=api_key,
            key_variables=["GEMINI_API_KEY"],
            auth=lambda key: {"x-goog-api-key": key},
            headers=headers,
            timeout=timeout,
            transport=transport,
        )
        self._root = "" if re.search(f"/{_VERSION}$", self._endpoint.base_url) else f"/{version}"
        super().__init__(self.provider, self._endpoint, catalogue=_CATALOGUE)

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model. Google's own `models/` in front is optional."""
        return super().model(id.removeprefix("models/"))

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        path = self._path(model, "streamGenerateContent?alt=sse" if stream else "generateContent")
        return Route(self._endpoint, path, GeminiExchange(prompt, model, tools, stream=stream))

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        wanted = prompt.params.number_of_choices or 1
        if wanted == 1 or not model.supports(LLMCapability.MULTIPLE_CHOICES):
            return await super().execute_multiple(prompt, model, tools)
        body = encode_request(prompt, model, tools, several=True)
        with self.reading(self._endpoint, model):
            wire = await self._endpoint.request(self._path(model, "generateContent"), body)
        replies: list[Message] = []
        failures = []
        for choice in range(wanted):
            decoder = ReplyDecoder(tools, choice=choice)
            with self.reading(self._endpoint, model):
                decoder.feed(require_reply(wire))
            try:
                with self.reading(self._endpoint, model):
                    reply = decoder.message(model)
                replies.append(attrs.evolve(reply, usage=None) if replies else reply)
            except ProviderError as error:
                failures.append(error)
        if not replies:
            raise failures[0]
        if failures:
            warn("number_of_choices", wanted, f"{model} finished only {len(replies)}")
        return replies

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute:
        def encode(texts: list[str]) -> dict[str, Any]:
            name = f"models/{model.id}"
            contents = [{"parts": [{"text": text}]} for text in texts]
            return {"requests": [{"model": name, "content": each} for each in contents]}

        return EmbeddingRoute(
            self._endpoint,
            self._path(model, "batchEmbedContents"),
            encode,
            decode=lambda reply: [each["values"] for each in reply["embeddings"]],
            max_texts=_EMBEDDING_BATCH,
        )

    def _path(self, model: LLModel, method: str) -> str:
        return f"{self._root}/models/{quote(model.id, safe='')}:{method}"


google = factory_of(GoogleClient)


def google_models() -> list[LLModel]:
    """Return the models in Google's catalogue. This needs no client and no key."""
    return list(_CATALOGUE.values())
