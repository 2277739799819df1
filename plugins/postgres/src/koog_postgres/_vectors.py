"""Documents and vectors in PostgreSQL, with pgvector."""

from __future__ import annotations

import asyncio
import struct
from collections.abc import Sequence
from typing import Any, LiteralString

from koog.errors import PluginError
from koog_postgres._database import Connection, Database

try:
    import numpy as np
    from numpy.typing import NDArray

    from koog_rag import IndexState, VectorBatch, VectorRow, VectorStore
except ModuleNotFoundError as error:
    raise PluginError("Vectors need an extra. Run: pip install 'koog-postgres[vectors]'") from error

Labels = Sequence[Sequence[str]]
Scored = list[tuple[VectorRow, float]]

_MIGRATIONS: list[list[LiteralString]] = [
    [
        "DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') THEN"
        " RAISE 'vectors need pgvector. Install it on the server'; END IF; END $$",
        "CREATE EXTENSION IF NOT EXISTS vector",
        "CREATE TABLE koog_vector_index (one boolean PRIMARY KEY DEFAULT true CHECK (one),"
        " model text NOT NULL, dimension integer NOT NULL, next_id bigint NOT NULL)",
        "CREATE TABLE koog_vectors (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
        " id text NOT NULL UNIQUE, text text NOT NULL, metadata text NOT NULL,"
        " embedding vector NOT NULL, labels text[] NOT NULL, words text[] NOT NULL,"
        " length integer NOT NULL)",
        # Every search reads every vector, so the text moves out of the row before the vector does.
        "ALTER TABLE koog_vectors ALTER COLUMN embedding SET STORAGE MAIN",
        "CREATE INDEX koog_vectors_by_label ON koog_vectors USING gin (labels)",
        "CREATE INDEX koog_vectors_by_word ON koog_vectors USING gin (words)",
    ]
]
_STATE = "SELECT model, dimension, next_id FROM koog_vector_index"
_LOCK = "LOCK koog_vector_index IN EXCLUSIVE MODE"  # shuts out writers, and no reader
_COPY = (
    "COPY koog_vectors (id, text, metadata, embedding, labels, words, length)"
    " FROM STDIN (FORMAT BINARY)"
)
_BM25 = """
    WITH corpus AS (
        SELECT count(*)::float8 AS total, avg(length)::float8 AS average FROM koog_vectors
    ), hits AS (
        SELECT number, length, {condition} AS allowed,
            cardinality(array_positions(words, word)) AS often,
            count(*) OVER (PARTITION BY word) AS holders
        FROM unnest(%s::text[]) AS word JOIN koog_vectors ON words @> ARRAY[word]
    ), best AS (
        SELECT number, round(sum(
            greatest(ln((total - holders + 0.5) / (holders + 0.5)), 1e-6)
            * often * 2.2 / (often + 1.2 * (0.25 + 0.75 * length / average))
        )::numeric, 12)::float8 AS score
        FROM hits, corpus WHERE allowed GROUP BY number ORDER BY score DESC, number LIMIT %s
    )
    SELECT id, text, metadata, score FROM best JOIN koog_vectors USING (number)
    ORDER BY score DESC, number
"""
_NEAREST = """
    WITH best AS (
        SELECT number, 1 - coalesce(nullif(embedding <=> %s::vector, 'NaN'), 1) AS score
        FROM koog_vectors WHERE {condition} ORDER BY score DESC, number LIMIT %s
    )
    SELECT id, text, metadata, score FROM best JOIN koog_vectors USING (number)
    ORDER BY score DESC, number
"""


class PostgresVectorStore(VectorStore):
    def __init__(self, url: str) -> None:
        self._database = Database(url, "vectors", _MIGRATIONS)

    async def size(self) -> int:
        [(count,)] = await self._database.fetch("SELECT count(*) FROM koog_vectors")
        return int(count)

    async def state(self) -> IndexState | None:
        found = await self._database.fetch(_STATE)
        return IndexState(*found[0]) if found else None

    async def clear(self) -> None:
        query = "TRUNCATE koog_vector_index, koog_vectors"
        await self._database.run(lambda connection: connection.execute(query))

    async def write(self, batch: VectorBatch) -> list[str]:
        columns = await asyncio.to_thread(_columns, batch)
        transaction, ids = None, list[str]()

        async def write(connection: Connection) -> list[str]:
            nonlocal transaction, ids
            async with connection.transaction(), connection.cursor() as cursor:
                await cursor.execute(_LOCK)
                # After a lost connection: storing it twice would give each document a second id.
                await cursor.execute(
                    "SELECT pg_xact_status(%s::xid8), pg_current_xact_id()::text", [transaction]
                )
                [(earlier, current)] = await cursor.fetchall()
                if earlier == "committed":
                    return ids
                found = await (await cursor.execute(_STATE)).fetchone()
                state, rows = batch.admit(IndexState(*found) if found else None)
                transaction, ids = current, [row.id for row in rows]
                await cursor.execute(
                    "INSERT INTO koog_vector_index VALUES (true, %s, %s, %s)"
                    " ON CONFLICT (one) DO UPDATE SET next_id = excluded.next_id",
                    [state.model, state.dimension, state.next_id],
                )
                await _remove(connection, [*batch.remove, *ids])
                async with cursor.copy(_COPY) as copy:
                    copy.set_types(["text", "text", "text", "bytea", "text[]", "text[]", "int4"])
                    for at, row in enumerate(rows):
                        await copy.write_row((*row, *columns[at]))
                        if at % 64 == 63:
                            await asyncio.sleep(0)
            return ids

        seconds = self._database.settings.timeout + len(batch.rows) / 100
        return await self._database.run(write, timeout=seconds)

    async def remove_rows(self, ids: Sequence[str]) -> int:
        return await self._database.run(lambda connection: _remove(connection, ids))

    async def read_row(self, id: str) -> VectorRow | None:
        query = "SELECT id, text, metadata FROM koog_vectors WHERE id = %s"
        found = await self._database.fetch(query, [id])
        return VectorRow(*found[0]) if found else None

    async def read_metadata(self, labels: Labels) -> list[tuple[str, str]]:
        query = "SELECT id, metadata FROM koog_vectors WHERE {condition} ORDER BY number"
        return await self._fetch(query, labels, [*labels])

    async def read_all(self) -> list[tuple[VectorRow, NDArray[np.float32]]]:
        found = await self._database.fetch(
            "SELECT id, text, metadata, vector_send(embedding) FROM koog_vectors ORDER BY number"
        )
        return [(VectorRow(*each[:3]), np.frombuffer(each[3], ">f4", offset=4)) for each in found]

    async def nearest(self, unit: NDArray[np.float32], count: int, labels: Labels) -> Scored:
        found = await self._fetch(_NEAREST, labels, [str(unit.tolist()), *labels, count])
        return [(VectorRow(*each[:3]), each[3]) for each in found]

    async def matching(self, words: Sequence[str], count: int, labels: Labels) -> Scored:
        found = await self._fetch(_BM25, labels, [*labels, list(words), count])
        return [(VectorRow(*each[:3]), each[3]) for each in found]

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _fetch(self, query: LiteralString, labels: Labels, values: list[Any]) -> list[Any]:
        condition = " AND ".join(["labels && %s::text[]"] * len(labels)) or "true"
        return await self._database.fetch(query.format(condition=condition), values)


async def _remove(connection: Connection, ids: Sequence[str]) -> int:
    query = "DELETE FROM koog_vectors WHERE id = ANY (%s::text[])"
    return (await connection.execute(query, [list(ids)], prepare=False)).rowcount


def _columns(batch: VectorBatch) -> list[tuple[bytes, list[str], list[str], int]]:
    header = struct.pack(">HH", batch.vectors.shape[1], 0)  # pgvector's binary form
    return [
        (header + vector.astype(">f4").tobytes(), [*row.labels()], words := row.words(), len(words))
        for row, vector in zip(batch.rows, batch.vectors, strict=True)
    ]


def create(host: object, url: str) -> PostgresVectorStore:
    return PostgresVectorStore(url)
