"""The client: it sends what the encoders make, and hands the answer to the decoders."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing
from functools import cache
from types import MappingProxyType
from typing import Any, Literal, TypeVar

import attrs

from koog.errors import ConfigError, ProviderUnavailable, UnsupportedError
from koog.llm import (
    Endpoint,
    Finish,
    LLMCapability,
    LLMClient,
    LLModel,
    LLMProvider,
    ModerationResult,
    StreamChunk,
    TextDelta,
    ToolNames,
    read_catalogue,
    warn,
)
from koog.prompt import Message, Prompt
from koog.tools import ToolDescriptor
from koog_openai import _chat_reply, _routing, _services
from koog_openai._chat_request import chat_encoder
from koog_openai._chat_stream import ChatStream
from koog_openai._generations import family_of, fit_params
from koog_openai._quirks import Quirks
from koog_openai._reading import Failure, Origin, is_keep_alive
from koog_openai._responses_reply import decode_response
from koog_openai._responses_request import responses_encoder
from koog_openai._responses_stream import ResponsesStream

T = TypeVar("T")
_read_catalogue = cache(read_catalogue)


class OpenAiCompatibleClient(LLMClient):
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
    ) -> None:
        if api not in (None, "chat", "responses"):
            raise ConfigError(f'api is "chat" or "responses", not {api!r}.')
        self.provider = LLMProvider(provider) if isinstance(provider, str) else provider
        self._quirks = quirks = quirks or Quirks()
        self._catalogue, self._api = catalogue or {}, api
        self._chat = chat_encoder(self.provider.id, quirks)
        self._responses = responses_encoder(self.provider.id, quirks)
        self._endpoint = Endpoint(
            self.provider.id,
            quirks.default_url,
            base_url=base_url,
            api_key=api_key,
            key_variables=quirks.key_variables,
            auth=quirks.auth,
            headers=headers,
            timeout=timeout,
            transport=transport,
            is_keep_alive=is_keep_alive,
        )
        self._is_openais_own = _routing.is_openais_own(self._endpoint.base_url)

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        if isinstance(self._catalogue, Mapping):
            return self._catalogue
        return MappingProxyType(_read_catalogue(self.provider, os.fspath(self._catalogue)))

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model. A dated snapshot has its family's entry."""
        family = self.catalogue.get(family_of(id))
        if id in self.catalogue or family is None:
            return super().model(id)
        capabilities = family.capabilities
        if _routing.has_only_responses(family) and not self._is_openais_own:
            # A gateway serves ids that the catalogue does not list through Chat Completions.
            capabilities = frozenset(
                [*(capabilities or ()), LLMCapability.OPENAI_ENDPOINT_COMPLETIONS]
            )
        return attrs.evolve(family, id=id, capabilities=capabilities)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return (await self._complete(_one_choice(prompt, "execute()"), model, tools))[0]

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        uses_responses = self._uses_responses(prompt, model, tools)
        if uses_responses or not model.supports(LLMCapability.MULTIPLE_CHOICES):
            return await super().execute_multiple(prompt, model, tools)
        replies = await self._complete(prompt, model, tools)
        wanted = prompt.params.number_of_choices or 1
        if len(replies) < wanted and "number_of_choices" not in self._quirks.lacks:
            warn("number_of_choices", wanted, f"{model} gave {len(replies)}")
        return replies

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        prompt = _one_choice(prompt, "a stream")
        path, body = self._encode(prompt, model, tools, stream=True)
        origin = self._origin(prompt, model, tools)
        decoder = ResponsesStream(origin) if path == "/responses" else ChatStream(origin)
        has_told_text = False
        try:
            # The body is read to its end, for the usage and so that the connection is used again.
            with self._endpoint.decoding():
                async with aclosing(self._endpoint.events(path, body)) as frames:
                    async for frame in frames:
                        for chunk in decoder.feed(frame):
                            has_told_text = has_told_text or isinstance(chunk, TextDelta)
                            yield chunk
        except Failure as failure:
            raise self._endpoint.error(failure.body) from None
        except ProviderUnavailable:
            if not decoder.is_finished:
                raise
        if not decoder.is_finished:
            raise ProviderUnavailable(f"{self._endpoint.base_url} broke off its reply.")
        reply = self._decode(decoder.message)
        _check_for_unparsed_call(reply, tools)
        if reply.text and not has_told_text:  # it looked like reasoning, but no answer followed
            yield TextDelta(reply.text)
        if reply.usage:
            yield reply.usage
        yield Finish(reply.finish_reason or "", reply)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        if not self._quirks.embedding_batch:
            return await super().embed(texts, model)
        _require(model, LLMCapability.EMBED, "an embedding model")
        if isinstance(texts, str):
            raise ConfigError("embed() takes a list of texts. Put this one in a list.")
        vectors: list[list[float]] = []
        limits = self._quirks.embedding_batch, self._quirks.embedding_bytes
        for batch in _services.batches(texts, *limits):
            request = {"model": model.id, "input": batch, "encoding_format": "float"}
            body = await self._endpoint.request("/embeddings", request)
            vectors += self._decode(_services.decode_embeddings, body, len(batch))
        return vectors

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        if not self._quirks.moderation:
            return await super().moderate(prompt, model)
        _require(model, LLMCapability.MODERATION, "a moderation model")
        bodies = [
            await self._endpoint.request("/moderations", {"model": model.id, "input": each})
            for each in _services.moderation_inputs(prompt, model)
        ]
        return self._decode(_services.decode_moderation, bodies)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def __repr__(self) -> str:
        return f"OpenAiCompatibleClient({self.provider.id!r}, base_url={self._endpoint.base_url!r})"

    async def _complete(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]
    ) -> list[Message]:
        path, request = self._encode(prompt, model, tools, stream=False)
        body = await self._endpoint.request(path, request)
        decode = decode_response if path == "/responses" else _chat_reply.decode_reply
        replies = self._decode(decode, body, self._origin(prompt, model, tools))
        _check_for_unparsed_call(replies[0], tools)
        return replies

    def _uses_responses(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]
    ) -> bool:
        if self._api:
            return self._api == "responses"
        if _routing.has_only_responses(model):
            return True
        return self._is_openais_own and _routing.prefers_responses(prompt, model, tools)

    def _encode(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> tuple[str, bytes]:
        if not model.supports(LLMCapability.COMPLETION) and (
            model.supports(LLMCapability.EMBED) or model.supports(LLMCapability.MODERATION)
        ):
            raise UnsupportedError(f"{model} is not a chat model. `koog models` lists those.")
        params = fit_params(prompt.params, model)
        if params is not prompt.params:
            prompt = attrs.evolve(prompt, params=params)
        if self._uses_responses(prompt, model, tools):
            return "/responses", self._responses.encode(prompt, model, tools, stream=stream)
        return "/chat/completions", self._chat.encode(prompt, model, tools, stream=stream)

    def _origin(self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]) -> Origin:
        origin = Origin(self.provider.id, str(model), ToolNames(tools))
        origin.reads_think_tags = not self._is_openais_own
        params = prompt.params
        if audio := params.additional_properties.get("audio") or getattr(params, "audio", None):
            origin.audio_format = audio.get("format", origin.audio_format)
        return origin

    def _decode(self, decode: Callable[..., T], *arguments: Any) -> T:
        try:
            with self._endpoint.decoding():
                return decode(*arguments)
        except Failure as failure:
            raise self._endpoint.error(failure.body) from None


def _one_choice(prompt: Prompt, what: str) -> Prompt:
    if (wanted := prompt.params.number_of_choices or 1) == 1:
        return prompt
    warn("number_of_choices", wanted, f"{what} gives one choice")
    return attrs.evolve(prompt, params=attrs.evolve(prompt.params, number_of_choices=None))


def _check_for_unparsed_call(reply: Message, tools: Sequence[ToolDescriptor]) -> None:
    """Warn of a call that came as text. It is not run, since the model may only be quoting one."""
    if not tools or reply.tool_calls:
        return
    text = reply.text.strip()
    if text.startswith("<tool_call>") and text.endswith("</tool_call>"):
        warn(
            "tools",
            "…",
            f"the server does not parse the calls of {reply.model}, and sent one as text. "
            "Turn on its tool parser (llama.cpp: --jinja; vLLM: --tool-call-parser)",
        )


def _require(model: LLModel, capability: LLMCapability, kind: str) -> None:
    if not model.supports(capability):
        raise UnsupportedError(f"{model} is not {kind}. `koog models` lists those.")
