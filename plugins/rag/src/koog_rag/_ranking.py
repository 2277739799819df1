"""Putting the results of several searches in one order."""

from __future__ import annotations

import asyncio
import inspect
import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeAlias

from koog.errors import ConfigError
from koog_rag._documents import Document
from koog_rag._exact import ExactTerms
from koog_rag._vector import Score, ScoreMetric, SearchResult
from koog_rag._words import index_words, query_stems

Results: TypeAlias = list[SearchResult[Document]]

Reranker: TypeAlias = Callable[
    [str, Sequence[Document]], Iterable[float] | Awaitable[Iterable[float]]
]
"""Takes a query and documents, and returns a score for each. Higher is better. Plain or async."""


def best_of_each(results: Results) -> Results:
    """Order results of one metric. A document that was found twice keeps its better score."""
    best: dict[str, SearchResult[Document]] = {}
    for each in sorted(results, key=lambda each: -each.score.value):
        best.setdefault(each.document.id, each)
    return list(best.values())


def fuse(
    query: str, language: str, *, near: Results, worded: Results, holders: Results, depth: int
) -> Results:
    """Average the two rankings' scores, each scaled to run from 0 to 1.

    Whatever holds a code or a name of the query then goes above whatever does not.
    """
    documents = {each.document.id: each.document for each in (*near, *worded, *holders)}
    by_meaning = _scaled(near, depth)
    by_words = _scaled(worded, depth)
    trust = _best_coverage(query, language, worded)
    levels = ExactTerms.of(query).levels(documents.values())
    level_count = max(levels.values(), default=0) + 1
    fused = []
    for id, document in documents.items():
        if id in by_meaning or id in by_words or id in levels:
            blend = (by_meaning.get(id, 0.0) + trust * by_words.get(id, 0.0)) / 2
            value = (levels.get(id, 0) + blend) / level_count
            fused.append(SearchResult(document, Score(value, ScoreMetric.HYBRID)))
    return sorted(fused, key=lambda each: (-each.score.value, -levels.get(each.document.id, 0)))


async def rerank(reranker: Reranker, query: str, results: Results) -> Results:
    documents = [each.document for each in results]
    # A plain function may run a model. An async one only makes its coroutine in that thread.
    answer = await asyncio.to_thread(reranker, query, documents)
    if inspect.isawaitable(answer):
        answer = await answer
    expected = f"The reranker must return a number for each of its {len(documents)} documents."
    try:
        values = [float(value) for value in answer]
    except (TypeError, ValueError) as error:
        raise ConfigError(expected) from error
    if len(values) != len(documents) or any(map(math.isnan, values)):
        raise ConfigError(expected)
    return best_of_each(
        [
            SearchResult(document, Score(value, ScoreMetric.RERANKED))
            for document, value in zip(documents, values, strict=True)
        ]
    )


def _best_coverage(query: str, language: str, worded: Results) -> float:
    """Return the greatest share of the query's words that one match holds.

    The best match by keyword may share just one idle word with a paraphrase, and then the ranking
    by keyword should count for little.
    """
    stems = set(query_stems(query, language))
    texts = [each.document.text.split() for each in worded]
    # The matches share most of their words, so each is stemmed once.
    held = {word: stems.intersection(index_words(word, language)) for word in set().union(*texts)}
    counts = [len({stem for word in text for stem in held[word]}) for text in texts]
    # A match by its heading alone holds a word too.
    return max([1, *counts]) / max(1, len(stems))


def _scaled(ranking: Results, depth: int) -> dict[str, float]:
    if not ranking:
        return {}
    top = ranking[0].score.value
    last = ranking[-1].score.value
    floor = last if len(ranking) == depth else min(last, 0.0)
    return {
        each.document.id: (each.score.value - floor) / (top - floor) if top > floor else 1.0
        for each in ranking
    }
