"""An embedder and a store, together: texts in, texts out."""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Self, TypeAlias, get_args

import numpy as np

from koog import PluginHost, default_host
from koog.errors import ConfigError
from koog.llm import Embedder
from koog_rag._documents import Document, Where, query_words, words_of
from koog_rag._embedders import LLMEmbedder
from koog_rag._store import VectorStore, as_documents, check_query
from koog_rag._vector import (
    Floats,
    Score,
    ScoreMetric,
    SearchResult,
    VectorError,
    as_array,
    check_count,
)

SearchMode: TypeAlias = Literal["vector", "keyword", "hybrid"]
"""Rank by meaning, by words, or by both."""

Results: TypeAlias = list[SearchResult[Document]]

BATCH = 64
_CANDIDATES = 100


def _with_heading(document: Document) -> str:
    heading = document.metadata.get("heading")
    return f"{heading}\n{document.text}" if heading else document.text


def check_mode(mode: str) -> None:
    if mode not in get_args(SearchMode):
        raise ConfigError(f"mode is 'vector', 'keyword' or 'hybrid', not {mode!r}.")


class EmbeddingStorage:
    """Embeds documents as they are added, and queries as they are asked.

    Args:
        embedder: An `Embedder`, or a model as `"provider:id"`.
        to_text: What to embed of a document. By default its text, below its `heading` if its
            metadata has one.
        store: A `VectorStore`, or a URL such as `"sqlite:///agent.db"`.
        host: The plugin host, if not the default one.
    """

    def __init__(
        self,
        embedder: Embedder | str,
        to_text: Callable[[Document], str] = _with_heading,
        *,
        store: VectorStore | str = "memory:",
        host: PluginHost | None = None,
    ) -> None:
        if not isinstance(embedder, Embedder | str) or not callable(to_text):
            raise ConfigError("Write EmbeddingStorage('provider:id', store='sqlite:///index.db').")
        self._to_text = to_text
        self._opened: list[Embedder | VectorStore] = []
        if isinstance(embedder, str):
            self._opened.append(embedder := LLMEmbedder(embedder, host=host))
        if not isinstance(store, VectorStore):
            self._opened.append(store := (host or default_host()).open_store(str(store), "vectors"))
        self.embedder: Embedder = embedder
        self.store: VectorStore = store

    async def add(
        self, documents: Iterable[Document | str], *, remove: Iterable[str] = ()
    ) -> list[str]:
        """Embed and store all of the documents or none, and return their ids.

        A document that has an id replaces the one with that id. The ids in `remove` are deleted
        in the same transaction.
        """
        given = as_documents(documents)
        await self.check()
        vectors = await self._embed([self._to_text(each) for each in given]) if given else ()
        return await self.store.store_all(given, vectors, model=self.embedder.name, remove=remove)

    async def search(
        self,
        query: str,
        limit: int = 10,
        offset: int = 0,
        min_score: float = 0.0,
        *,
        where: Where | None = None,
        mode: SearchMode = "vector",
    ) -> list[SearchResult[Document]]:
        """Return the documents that best match `query`, among those that match `where`.

        `min_score` is the least cosine similarity; it does not hold back a match by keyword.
        """
        check_mode(mode)
        check_count("limit", limit)
        check_count("offset", offset)
        if not check_query(query).strip():
            raise ConfigError("The query is empty. Say what to look for.")
        store, model = self.store, self.embedder.name
        if mode == "keyword":
            return await store.search_keywords(query, limit, offset, where=where)
        (vector,) = await self._embed([query])
        if mode == "vector":
            return await store.search(vector, limit, offset, min_score, where=where, model=model)
        depth = max(_CANDIDATES, offset + limit)
        near = await store.search(vector, depth, 0, min_score, where=where, model=model)
        worded = await store.search_keywords(query, depth, where=where)
        return (await asyncio.to_thread(_fuse, query, near, worded, depth))[offset:][:limit]

    async def get(self, id: str) -> Document | None:
        """Return the document with this id, if there is one."""
        return await self.store.get(id)

    async def delete(self, id: str) -> bool:
        """Remove a document, and say whether it was there."""
        return await self.store.delete(id)

    async def size(self) -> int:
        """Return the number of documents."""
        return await self.store.size()

    async def check(self) -> None:
        """Raise `VectorError` if the store holds another model's vectors."""
        if state := await self.store.state():
            state.check(self.embedder.name)

    async def aclose(self) -> None:
        """Close what this opened. An embedder or a store that you passed in stays open."""
        for each in self._opened:
            await each.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _embed(self, texts: Sequence[str]) -> Floats:
        if not all(text.strip() for text in texts):
            raise ConfigError("A document is blank, so it cannot be embedded. Leave it out.")
        parts: list[Floats] = []
        for at in range(0, len(texts), BATCH):
            vectors = await self.embedder.embed(batch := texts[at : at + BATCH])
            if len(vectors) != len(batch):
                raise VectorError(
                    f"{self.embedder.name} gave {len(vectors)} vectors for {len(batch)} texts."
                )
            parts.append(as_array(vectors, 2))
            if parts[-1].shape[1] != parts[0].shape[1]:
                raise VectorError(f"{self.embedder.name} gave vectors of different dimensions.")
        return np.concatenate(parts)


def _fuse(query: str, near: Results, worded: Results, depth: int) -> Results:
    """Average the two rankings' scores, each scaled to run from 0 to 1.

    The best match by keyword may share just one idle word with a paraphrase. So a match counts
    only as far as it covers the query, in which the rarer words weigh more.
    """
    words = query_words(query)
    held = {each.document.id: {*words} & {*words_of(each.document.text)} for each in worded}
    holders = Counter(word for found in held.values() for word in found)
    weights = {word: math.log((depth + 1) / (holders[word] + 0.5)) for word in words}
    totals = {id: share / 2 for id, share in _scaled(near, depth).items()}
    for id, share in _scaled(worded, depth).items():
        coverage = sum(weights[word] for word in words if word in held[id]) / sum(weights.values())
        totals[id] = totals.get(id, 0.0) + share * coverage / 2
    documents = {each.document.id: each.document for each in (*near, *worded)}
    best = sorted(totals, key=lambda id: -totals[id])
    return [SearchResult(documents[id], Score(totals[id], ScoreMetric.HYBRID)) for id in best]


def _scaled(ranking: Results, depth: int) -> dict[str, float]:
    if not ranking:
        return {}
    top, last = ranking[0].score.value, ranking[-1].score.value
    floor = last if len(ranking) == depth else min(last, 0.0)
    return {
        each.document.id: (each.score.value - floor) / (top - floor) if top > floor else 1.0
        for each in ranking
    }
