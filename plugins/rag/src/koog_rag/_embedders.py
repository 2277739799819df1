"""Embedders: a provider's model, and one for tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from koog import LLMClient, LLModel, PluginHost
from koog.errors import ConfigError
from koog.llm import Embedder, resolve_model
from koog_rag._vector import MAX_DIMENSION, Vector, check_count


class _CosineEmbedder(Embedder):
    def diff(self, first: ArrayLike, second: ArrayLike) -> float:
        """Return the cosine distance of two embeddings: 0 for one direction, 2 for opposites."""
        return 1 - Vector(first).cosine_similarity(Vector(second))


class LLMEmbedder(_CosineEmbedder):
    """Embeds with a provider's model.

    Args:
        model: `"provider:id"`, such as `"openai:text-embedding-3-small"`.
        client: Serves the model, and stays open. Without one, the provider's plugin does.
        host: The plugin host, if not the default one.
        **options: For the provider's plugin, such as `base_url`.
    """

    def __init__(
        self,
        model: str | LLModel,
        client: LLMClient | None = None,
        *,
        host: PluginHost | None = None,
        **options: Any,
    ) -> None:
        if client is not None and options:
            raise ConfigError(f"Set {', '.join(options)} on the client, or pass no client.")
        self._owns_client = client is None
        self._client, self._model = resolve_model(model, client, host=host, **options)

    @property
    def name(self) -> str:
        """The model, as `"provider:id"`."""
        return str(self._model)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector for each text, in order."""
        return await self._client.embed(_listed(texts), self._model) if texts else []

    async def aclose(self) -> None:
        """Close the client, unless it was passed in."""
        if self._owns_client:
            await self._client.aclose()


class MockEmbedder(_CosineEmbedder):
    """For tests: counts a text's characters into `dimension` buckets. It knows no meaning."""

    def __init__(self, dimension: int = 4) -> None:
        check_count("dimension", dimension, 1, MAX_DIMENSION)
        self._dimension = dimension

    @property
    def name(self) -> str:
        """`"mock:characters"`."""
        return "mock:characters"

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return one vector for each text. Equal texts have equal vectors."""
        vectors = [[0.0] * self._dimension for _ in _listed(texts)]
        for vector, text in zip(vectors, texts, strict=True):
            for character in text:
                vector[ord(character) % self._dimension] += 1
        return vectors


def _listed(texts: Sequence[str]) -> Sequence[str]:
    if isinstance(texts, str):
        raise ConfigError("embed takes a list of texts. Write [text] for one.")
    return texts
