"""One client over several providers."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Self

import attrs

from koog.errors import ConfigError
from koog.llm import LLMClient, LLModel, LLMProvider, ModerationResult, StreamChunk
from koog.prompt import Message, Prompt
from koog.tools import ToolDescriptor


class MultiLLMClient(LLMClient):
    """Sends each request to the client of its model's provider.

    Args:
        clients: Each is registered under its own provider.
        default_provider: What the router reports as its own `provider`.
    """

    def __init__(self, *clients: LLMClient, default_provider: LLMProvider | str = "multi") -> None:
        given = default_provider
        self.provider = LLMProvider(given) if isinstance(given, str) else given
        self._clients: dict[str, LLMClient] = {}
        self._catalogue: dict[str, LLModel] | None = None
        self._fallback: LLMClient | None = None
        for client in clients:
            if client.provider.id in self._clients:
                raise ConfigError(
                    f"Two clients serve {client.provider}. Give one another name with register()."
                )
            self.register(client.provider, client)

    def register(self, provider: LLMProvider | str, client: LLMClient) -> Self:
        """Send the models of `provider` to `client`, in place of any earlier one."""
        self._clients[str(provider).lower()] = client
        self._catalogue = None
        return self

    def with_fallback(self, client: LLMClient) -> Self:
        """Send the models of every provider that is not registered to `client`."""
        self._fallback = client
        return self

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return await self._route(model).execute(prompt, model, tools)

    def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        return self._route(model).stream(prompt, model, tools)

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        return await self._route(model).execute_multiple(prompt, model, tools)

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        return await self._route(model).moderate(prompt, model)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        return await self._route(model).embed(texts, model)

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        """Every registered client's models, as `"provider:id"`."""
        if self._catalogue is None:
            self._catalogue = {
                f"{name}:{id}": attrs.evolve(model, provider=name)
                for name, client in self._clients.items()
                for id, model in client.catalogue.items()
            }
        return self._catalogue

    def model(self, id: str) -> LLModel:
        return self.catalogue.get(f"{self.provider}:{id}") or LLModel(self.provider, id)

    async def models(self) -> list[LLModel]:
        return [model for client in self._clients.values() for model in await client.models()]

    async def aclose(self) -> None:
        async with AsyncExitStack() as stack:
            for client in filter(None, [*self._clients.values(), self._fallback]):
                stack.push_async_callback(client.aclose)

    def _route(self, model: LLModel) -> LLMClient:
        client = self._clients.get(model.provider.id, self._fallback)
        if client is None:
            raise ConfigError(
                f"No client serves {model}. Registered: {', '.join(self._clients) or 'none'}. "
                "Add one with register() or with_fallback()."
            )
        return client
