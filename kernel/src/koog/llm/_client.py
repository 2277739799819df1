"""The seam between Koog and a provider."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, Self

import attrs

from koog._frozen import frozen
from koog.errors import ConfigError, UnsupportedError
from koog.llm._adapt import warn
from koog.llm._model import LLModel, LLMProvider
from koog.llm._stream import StreamChunk, chunks_of
from koog.plugins import PluginHost, default_host
from koog.prompt import Message, Prompt
from koog.tools import ToolDescriptor


@frozen
class ModerationCategoryResult:
    """One safety category's verdict."""

    detected: bool
    confidence_score: float | None = None


@frozen
class ModerationResult:
    """Whether content is harmful, overall and by the provider's categories."""

    is_harmful: bool
    categories: Mapping[str, ModerationCategoryResult] = attrs.field(factory=dict)

    @classmethod
    def safe(cls) -> ModerationResult:
        """A verdict that flags nothing."""
        return cls(False)

    def is_category_detected(self, category: str) -> bool:
        """Whether `category` was found."""
        return category in self.categories and self.categories[category].detected


class LLMClient(ABC):
    """A way to reach models. Only `provider` and `execute` are required.

    A client is safe for concurrent calls on any event loop, raises `ProviderError`s, and reports
    a refusal or a cut-off in the reply's `finish_reason`.
    """

    provider: LLMProvider

    @abstractmethod
    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        """Return the model's reply."""

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        """Yield the reply as it arrives, ending with `Finish`. By default it comes whole."""
        for chunk in chunks_of(await self.execute(prompt, model, tools)):
            yield chunk

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        """Return `params.number_of_choices` replies. The first carries the usage of them all."""
        if (wanted := prompt.params.number_of_choices or 1) > 1:
            warn("number_of_choices", wanted, f"{model} gives one choice for each request")
        params = attrs.evolve(prompt.params, number_of_choices=None)
        return [await self.execute(attrs.evolve(prompt, params=params), model, tools)]

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        """Check the prompt against the provider's safety categories."""
        raise UnsupportedError(f"{self.provider} has no moderation. Use a provider that has.")

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        """Return one vector for each text, in order, in as many requests as that takes."""
        raise UnsupportedError(f"{self.provider} has no embeddings. Use a provider that has.")

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        """The models that the client knows without asking, by id."""
        return {}

    def model(self, id: str) -> LLModel:
        """Return the catalogue's model, or one whose capabilities and limits are unknown."""
        return self.catalogue.get(id) or LLModel(self.provider, id)

    async def models(self) -> list[LLModel]:
        """List the models on offer. By default this is the catalogue."""
        return list(self.catalogue.values())

    async def aclose(self) -> None:  # noqa: B027
        """Close connections. The client opens new ones if it is used again."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class DelegatingClient(LLMClient):
    """A client that passes everything to `inner`. Override what you want to change."""

    def __init__(self, inner: LLMClient) -> None:
        self.inner = inner
        self.provider = inner.provider

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return await self.inner.execute(prompt, model, tools)

    def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        return self.inner.stream(prompt, model, tools)

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        return await self.inner.execute_multiple(prompt, model, tools)

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        return await self.inner.moderate(prompt, model)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        return await self.inner.embed(texts, model)

    @property
    def catalogue(self) -> Mapping[str, LLModel]:
        return self.inner.catalogue

    def model(self, id: str) -> LLModel:
        return self.inner.model(id)

    async def models(self) -> list[LLModel]:
        return await self.inner.models()

    async def aclose(self) -> None:
        await self.inner.aclose()


class Embedder(ABC):
    """Turns texts into vectors."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What makes the vectors, such as `"provider:id"`. An index refuses any other."""

    @abstractmethod
    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """Return one vector for each text, in order."""

    async def aclose(self) -> None:  # noqa: B027
        """Close whatever the embedder opened."""


def resolve_model(
    model: str | LLModel,
    client: LLMClient | None = None,
    *,
    host: PluginHost | None = None,
    **options: Any,
) -> tuple[LLMClient, LLModel]:
    """Turn `"provider:id"` into a client and a model.

    Without `client`, the provider's plugin makes one from `options`, and the caller closes it.
    """
    if isinstance(model, LLModel):
        provider, id = model.provider.id, model.id
    else:
        provider, _, id = map(str.strip, str(model).partition(":"))
        provider = provider.lower()
    if not (provider and id):
        raise ConfigError(
            f"A model is 'provider:id', such as 'openai:gpt-5.4-mini', not {model!r}."
        )
    if client is None:
        client = (host or default_host()).create("clients", provider, **options)
    elif isinstance(model, str) and provider != client.provider.id:
        # A router knows several providers' models, under their full names.
        return client, client.catalogue.get(f"{provider}:{id}") or LLModel(provider, id)
    return client, model if isinstance(model, LLModel) else client.model(id)
