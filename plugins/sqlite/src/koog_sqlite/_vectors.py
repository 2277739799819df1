"""Documents and vectors in SQLite: FTS5 for words, and numpy for the nearest vectors."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from koog.errors import PluginError
from koog_sqlite._database import Database
from koog_sqlite._vectors_tables import Tables, component_of, point_at

try:
    from koog_rag import IndexState, VectorBatch, VectorRow, VectorStore
    from koog_sqlite._vectors_cache import Floats, VectorCache, decode
except ModuleNotFoundError as error:
    raise PluginError("Vectors need an extra. Run: pip install 'koog-sqlite[vectors]'") from error

T = TypeVar("T")
Labels = Sequence[Sequence[str]]
Scored = list[tuple[VectorRow, float]]

# A row is never updated and its number is never used again, so the cache needs only the new ones.
_MIGRATIONS = [
    [
        "CREATE TABLE koog_vector_index (one INTEGER PRIMARY KEY CHECK (one = 1),"
        " model TEXT NOT NULL, dimension INTEGER NOT NULL, next_id INTEGER NOT NULL,"
        " epoch BLOB NOT NULL, removals INTEGER NOT NULL)",
        "CREATE TABLE koog_vectors (number INTEGER PRIMARY KEY AUTOINCREMENT,"
        " id TEXT NOT NULL UNIQUE, metadata TEXT NOT NULL, vector BLOB NOT NULL,"
        " text TEXT NOT NULL)",
        "CREATE TABLE koog_vector_labels (label TEXT NOT NULL,"
        " number INTEGER NOT NULL REFERENCES koog_vectors ON DELETE CASCADE,"
        " PRIMARY KEY (label, number)) WITHOUT ROWID",
        "CREATE INDEX koog_vector_labels_by_number ON koog_vector_labels (number)",
        "CREATE VIRTUAL TABLE koog_vector_words USING fts5 (words, tokenize = ascii)",
    ]
]
_ROW = "SELECT id, text, metadata FROM koog_vectors"
_LABELLED = "SELECT number FROM koog_vector_labels WHERE label IN (SELECT value FROM json_each(?))"


class SqliteVectorStore(VectorStore):
    def __init__(self, url: str, collection: str | None = None) -> None:
        self._url = url
        self._collection = collection
        migrations = [[point_at(collection, each) for each in step] for step in _MIGRATIONS]
        self._database = Database(url, component_of(collection), migrations)
        self._cache = VectorCache()

    def open_collection(self, name: str) -> SqliteVectorStore:
        return SqliteVectorStore(self._url, name)

    async def size(self) -> int:
        [(count,)] = await self._fetch("SELECT count(*) FROM koog_vectors")
        return int(count)

    async def state(self) -> IndexState | None:
        return await self._read(_state)

    async def clear(self) -> None:
        def clear(tables: Tables) -> None:
            for table in "vector_labels", "vector_words", "vectors", "vector_index":
                tables.execute(f"DELETE FROM koog_{table}")

        await self._write(clear)

    async def write(self, batch: VectorBatch) -> list[str]:
        def write(tables: Tables) -> list[str]:
            state, rows = batch.admit(_state(tables))
            tables.execute(
                "INSERT INTO koog_vector_index VALUES (1, ?, ?, ?, ?, 0)"
                " ON CONFLICT (one) DO UPDATE SET next_id = excluded.next_id",
                (state.model, state.dimension, state.next_id, os.urandom(16)),
            )
            _remove(tables, [*batch.remove, *[row.id for row in rows]])
            for row, vector in zip(rows, batch.vectors, strict=True):
                number = tables.execute(
                    "INSERT INTO koog_vectors (id, text, metadata, vector) VALUES (?, ?, ?, ?)",
                    (*row, vector.astype("<f4").tobytes()),
                ).lastrowid
                tables.execute(
                    "INSERT INTO koog_vector_words (rowid, words) VALUES (?, ?)",
                    (number, " ".join(row.words())),
                )
                tables.executemany(
                    "INSERT INTO koog_vector_labels VALUES (?, ?)",
                    [(label, number) for label in row.labels()],
                )
            return [row.id for row in rows]

        return await self._write(write)

    async def remove_rows(self, ids: Sequence[str]) -> int:
        return await self._write(lambda tables: _remove(tables, ids))

    async def read_row(self, id: str) -> VectorRow | None:
        found = await self._fetch(f"{_ROW} WHERE id = ?", id)
        return VectorRow(*found[0]) if found else None

    async def read_metadata(self, labels: Labels) -> list[tuple[str, str]]:
        condition, values = _filter("number", labels)
        query = f"SELECT id, metadata FROM koog_vectors WHERE {condition} ORDER BY number"
        return await self._fetch(query, *values)

    async def read_all(self) -> list[tuple[VectorRow, Floats]]:
        def read(tables: Tables) -> list[tuple[VectorRow, Floats]]:
            state = _state(tables)
            found = tables.execute(
                "SELECT id, text, metadata, vector FROM koog_vectors ORDER BY number"
            ).fetchall()
            vectors = decode([each[3] for each in found], state.dimension if state else 1)
            return [*zip([VectorRow(*each[:3]) for each in found], vectors, strict=True)]

        return await self._read(read)

    async def nearest(self, unit: Floats, count: int, labels: Labels) -> Scored:
        def search(tables: Tables) -> Scored:
            if (state := _state(tables)) is None:
                return []
            state.check(dimension=len(unit))
            groups = [
                [number for (number,) in tables.execute(_LABELLED, [json.dumps(group)])]
                for group in labels
            ]
            return _rows(tables, self._cache.nearest(tables, unit, count, groups))

        return await self._read(search)

    async def matching(self, words: Sequence[str], count: int, labels: Labels) -> Scored:
        # The plus keeps SQLite from running the text search again for each row of the filter.
        condition, values = _filter("+rowid", labels)
        query = (
            "SELECT rowid, -bm25(koog_vector_words) AS score FROM koog_vector_words"
            f" WHERE koog_vector_words MATCH ? AND {condition} ORDER BY score DESC, rowid LIMIT ?"
        )
        phrases = " OR ".join(['"' + word.replace('"', '""') + '"' for word in words])

        def search(tables: Tables) -> Scored:
            return _rows(tables, tables.execute(query, (phrases, *values, count)))

        return await self._read(search)

    async def aclose(self) -> None:
        await self._database.aclose()
        self._cache = VectorCache()

    async def _fetch(self, query: str, *values: Any) -> list[Any]:
        return await self._read(lambda tables: tables.execute(query, values).fetchall())

    async def _read(self, work: Callable[[Tables], T]) -> T:
        return await self._database.read(lambda opened: work(Tables(opened, self._collection)))

    async def _write(self, work: Callable[[Tables], T]) -> T:
        return await self._database.write(lambda opened: work(Tables(opened, self._collection)))


def _state(tables: Tables) -> IndexState | None:
    found = tables.execute("SELECT model, dimension, next_id FROM koog_vector_index").fetchall()
    return IndexState(*found[0]) if found else None


def _remove(tables: Tables, ids: Sequence[str]) -> int:
    query = "SELECT number FROM koog_vectors WHERE id = ?"
    numbers = [found for id in set(ids) for found in tables.execute(query, (id,))]
    if numbers:
        tables.executemany("DELETE FROM koog_vector_words WHERE rowid = ?", numbers)
        tables.executemany("DELETE FROM koog_vectors WHERE number = ?", numbers)
        tables.execute("UPDATE koog_vector_index SET removals = removals + 1")
    return len(numbers)


def _filter(column: str, labels: Labels) -> tuple[str, list[str]]:
    condition = " AND ".join([f"{column} IN ({_LABELLED})"] * len(labels))
    return condition or "1", [json.dumps(group) for group in labels]


def _rows(tables: Tables, scores: Iterable[tuple[int, float]]) -> Scored:
    return [
        (VectorRow(*row), score)
        for number, score in scores
        for row in tables.execute(f"{_ROW} WHERE number = ?", (number,))
    ]


def create(host: object, url: str) -> SqliteVectorStore:
    return SqliteVectorStore(url)
