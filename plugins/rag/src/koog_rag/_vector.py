"""Vectors, and ranking by their similarity."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any, Generic, TypeAlias, TypeVar

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from koog.errors import ConfigError, ValidationError

T = TypeVar("T")
Floats: TypeAlias = NDArray[np.float32]

MAX_DIMENSION = 16_000  # pgvector's limit, kept everywhere so that an index can move
_MAX_COMPONENT = 1e15  # the sum of their squares still fits 32 bits


class VectorError(ValidationError):
    """A vector is malformed, or does not fit the other vector or the index."""


def as_array(values: Any, axes: int, dtype: Any = np.float32) -> NDArray[Any]:
    """Return one vector, or with two axes several, after checking every component."""
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise VectorError("Vectors are lists of numbers, all of one length.") from error
    if array.ndim != axes or not 0 < array.shape[-1] <= MAX_DIMENSION:
        raise VectorError(f"A vector is a flat list of 1 to {MAX_DIMENSION:,} numbers.")
    if not -_MAX_COMPONENT < array.min() <= array.max() < _MAX_COMPONENT:
        raise VectorError("A vector holds NaN, infinity or a number beyond ±1e15.")
    return array


def inverse_lengths(matrix: NDArray[Any]) -> NDArray[np.float64]:
    """What makes each row a unit vector; zero for a null one."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    inverses: NDArray[np.float64] = np.zeros_like(lengths)
    np.divide(1, lengths, out=inverses, where=lengths > 1e-30)
    return inverses


def _as_components(values: ArrayLike) -> NDArray[np.float64]:
    array = as_array(values, 1, np.float64).copy()
    array.flags.writeable = False
    return array


@attrs.frozen
class Vector:
    """An embedding. `numpy.asarray` reads it, and any list of numbers makes one."""

    values: NDArray[np.float64] = attrs.field(
        converter=_as_components, eq=lambda values: tuple(values.tolist())
    )

    @property
    def dimension(self) -> int:
        """The number of components."""
        return len(self.values)

    def is_null(self) -> bool:
        """Whether every component is zero."""
        return not self.values.any()

    def magnitude(self) -> float:
        """The Euclidean length."""
        return float(np.linalg.norm(self.values))

    def dot_product(self, other: Vector) -> float:
        """The sum of the components' products."""
        return float(self.values @ self._beside(other))

    def cosine_similarity(self, other: Vector) -> float:
        """1 for the same direction, -1 for the opposite, and 0 if either vector is null."""
        product, lengths = self.dot_product(other), self.magnitude() * other.magnitude()
        return max(-1.0, min(1.0, product / lengths)) if lengths else 0.0

    def euclidean_distance(self, other: Vector) -> float:
        """The length of the difference."""
        return float(np.linalg.norm(self.values - self._beside(other)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype)

    def _beside(self, other: Vector) -> NDArray[np.float64]:
        if other.dimension != self.dimension:
            raise VectorError(
                f"The vectors have {self.dimension} and {other.dimension} dimensions. "
                "Embed both with the same model."
            )
        return other.values


class ScoreMetric(StrEnum):
    """How a score was computed. In each, higher is better."""

    COSINE_SIMILARITY = auto()
    BM25 = auto()
    HYBRID = auto()
    """A blend of the other two, from 0 to 1, which compares only results of one search."""
    RERANKED = auto()
    """What the reranker gave."""


@attrs.frozen
class Score:
    """How well a document matches."""

    value: float
    metric: ScoreMetric = ScoreMetric.COSINE_SIMILARITY


@attrs.frozen
class SearchResult(Generic[T]):
    """A document that a search found."""

    document: T
    score: Score


def check_count(name: str, value: object, least: int = 0, most: int = 1_000_000) -> None:
    if type(value) is not int or not least <= value <= most:
        raise ConfigError(f"{name} is a whole number from {least} to {most:,}, not {value!r}.")


def rank_by_similarity(
    query: Vector,
    documents: Iterable[tuple[T, Vector]],
    limit: int = 10,
    offset: int = 0,
    min_score: float = 0.0,
) -> list[SearchResult[T]]:
    """Order documents by cosine similarity, drop those below `min_score`, and return a page."""
    check_count("limit", limit)
    check_count("offset", offset)
    scored = [(query.cosine_similarity(vector), document) for document, vector in documents]
    kept = sorted([each for each in scored if each[0] >= min_score], key=lambda each: -each[0])
    return [SearchResult(document, Score(value)) for value, document in kept[offset:][:limit]]
