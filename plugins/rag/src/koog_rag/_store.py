"""The contract of a vector store."""

from __future__ import annotations

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from koog.errors import ConfigError, FormatError, UnsupportedError
from koog_rag._documents import (
    Document,
    Where,
    check_id,
    dump_metadata,
    filter_labels,
    labels_of,
)
from koog_rag._vector import (
    Floats,
    Score,
    ScoreMetric,
    SearchResult,
    Vector,
    VectorError,
    as_array,
    check_count,
    inverse_lengths,
)
from koog_rag._words import index_words, query_words, words_of

_GENERATED = re.compile(r"doc-([0-9]{1,15})")
# A document's language is stored among its metadata, so every store keeps it without knowing.
_LANGUAGE = "koog:language"


@attrs.frozen
class IndexState:
    """What an index remembers from its first write until it is cleared."""

    model: str
    """The embedder's name; empty if the vectors came without one."""
    dimension: int
    next_id: int = 0

    def check(self, model: str | None = None, dimension: int | None = None) -> None:
        """Raise `VectorError` unless vectors of this model and dimension belong here."""
        if model is not None and model != self.model:
            held, given = self.model or "an unnamed model", model or "an unnamed model"
        elif dimension is not None and dimension != self.dimension:
            held, given = f"{self.dimension} dimensions", str(dimension)
        else:
            return
        raise VectorError(
            f"This index holds vectors of {held}, not of {given}. Use the model that made it, or "
            "build it again: `koog index --rebuild`, or the store's `clear()`."
        )


class VectorRow(NamedTuple):
    """A document as a store keeps it."""

    id: str
    text: str
    metadata: str
    """JSON, in ASCII."""

    def words(self) -> list[str]:
        """What keyword search matches. A word holds no ASCII but small letters and digits."""
        metadata, language = _load(self.id, self.metadata)
        if language is None:
            return words_of(self.text)
        return index_words(f"{metadata.get('heading') or ''}\n{self.text}", language)

    def labels(self) -> set[str]:
        """What filters match: a hexadecimal digest of each key with each of its values."""
        metadata, _ = _load(self.id, self.metadata)
        return labels_of(metadata)


@attrs.frozen(eq=False)
class VectorBatch:
    """Changes that a store makes together, or not at all."""

    rows: Sequence[VectorRow]
    vectors: Floats
    model: str
    remove: Sequence[str] = ()

    def admit(self, state: IndexState | None) -> tuple[IndexState, list[VectorRow]]:
        """Check the batch against the index, and return its next state and the rows with ids."""
        state = state or IndexState(self.model, self.vectors.shape[1])
        state.check(self.model, self.vectors.shape[1])
        taken = [int(found[1]) for row in self.rows if (found := _GENERATED.fullmatch(row.id))]
        number, rows = max(state.next_id, max(taken, default=-1) + 1), []
        for row in self.rows:
            rows.append(row if row.id else VectorRow(f"doc-{number}", row.text, row.metadata))
            number += not row.id
        return attrs.evolve(state, next_id=number), rows


class VectorStore(ABC):
    """Keeps documents with their vectors, and searches them.

    Open one with `host.open_store(url, "vectors")`. It works from any event loop, and raises
    `StoreError` when its database fails. A new kind of store writes the abstract methods; their
    `labels` are groups, and a row matches if `row.labels()` has one from every group.
    """

    async def store(self, document: Document | str, vector: ArrayLike, *, model: str = "") -> str:
        """Store a document, and return its id."""
        return (await self.store_all([document], as_array(vector, 1)[None], model=model))[0]

    async def store_all(
        self,
        documents: Iterable[Document | str],
        vectors: ArrayLike | Sequence[ArrayLike],
        *,
        model: str = "",
        remove: Iterable[str] = (),
    ) -> list[str]:
        """Store documents in one transaction, and return their ids.

        Args:
            documents: One that has an id replaces the document with that id.
            vectors: One for each document. They are kept as 32-bit floats.
            model: What made the vectors. The index refuses any but the first that it was given.
            remove: The ids of documents to delete in the same transaction.
        """
        given, ids = as_documents(documents), _checked(remove)
        if not given:
            await self.remove_rows(ids)
            return []
        return await self.write(await asyncio.to_thread(_batch, given, vectors, model, ids))

    async def get(self, id: str) -> Document | None:
        """Return the document with this id, if there is one."""
        check_id(id)
        row = await self.read_row(id)
        return None if row is None else _document(row)

    async def delete(self, id: str) -> bool:
        """Remove a document, and say whether it was there."""
        check_id(id)
        return bool(await self.remove_rows([id]))

    async def metadata(self, where: Where | None = None) -> dict[str, dict[str, Any]]:
        """Return the metadata of the documents that match, by id."""
        found = await self.read_metadata(filter_labels(where))
        return await asyncio.to_thread(lambda: {id: _load(id, text)[0] for id, text in found})

    async def pairs(self) -> list[tuple[Document, Vector]]:
        """Return every document with its vector, oldest first."""
        found = await self.read_all()
        return await asyncio.to_thread(lambda: [(_document(r), Vector(v)) for r, v in found])

    async def search(
        self,
        vector: ArrayLike,
        limit: int = 10,
        offset: int = 0,
        min_score: float = 0.0,
        *,
        where: Where | None = None,
        model: str | None = None,
    ) -> list[SearchResult[Document]]:
        """Return the documents nearest to `vector` by cosine, among those that match `where`.

        With `model`, an index of another model's vectors raises `VectorError`.
        """
        check_count("limit", limit)
        check_count("offset", offset)
        query, labels = as_array(vector, 1), filter_labels(where)
        if (state := await self.state()) is None:
            return []
        state.check(model, len(query))
        unit = (query * inverse_lengths(query[None])).astype(np.float32)
        found = await self.nearest(unit, offset + limit, labels) if limit else []
        scored = [(row, max(-1.0, min(1.0, value))) for row, value in found[offset:]]
        return [SearchResult(_document(row), Score(v)) for row, v in scored if v >= min_score]

    async def search_keywords(
        self, query: str, limit: int = 10, offset: int = 0, *, where: Where | None = None
    ) -> list[SearchResult[Document]]:
        """Return the documents that hold any of the query's words, ranked by BM25."""
        check_count("limit", limit)
        check_count("offset", offset)
        words, labels = query_words(check_query(query)), filter_labels(where)
        found = await self.matching(words, offset + limit, labels) if words and limit else []
        return [
            SearchResult(_document(row), Score(value, ScoreMetric.BM25))
            for row, value in found[offset:]
        ]

    def open_collection(self, name: str) -> VectorStore:
        """Return another index in this database, with its own ids, model and word counts.

        The caller closes it. The same name gives the same documents, from any of the indexes.
        """
        raise UnsupportedError(
            f"{type(self).__name__} has no collections. Add the method `open_collection` to it, "
            "or keep the documents apart with a filter."
        )

    async def build_approximate_index(self) -> None:
        """Make searches of many vectors faster, at the price of missing a few of the nearest.

        The index follows later writes, until `clear` or `drop_approximate_index`.
        """
        raise UnsupportedError(
            f"{type(self).__name__} only searches exactly. Use PostgreSQL, or add the method "
            "`build_approximate_index` to this store."
        )

    async def drop_approximate_index(self) -> None:  # noqa: B027
        """Go back to exact searches. The documents stay."""

    @abstractmethod
    async def size(self) -> int:
        """Return the number of documents."""

    @abstractmethod
    async def state(self) -> IndexState | None:
        """Return the index's model and dimension, or `None` before its first write."""

    @abstractmethod
    async def clear(self) -> None:
        """Remove every document, and forget the model and the dimension."""

    @abstractmethod
    async def write(self, batch: VectorBatch) -> list[str]:
        """With other writers shut out: admit the batch, remove, replace, and return the ids."""

    @abstractmethod
    async def remove_rows(self, ids: Sequence[str]) -> int:
        """Remove these rows in one transaction, and return how many there were."""

    @abstractmethod
    async def read_row(self, id: str) -> VectorRow | None:
        """Return one row."""

    @abstractmethod
    async def read_metadata(self, labels: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
        """Return the id and the metadata of each row that matches."""

    @abstractmethod
    async def read_all(self) -> list[tuple[VectorRow, Floats]]:
        """Return every row with its vector, oldest first."""

    @abstractmethod
    async def nearest(
        self, unit: Floats, count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        """Return the best rows by cosine to a unit or null vector; among equals, the oldest."""

    @abstractmethod
    async def matching(
        self, words: Sequence[str], count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        """Return the best rows by BM25 that hold any of the words; among equals, the oldest."""

    async def aclose(self) -> None:  # noqa: B027
        """Close connections. The store opens new ones if it is used again."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def as_documents(documents: Iterable[Document | str]) -> list[Document]:
    if isinstance(documents, str | Document):
        raise ConfigError("Pass a list of documents. Write [document] for one.")
    return [each if isinstance(each, Document) else Document(each) for each in documents]


def check_query(query: str) -> str:
    if not isinstance(query, str) or len(query) > 100_000:
        raise ConfigError("A query is text of at most 100,000 characters.")
    return query


def _checked(ids: Iterable[str]) -> list[str]:
    if isinstance(ids, str):
        raise ConfigError("Pass a list of ids. Write [id] for one.")
    found = list(ids)
    for id in found:
        check_id(id)
    return found


def _batch(documents: list[Document], vectors: Any, model: str, remove: list[str]) -> VectorBatch:
    matrix = as_array(vectors, 2)
    if len(matrix) != len(documents):
        raise VectorError(f"There are {len(documents)} documents, but {len(matrix)} vectors.")
    ids = [each.id for each in documents if each.id]
    if len(set(ids)) < len(ids):
        raise ConfigError("Two of the documents have the same id. Give each its own, or none.")
    rows = [VectorRow(each.id, each.text, _dump(each)) for each in documents]
    return VectorBatch(rows, matrix, model, remove)


def _document(row: VectorRow) -> Document:
    metadata, language = _load(row.id, row.metadata)
    return Document(row.text, metadata, row.id, language=language)


def _dump(document: Document) -> str:
    if document.language is None:
        return dump_metadata(document.metadata)
    return dump_metadata(document.metadata, **{_LANGUAGE: document.language})


def _load(id: str, stored: str) -> tuple[dict[str, Any], str | None]:
    """Return the document's own metadata, and its language."""
    try:
        metadata = {**json.loads(stored)}
    except (TypeError, ValueError) as error:
        raise FormatError(f"The metadata of {id!r} is damaged. Build the index again.") from error
    language = metadata.pop(_LANGUAGE, None)
    return metadata, language
