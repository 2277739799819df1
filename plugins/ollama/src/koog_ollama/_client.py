"""The client for Ollama's own API."""

import os
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import attrs

from koog import LLModel, LLMProvider, Message, Prompt, ToolDescriptor
from koog.errors import ConfigError, ContextOverflow, ModelUnavailable, ProviderError
from koog.llm import Endpoint, StreamChunk, ToolNames
from koog.provider import EmbeddingRoute, Exchange, HttpClient, ReportedError, Route, factory_of
from koog_ollama._decode import ReplyDecoder, decode_model
from koog_ollama._encode import PROVIDER, encode_request

_PORT = 11434
_EMBEDDING_BATCH = 256


class _Chat(Exchange):
    def __init__(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> None:
        self.is_streamed = stream
        self._model = model
        self._body = encode_request(prompt, model, tools, stream=stream)
        self._decoder = ReplyDecoder(ToolNames(tools))

    def body(self) -> bytes:
        return self._body

    def frames(self, endpoint: Endpoint, path: str) -> AsyncGenerator[Any, None]:
        return endpoint.lines(path, self._body)

    def read(self, reply: Any) -> None:
        self.feed(reply)
        if "message" not in reply:
            raise KeyError("message")

    def feed(self, frame: Any) -> list[StreamChunk]:
        if frame.get("error"):
            raise ReportedError(frame)
        return list(self._decoder.feed(frame))

    @property
    def is_finished(self) -> bool:
        return self._decoder.is_finished

    def message(self) -> Message:
        return self._decoder.message(self._model)


class OllamaClient(HttpClient):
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
        self._endpoint = Endpoint(
            PROVIDER,
            base_url=base_url,
            api_key=api_key,
            headers=headers,
            timeout=timeout,
            transport=transport,
        )
        self._shown: dict[str, LLModel] = {}
        super().__init__(self.provider, self._endpoint)

    async def route(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> Route:
        model = await self._known(model, prompt)
        return Route(self._endpoint, "/api/chat", _Chat(prompt, model, tools, stream=stream))

    async def embedding_route(self, model: LLModel) -> EmbeddingRoute:
        """A text that is too long is an error, and is not cut."""
        return EmbeddingRoute(
            self._endpoint,
            "/api/embed",
            encode=lambda texts: {"model": model.id, "input": texts, "truncate": False},
            decode=lambda reply: reply["embeddings"],
            max_texts=_EMBEDDING_BATCH,
        )

    def advice(self, error: ProviderError, model: LLModel) -> str:
        """Name the fix for the two errors that every new user meets."""
        if isinstance(error, ContextOverflow):
            return "Send less, or raise num_ctx or OLLAMA_CONTEXT_LENGTH."
        if isinstance(error, ModelUnavailable):
            return "Get it with `ollama pull`; `ollama list` shows what you have."
        return ""

    async def models(self) -> list[LLModel]:
        """List the installed models, with the capabilities that the server reports."""
        listing = await self._endpoint.request("/api/tags")
        with self._endpoint.decoding():
            ids = [str(each.get("model") or each["name"]) for each in listing["models"]]
        return [await self._show(id) for id in ids]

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


ollama = factory_of(OllamaClient)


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
