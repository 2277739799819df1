"""The file's vectors in memory, brought up to date before each search."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from koog.errors import FormatError
from koog_sqlite._vectors_tables import Tables

Floats: TypeAlias = NDArray[np.float32]

_BLOCK_BYTES = 2**22


class _Block(NamedTuple):
    numbers: NDArray[np.int64]
    units: Floats


class VectorCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: list[_Block] = []
        self._epoch, self._removals = b"", 0

    def nearest(
        self, tables: Tables, unit: Floats, count: int, groups: Sequence[Sequence[int]]
    ) -> list[tuple[int, float]]:
        """Return the numbers and scores of the best rows that are in every group."""
        with self._lock:
            self._refresh(tables, len(unit))
            blocks = list(self._blocks)
        if not blocks:
            return []
        numbers = np.concatenate([block.numbers for block in blocks])
        scores = np.concatenate([block.units @ unit for block in blocks])
        for group in groups:
            wanted = np.isin(numbers, group)
            numbers, scores = numbers[wanted], scores[wanted]
        if count < len(scores):
            wanted = scores >= np.partition(scores, -count)[-count]
            numbers, scores = numbers[wanted], scores[wanted]
        order = np.argsort(-scores, kind="stable")[:count]
        return [*zip(numbers[order].tolist(), scores[order].tolist(), strict=True)]

    def _refresh(self, tables: Tables, dimension: int) -> None:
        [(epoch, removals)] = tables.execute("SELECT epoch, removals FROM koog_vector_index")
        if epoch != self._epoch:
            self._blocks = []
        elif removals != self._removals:
            self._drop(np.array(tables.execute("SELECT number FROM koog_vectors").fetchall()))
        self._epoch, self._removals = epoch, removals
        blocks, height = self._blocks, _BLOCK_BYTES // (4 * dimension)
        new = tables.execute(
            "SELECT number, vector FROM koog_vectors WHERE number > ? ORDER BY number",
            (int(blocks[-1].numbers[-1]) if blocks else 0,),
        )
        while found := new.fetchmany(height):
            numbers, blobs = zip(*found, strict=True)
            vectors = decode(blobs, dimension)
            lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
            units = vectors / np.maximum(lengths, 1e-30).astype(np.float32)[:, None]
            block = _Block(np.array(numbers), units)
            if blocks and len(blocks[-1].numbers) + len(numbers) <= height:
                last = blocks.pop()
                block = _Block(np.append(last.numbers, numbers), np.vstack([last.units, units]))
            blocks.append(block)

    def _drop(self, alive: NDArray[np.int64]) -> None:
        alive = np.sort(alive.ravel())
        for at, (numbers, units) in enumerate(self._blocks):
            start, stop = np.searchsorted(alive, [numbers[0], numbers[-1] + 1])
            if stop - start < len(numbers):
                kept = np.isin(numbers, alive[start:stop])
                self._blocks[at] = _Block(numbers[kept], units[kept])
        self._blocks = [block for block in self._blocks if len(block.numbers)]


def decode(blobs: Sequence[bytes], dimension: int) -> Floats:
    try:
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), dimension)
    except (TypeError, ValueError) as error:
        raise FormatError("A stored vector is damaged. Build the index again.") from error
