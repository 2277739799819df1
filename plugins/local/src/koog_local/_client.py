"""The client, which starts a model's server when that model is first asked."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing

import attrs

from koog import LLMCapability, LLMClient, LLModel, LLMProvider, PluginHost, RetryingClient
from koog.errors import ConfigError, UnsupportedError
from koog.llm import StreamChunk
from koog.prompt import Message, Prompt
from koog.tools import ToolDescriptor
from koog_local import _embedding, _models
from koog_local._server import Server
from koog_openai import OpenAiCompatibleClient, Quirks

_CHAT = frozenset(
    {
        LLMCapability.COMPLETION,
        LLMCapability.TEMPERATURE,
        LLMCapability.TOOLS,
        LLMCapability.SCHEMA_JSON_BASIC,
        LLMCapability.SCHEMA_JSON_STANDARD,
    }
)
_QUIRKS = Quirks(empty_content="")


@attrs.define
class _Loaded:
    server: Server
    client: OpenAiCompatibleClient | None = None


class LocalClient(LLMClient):
    """Runs chat models with llama.cpp, and embedding models with ONNX Runtime.

    A chat model's id is a name from the catalogue, the path of a GGUF file, or a name on the
    Hugging Face hub. It stays loaded until the client is closed. Each request is tried once.

    Args:
        context_length: The window in tokens. Memory grows with it.
        slots: How many requests a model works on at once, each with a window of its own.
        threads: How many CPU threads it uses. The default is one for each core.
        timeout: The longest silence from a loaded model, in seconds.
    """

    provider = LLMProvider("local", "This machine")

    def __init__(
        self,
        *,
        context_length: int = 8192,
        slots: int = 1,
        threads: int | None = None,
        timeout: float = 1800.0,
    ) -> None:
        counts = {"context_length": context_length, "slots": slots}
        for name, count in (counts | ({} if threads is None else {"threads": threads})).items():
            if type(count) is not int or count < 1:
                raise ConfigError(f"{name} must be a whole number above zero, not {count!r}.")
        if type(timeout) not in (int, float) or not timeout > 0:
            raise ConfigError(f"timeout must be a number of seconds above zero, not {timeout!r}.")
        self._context_length, self._slots = context_length, slots
        self._threads, self._timeout = threads, timeout
        self._loaded: dict[str, _Loaded] = {}
        self._lock = threading.Lock()

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        window = min(self._context_length, _models.TRAINED_CONTEXT)
        chat = [LLModel(self.provider, id, _CHAT, window) for id in _models.REPOSITORIES]
        embedding = [
            LLModel(self.provider, id, [LLMCapability.EMBED], length)
            for id, length in _embedding.MODELS.items()
        ]
        return {model.id: model for model in chat + embedding}

    def model(self, id: str) -> LLModel:
        known = self.catalogue.get(id.lower())
        return known or LLModel(self.provider, id, _CHAT, self._context_length)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return await (await self._client_for(model)).execute(prompt, model, tools)

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        client = await self._client_for(model)
        async with aclosing(client.stream(prompt, model, tools)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        return await _embedding.embed(texts, model.id)

    async def aclose(self) -> None:
        """End the models' processes. They start again if the client is used again."""
        with self._lock:
            closing, self._loaded = self._loaded, {}
        for loaded in closing.values():
            await asyncio.to_thread(loaded.server.close)
            if loaded.client:
                await loaded.client.aclose()

    async def _client_for(self, model: LLModel) -> OpenAiCompatibleClient:
        if model.id in _embedding.MODELS:
            raise UnsupportedError(f"{model} makes embeddings. For chat, try local:smollm2-1.7b.")
        loaded = self._loaded.get(model.id)
        if loaded is None or not loaded.server.alive:
            loaded = await asyncio.to_thread(self._start, model.id)
        url = await asyncio.wrap_future(loaded.server.url)
        if loaded.client is None:
            loaded.client = OpenAiCompatibleClient(
                self.provider,
                base_url=f"{url}/v1",
                api_key=loaded.server.key,
                timeout=self._timeout,
                quirks=_QUIRKS,
            )
        return loaded.client

    def _start(self, id: str) -> _Loaded:
        with self._lock:
            if id not in self._loaded or not self._loaded[id].server.alive:
                server = Server(
                    id,
                    context_length=self._context_length,
                    slots=self._slots,
                    threads=self._threads,
                )
                self._loaded[id] = _Loaded(server)
            return self._loaded[id]


def create(
    host: PluginHost,
    *,
    context_length: int = 8192,
    slots: int = 1,
    threads: int | None = None,
    timeout: float = 1800.0,
) -> LLMClient:
    # llama.cpp now and then drops a connection that has carried a stream, so retries are needed.
    return RetryingClient(
        LocalClient(context_length=context_length, slots=slots, threads=threads, timeout=timeout)
    )
