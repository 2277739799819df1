"""The client: it sends what the encoder makes, and hands the answer to the decoder."""

import os
import re
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

import attrs

from koog import LLMCapability, LLMClient, LLModel, LLMProvider, Message, Prompt, ToolDescriptor
from koog.errors import (
    ConfigError,
    ProviderError,
    ProviderUnavailable,
    ResponseError,
    UnsupportedError,
)
from koog.llm import Endpoint, Finish, StreamChunk, ToolNames, read_catalogue, warn
from koog_google._contents import PROVIDER
from koog_google._decode import ReplyDecoder
from koog_google._encode import encode_request, with_fields

_MAX_CONTINUATIONS = 9
_EMBEDDING_BATCH = 100
_VERSION = r"v\d+(alpha|beta)?\d*"


class _Endpoint(Endpoint):
    def error(
        self, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """Google says how long to wait in the body, as a `RetryInfo`."""
        error = super().error(body, status, headers)
        delay = re.search(r"'retryDelay': '(\d{1,9}(\.\d+)?)s'", repr(body))
        if delay and error.retry_after is None:
            error.retry_after = float(delay[1])
        return error


class GoogleClient(LLMClient):
    """A client for the Gemini API. It does not retry; `"google:id"` gives one that does.

    Args:
        base_url: Overrides `GOOGLE_BASE_URL` and `GOOGLE_GEMINI_BASE_URL`.
        api_key: Overrides `GOOGLE_API_KEY` and `GEMINI_API_KEY`.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request.
        transport: An httpx async transport to use instead of our pool.
        version: The API's version, unless the base URL ends in one. `v1` lacks the `-latest` ids.
    """

    provider = LLMProvider(PROVIDER, "Google")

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

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        return _catalogue()

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model. Google's own `models/` in front is optional."""
        return super().model(id.removeprefix("models/"))

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        path = self._chat_path(model, "generateContent")
        body = first = encode_request(prompt, model, tools)
        decoder = ReplyDecoder(ToolNames(tools), _MAX_CONTINUATIONS)
        while True:
            self._feed(decoder, await self._endpoint.request(path, body), whole=True)
            if not (token := decoder.resume()):
                return decoder.message(model)
            body = with_fields(first, {"continuationToken": token})

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        wanted = prompt.params.number_of_choices or 1
        if wanted == 1 or not model.supports(LLMCapability.MULTIPLE_CHOICES):
            return await super().execute_multiple(prompt, model, tools)
        path = self._chat_path(model, "generateContent")
        wire = await self._endpoint.request(
            path, encode_request(prompt, model, tools, several=True)
        )
        replies: list[Message] = []
        failures = []
        for choice in range(wanted):
            decoder = ReplyDecoder(ToolNames(tools), choice=choice)
            self._feed(decoder, wire, whole=True)
            try:
                reply = decoder.message(model)
                replies.append(attrs.evolve(reply, usage=None) if replies else reply)
            except ProviderError as error:
                failures.append(error)
        if not replies:
            raise failures[0]
        if failures:
            warn("number_of_choices", wanted, f"{model} finished only {len(replies)}")
        return replies

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        path = self._chat_path(model, "streamGenerateContent?alt=sse")
        body = first = encode_request(prompt, model, tools)
        decoder = ReplyDecoder(ToolNames(tools), _MAX_CONTINUATIONS)
        while True:
            try:
                async with aclosing(self._endpoint.events(path, body)) as frames:
                    async for frame in frames:
                        for chunk in self._feed(decoder, frame or {}):
                            yield chunk
            except ProviderUnavailable:
                if not decoder.is_finished:
                    raise
            if not (token := decoder.resume()):
                break
            body = with_fields(first, {"continuationToken": token})
        reply = decoder.message(model)
        if reply.usage:
            yield reply.usage
        yield Finish(str(reply.finish_reason), reply)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        if not model.supports(LLMCapability.EMBED):
            raise UnsupportedError(f"{model} makes no embeddings. Try google:gemini-embedding-2.")
        if isinstance(texts, str):
            raise ConfigError("Give embed() a list of texts, not one text.")
        path, name = self._path(model, "batchEmbedContents"), f"models/{model.id}"
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _EMBEDDING_BATCH):
            batch = texts[start : start + _EMBEDDING_BATCH]
            requests = [{"model": name, "content": {"parts": [{"text": text}]}} for text in batch]
            wire = await self._endpoint.request(path, {"requests": requests})
            with self._endpoint.decoding():
                found = [list(map(float, each["values"])) for each in wire["embeddings"]]
            if len(found) != len(batch) or not all(found):
                raise ResponseError(
                    f"{model} did not give a vector for each of {len(batch)} texts."
                )
            vectors += found
        return vectors

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def __repr__(self) -> str:
        return f"GoogleClient(base_url={self._endpoint.base_url!r})"

    def _path(self, model: LLModel, method: str) -> str:
        return f"{self._root}/models/{quote(model.id, safe='')}:{method}"

    def _chat_path(self, model: LLModel, method: str) -> str:
        if model.capabilities == frozenset({LLMCapability.EMBED}):
            raise UnsupportedError(f"{model} only makes embeddings. Choose a chat model.")
        return self._path(model, method)

    def _feed(self, decoder: ReplyDecoder, wire: Any, *, whole: bool = False) -> list[StreamChunk]:
        with self._endpoint.decoding():
            if wire.get("error"):
                raise self._endpoint.error(wire)
            if whole and not wire.keys() & {"candidates", "promptFeedback", "usageMetadata"}:
                raise KeyError("candidates")
            return list(decoder.feed(wire))


def google_models() -> list[LLModel]:
    """Return the models in Google's catalogue. This needs no client and no key."""
    return list(_catalogue().values())


@cache
def _catalogue() -> Mapping[str, LLModel]:
    return MappingProxyType(
        read_catalogue(GoogleClient.provider, Path(__file__).with_name("models.toml"))
    )
