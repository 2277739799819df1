"""The client for Ollama's own API."""

import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import attrs

from koog import LLMCapability, LLMClient, LLModel, LLMProvider, Message, Prompt, ToolDescriptor
from koog.errors import (
    ConfigError,
    ContextOverflow,
    ProviderError,
    ProviderUnavailable,
    ResponseError,
    UnsupportedError,
)
from koog.llm import Endpoint, Finish, StreamChunk, ToolNames
from koog_ollama._decode import ReplyDecoder, decode_model
from koog_ollama._encode import PROVIDER, encode_request

_PORT = 11434
_EMBEDDING_BATCH = 256


class _Endpoint(Endpoint):
    def error(
        self, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None
    ) -> ProviderError:
        """Add the fix to the two errors that every new user meets."""
        error = super().error(body, status, headers)
        if isinstance(error, ContextOverflow):
            error.args = (f"{error} (Send less, or raise num_ctx or OLLAMA_CONTEXT_LENGTH.)",)
        elif status == 404 and "model" in str(body):
            error.args = (
                f"{error} (Get it with `ollama pull`; `ollama list` shows what you have.)",
            )
        return error


class OllamaClient(LLMClient):
    """A client for an Ollama server. It does not retry; `"ollama:id"` gives one that does.

    Args:
        base_url: Overrides `OLLAMA_BASE_URL` and `OLLAMA_HOST`. The default is this machine.
        api_key: Overrides `OLLAMA_API_KEY`. A local server needs none.
        timeout: The longest silence from the server, in seconds.
        headers: Sent with every request.
        transport: An httpx async transport to use instead of our pool.
    """

    provider = LLMProvider(PROVIDER, "Ollama")

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        headers: Mapping[str, str] | None = None,
        transport: Any = None,
    ) -> None:
        base_url = base_url or os.environ.get("OLLAMA_BASE_URL") or _url_of_host()
        if isinstance(base_url, str):  # as people copy it from other clients' settings
            base_url = base_url.strip().rstrip("/").removesuffix("/v1").removesuffix("/api")
        self._endpoint = _Endpoint(
            PROVIDER,
            base_url=base_url,
            api_key=api_key,
            headers=headers,
            timeout=timeout,
            transport=transport,
        )
        self._shown: dict[str, LLModel] = {}

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        body = encode_request(prompt, await self._known(model, prompt), tools, stream=False)
        decoder, wire = (
            ReplyDecoder(ToolNames(tools)),
            await self._endpoint.request("/api/chat", body),
        )
        self._feed(decoder, wire)
        with self._endpoint.decoding():
            if "message" not in wire:
                raise KeyError("message")
            return decoder.message(model)

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        body = encode_request(prompt, await self._known(model, prompt), tools, stream=True)
        decoder = ReplyDecoder(ToolNames(tools))
        try:
            async with aclosing(self._endpoint.lines("/api/chat", body)) as lines:
                async for line in lines:
                    for chunk in self._feed(decoder, line):
                        yield chunk
        except ProviderUnavailable:
            if not decoder.is_finished:
                raise
        with self._endpoint.decoding():
            reply = decoder.message(model)
        if reply.usage:
            yield reply.usage
        yield Finish(str(reply.finish_reason), reply)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        """Return a vector for each text. One that is too long is an error, and is not cut."""
        if isinstance(texts, str):
            raise ConfigError("embed() needs a list, even for one text.")
        if not model.supports(LLMCapability.EMBED):
            raise UnsupportedError(f"{model} makes no embeddings. Choose an embedding model.")
        vectors: list[list[float]] = []
        while batch := list(texts[len(vectors) : len(vectors) + _EMBEDDING_BATCH]):
            request = {"model": model.id, "input": batch, "truncate": False}
            wire = await self._endpoint.request("/api/embed", request)
            with self._endpoint.decoding():
                found = [list(map(float, vector)) for vector in wire["embeddings"] if vector]
            if len(found) != len(batch):
                raise ResponseError(f"{model} gave {len(found)} vectors for {len(batch)} texts.")
            vectors += found
        return vectors

    async def models(self) -> list[LLModel]:
        """List the installed models, with the capabilities that the server reports."""
        listing = await self._endpoint.request("/api/tags")
        with self._endpoint.decoding():
            ids = [str(each.get("model") or each["name"]) for each in listing["models"]]
        return [await self._show(id) for id in ids]

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def __repr__(self) -> str:
        return f"OllamaClient(base_url={self._endpoint.base_url!r})"

    async def _show(self, id: str) -> LLModel:
        shown = await self._endpoint.request("/api/show", {"model": id})
        with self._endpoint.decoding():
            self._shown[id] = decode_model(self.provider, id, shown)
        return self._shown[id]

    async def _known(self, model: LLModel, prompt: Prompt) -> LLModel:
        """Ollama drops the images of a model that cannot see, and says nothing. So ask first."""
        if model.capabilities is not None or not any(m.attachments for m in prompt.messages):
            return model
        try:
            shown = self._shown.get(model.id) or await self._show(model.id)
        except ProviderError as error:
            if error.status != 404:
                raise
            return model  # a proxy that has only /api/chat; or no such model, which it will say
        return attrs.evolve(model, capabilities=shown.capabilities)

    def _feed(self, decoder: ReplyDecoder, line: Any) -> list[StreamChunk]:
        with self._endpoint.decoding():
            if line.get("error"):
                raise self._endpoint.error(line)
            return list(decoder.feed(line))


def _url_of_host() -> str:
    """Read `OLLAMA_HOST` as Ollama does: the scheme, the host and the port are all optional."""
    host = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    if "://" in host:
        return host
    try:
        url = urlsplit(f"//{host}")
        name, port = url.hostname or "127.0.0.1", url.port or _PORT
    except ValueError:
        raise ConfigError("OLLAMA_HOST is a URL, or a host and port such as gpu:11434.") from None
    # The same variable tells the server where to listen, which may be everywhere.
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    return f"http://[{name}]:{port}{url.path}" if ":" in name else f"http://{name}:{port}{url.path}"
