"""A vector store that lasts as long as the process."""

from __future__ import annotations

import asyncio
import heapq
import math
import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from koog_rag._store import IndexState, VectorBatch, VectorRow, VectorStore
from koog_rag._vector import Floats, inverse_lengths

T = TypeVar("T")

_BLOCK_BYTES = 2**23  # vectors lie in blocks, so that growing never copies them
_K1, _B = 1.2, 0.75  # BM25's usual constants, which SQLite has too


class InMemoryVectorStore(VectorStore):
    """The store at `memory:`. Its word and label indexes are built when a search needs them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state: IndexState | None = None
        self._table = _Table()
        self._collections: dict[str, InMemoryVectorStore] = {}

    def open_collection(self, name: str) -> InMemoryVectorStore:
        fresh = InMemoryVectorStore()
        fresh._collections = self._collections
        return self._collections.setdefault(name, fresh)

    async def size(self) -> int:
        return await self._locked(lambda: len(self._table.places))

    async def state(self) -> IndexState | None:
        return self._state

    async def clear(self) -> None:
        def clear() -> None:
            self._state, self._table = None, _Table()

        await self._locked(clear)

    async def write(self, batch: VectorBatch) -> list[str]:
        def write() -> list[str]:
            self._state, rows = batch.admit(self._state)
            self._remove([*batch.remove, *[row.id for row in rows]])
            self._table.append(rows, batch.vectors)
            return [row.id for row in rows]

        return await self._locked(write)

    async def remove_rows(self, ids: Sequence[str]) -> int:
        return await self._locked(lambda: self._remove(ids))

    async def read_row(self, id: str) -> VectorRow | None:
        def read() -> VectorRow | None:
            at = self._table.places.get(id)
            return None if at is None else self._table.rows[at]

        return await self._locked(read)

    async def read_metadata(self, labels: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
        def read() -> list[tuple[str, str]]:
            rows = [self._table.rows[at] for at in np.flatnonzero(self._table.allowed(labels))]
            return [(row.id, row.metadata) for row in rows]

        return await self._locked(read)

    async def read_all(self) -> list[tuple[VectorRow, Floats]]:
        return await self._locked(lambda: list(self._table))

    async def nearest(
        self, unit: Floats, count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        return await self._locked(lambda: self._table.nearest(unit, count, labels))

    async def matching(
        self, words: Sequence[str], count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        return await self._locked(lambda: self._table.matching(words, count, labels))

    def _remove(self, ids: Iterable[str]) -> int:
        table = self._table
        gone = [table.places.pop(id) for id in ids if id in table.places]
        for at in gone:
            table.alive[at] = False
        if len(table.rows) > 2 * len(table.places):
            self._table = _Table()
            for row, vector in table:
                self._table.append([row], vector[None])
        return len(gone)

    async def _locked(self, work: Callable[[], T]) -> T:
        def locked() -> T:
            with self._lock:
                return work()

        return await asyncio.to_thread(locked)


class _Table:
    """Rows in the order of their writing. A removed row is only marked."""

    def __init__(self) -> None:
        self.rows: list[VectorRow] = []
        self.places: dict[str, int] = {}
        self.alive = bytearray()
        self._blocks: list[Floats] = []
        self._scales = array("f")
        self._labelled = 0
        self._labels = defaultdict[str, "array[int]"](lambda: array("I"))
        self._lengths = array("I")
        self._postings = defaultdict[str, "array[int]"](lambda: array("I"))
        """For each word, the place of each row that has it, followed by how often."""

    def __iter__(self) -> Iterator[tuple[VectorRow, Floats]]:
        for at in self.places.values():
            block, inside = divmod(at, len(self._blocks[0]))
            yield self.rows[at], self._blocks[block][inside]

    def append(self, rows: Sequence[VectorRow], vectors: Floats) -> None:
        height, done = _BLOCK_BYTES // vectors[0].nbytes, 0
        while done < len(rows):
            if not (inside := (len(self.rows) + done) % height):
                self._blocks.append(np.empty((height, vectors.shape[1]), np.float32))
            part = vectors[done : done + height - inside]
            self._blocks[-1][inside : inside + len(part)] = part
            done += len(part)
        self._scales.extend(inverse_lengths(vectors).tolist())
        self.places.update((row.id, at) for at, row in enumerate(rows, len(self.rows)))
        self.alive += b"\1" * len(rows)
        self.rows += rows

    def allowed(self, labels: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
        mask = np.array(self.alive, np.bool_)
        while labels and self._labelled < len(self.rows):
            for label in self.rows[self._labelled].labels():
                self._labels[label].append(self._labelled)
            self._labelled += 1
        for group in labels:
            found = np.zeros_like(mask)
            for label in group:
                found[np.array(self._labels.get(label, ()), np.intp)] = True
            mask &= found
        return mask

    def nearest(
        self, unit: Floats, count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        scores = np.empty(len(self.rows), np.float32)
        for number, block in enumerate(self._blocks):
            part = scores[number * len(block) :][: len(block)]
            np.dot(block[: len(part)], unit, out=part)
        scores *= np.array(self._scales, np.float32)
        if labels or len(self.places) < len(self.rows):
            scores[~self.allowed(labels)] = -np.inf
        return self._best(scores, count, above=-np.inf)

    def matching(
        self, words: Sequence[str], count: int, labels: Sequence[Sequence[str]]
    ) -> list[tuple[VectorRow, float]]:
        for at in range(len(self._lengths), len(self.rows)):
            counts = Counter(self.rows[at].words())
            for word, times in counts.items():
                self._postings[word].extend((at, times))
            self._lengths.append(counts.total())
        alive, lengths = self.allowed(()), np.array(self._lengths)
        scores, total = np.zeros(len(self.rows)), len(self.places)
        average = lengths[alive].mean() if total else 0
        for word in words:
            postings = np.array(self._postings.get(word, ()), np.intp).reshape(-1, 2)
            places, often = postings[alive[postings[:, 0]]].T
            if len(places):
                rarity = max(math.log((total - len(places) + 0.5) / (len(places) + 0.5)), 1e-6)
                damping = _K1 * (1 - _B + _B * lengths[places] / average)
                scores[places] += rarity * often * (_K1 + 1) / (often + damping)
        return self._best(scores * self.allowed(labels), count, above=0)

    def _best(
        self, scores: NDArray[np.floating], count: int, above: float
    ) -> list[tuple[VectorRow, float]]:
        floor = np.partition(scores, -count)[-count] if count < len(scores) else above
        places = np.flatnonzero(scores >= floor if floor > above else scores > above)
        ranked = heapq.nsmallest(count, zip((-scores[places]).tolist(), places, strict=True))
        return [(self.rows[at], -score) for score, at in ranked]


def create(host: object, url: str) -> InMemoryVectorStore:
    return InMemoryVectorStore()
