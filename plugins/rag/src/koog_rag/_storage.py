"""An embedder and a store, together: texts in, texts out."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Literal, Self, TypeAlias, get_args

import attrs
import numpy as np

from koog import PluginHost, default_host
from koog.errors import ConfigError
from koog.llm import Embedder
from koog.plugins import Bounds, checked
from koog_rag._documents import Document, Where
from koog_rag._embedders import LLMEmbedder
from koog_rag._exact import ExactTerms
from koog_rag._ranking import Reranker, Results, best_of_each, fuse, rerank
from koog_rag._store import VectorStore, as_documents, check_query
from koog_rag._vector import Floats, SearchResult, VectorError, as_array, check_count
from koog_rag._words import DEFAULT_LANGUAGE, check_language, query_stems, query_words

SearchMode: TypeAlias = Literal["vector", "keyword", "hybrid"]
"""Rank by meaning, by words, or by both."""

BATCH = 64
_CANDIDATES = 100
_RERANKED = 50


def _with_heading(document: Document) -> str:
    heading = document.metadata.get("heading")
    return f"{heading}\n{document.text}" if heading else document.text


def check_mode(mode: str) -> None:
    if mode not in get_args(SearchMode):
        raise ConfigError(f"mode is 'vector', 'keyword' or 'hybrid', not {mode!r}.")


@checked
class EmbeddingStorage:
    """Embeds documents as they are added, and queries as they are asked.

    Args:
        embedder: An `Embedder`, or a model as `"provider:id"`.
        to_text: What to embed of a document. By default its text, below its `heading` if its
            metadata has one.
        store: A `VectorStore`, or a URL such as `"sqlite:///agent.db"`.
        collection: The name of a separate index in that store. By default, the unnamed one.
        language: Whose stems keywords are matched by, such as `"german"`, or `"none"`.
        reranker: Scores the best 50 results of each search again, and so decides their order.
        host: The plugin host, if not the default one.
    """

    def __init__(
        self,
        embedder: Embedder | str,
        to_text: Callable[[Document], str] = _with_heading,
        *,
        store: VectorStore | str = "memory:",
        collection: Annotated[str, Bounds(min_length=1, max_length=100)] | None = None,
        language: str = DEFAULT_LANGUAGE,
        reranker: Reranker | None = None,
        host: PluginHost | None = None,
    ) -> None:
        self.language: str = language.lower()
        check_language(self.language)
        self._reranker = reranker
        self._to_text = to_text
        self._opened: list[Embedder | VectorStore] = []
        if isinstance(embedder, str):
            embedder = LLMEmbedder(embedder, host=host)
            self._opened.append(embedder)
        if not isinstance(store, VectorStore):
            opened: VectorStore = (host or default_host()).open_store(store, "vectors")
            store = opened
            self._opened.append(store)
        if collection is not None:
            store = store.open_collection(collection)
            self._opened.append(store)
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
        given = [attrs.evolve(each, language=each.language or self.language) for each in given]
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
        if self._reranker is None:
            return await self._find(query, limit, offset, min_score, where, mode)
        found = await self._find(query, max(_RERANKED, offset + limit), 0, min_score, where, mode)
        if found:
            found = await rerank(self._reranker, query, found)
        return found[offset:][:limit]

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

    async def _find(
        self,
        query: str,
        limit: int,
        offset: int,
        min_score: float,
        where: Where | None,
        mode: SearchMode,
    ) -> Results:
        if mode == "keyword":
            return (await self._by_keyword(query, offset + limit, where))[offset:]
        store = self.store
        model = self.embedder.name
        (vector,) = await self._embed([query])
        if mode == "vector":
            return await store.search(vector, limit, offset, min_score, where=where, model=model)
        depth = max(_CANDIDATES, offset + limit)
        near = await store.search(vector, depth, 0, min_score, where=where, model=model)
        worded = await self._by_keyword(query, depth, where)
        holders: Results = []
        for terms in ExactTerms.of(query).queries():
            holders += await store.search_keywords(terms, depth, where=where)
        fused = await asyncio.to_thread(
            fuse, query, self.language, near=near, worded=worded, holders=holders, depth=depth
        )
        return fused[offset:][:limit]

    async def _by_keyword(self, query: str, count: int, where: Where | None) -> Results:
        stems = await asyncio.to_thread(query_stems, query, self.language)
        found = await self.store.search_keywords(" ".join(stems), count, where=where)
        if stems == query_words(query):
            return found
        # A document that was stored without these stems is still found by its words as written.
        as_written = await self.store.search_keywords(query, count, where=where)
        found += [each for each in as_written if each.document.language != self.language]
        return best_of_each(found)[:count]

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
