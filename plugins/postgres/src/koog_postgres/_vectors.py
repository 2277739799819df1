"""Documents and vectors in PostgreSQL, with pgvector."""

from __future__ import annotations

import asyncio
import hashlib
import struct
from collections.abc import Sequence
from typing import Any, LiteralString

from koog.errors import ConfigError, PluginError, UnsupportedError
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
_SAVE_STATE = (
    "INSERT INTO koog_vector_index VALUES (true, %s, %s, %s)"
    " ON CONFLICT (one) DO UPDATE SET next_id = excluded.next_id"
)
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

# The HNSW index holds unit vectors in 16 bits, which halves its size and doubles the dimensions
# that it can take. It only picks the candidates: their scores come from the stored vectors.
_HNSW = "koog_vectors_by_direction"
_DIRECTION = "l2_normalize(embedding)::halfvec({dimension})"
_MAX_HNSW_DIMENSION = 4000
_EXACT_UP_TO = 10_000  # rows that pass the filter
_SEARCH_WIDTH = 100
_FILTERED_SEARCH_WIDTH = 200  # most of what it meets does not pass
_MAX_SEARCH_WIDTH = 1000  # pgvector's limit on hnsw.ef_search
# The planner's estimate of the index's size, which costs nothing to read.
_HAS_LARGE_HNSW = f"SELECT 1 FROM pg_class WHERE oid = to_regclass('{_HNSW}') AND reltuples > %s"
_MANY_PASS = "SELECT 1 FROM koog_vectors WHERE {condition} OFFSET %s LIMIT 1"
# An iterative scan walks on until enough rows have passed the filter.
_WIDEN = """
    SELECT set_config('hnsw.ef_search', %s, true),
        set_config('hnsw.iterative_scan', 'relaxed_order', true)
"""
_NEARLY_NEAREST = f"""
    WITH best AS MATERIALIZED (
        SELECT number, id, text, metadata, embedding FROM koog_vectors WHERE {{condition}}
        ORDER BY {_DIRECTION} <#> %s::halfvec({{dimension}}) LIMIT %s
    )
    SELECT id, text, metadata, 1 - coalesce(nullif(embedding <=> %s::vector, 'NaN'), 1) AS score
    FROM best ORDER BY score DESC, number
"""


class PostgresVectorStore(VectorStore):
    def __init__(self, url: str, collection: str | None = None) -> None:
        self._url = url
        self._prefix = "koog_vector"
        component = "vectors"
        if collection is not None:
            component = f"vectors of {collection!a}"
            self._prefix = f"koog_{hashlib.sha256(component.encode()).hexdigest()[:24]}_vector"
        migrations = [[self._sql(statement) for statement in step] for step in _MIGRATIONS]
        self._database = Database(url, component, migrations)

    def open_collection(self, name: str) -> PostgresVectorStore:
        return PostgresVectorStore(self._url, name)

    async def build_approximate_index(self) -> None:
        size = await self.size()

        async def build(connection: Connection) -> None:
            async with connection.transaction():
                await connection.execute(self._sql(_LOCK))
                found = await (await connection.execute(self._sql(_STATE))).fetchone()
                if found is None:
                    raise ConfigError("The index is empty. Add the documents first.")
                dimension = IndexState(*found).dimension
                await _check_hnsw(connection, dimension)
                # A graph that outgrows this setting is built many times more slowly.
                kilobytes = min(65_536 + size * (2 * dimension + 1000) // 1000, 2**20)
                await connection.execute(
                    "SELECT set_config(name, greatest(setting::bigint, %s)::text, true)"
                    " FROM pg_settings WHERE name = 'maintenance_work_mem'",
                    [kilobytes],
                )
                # Workers would keep the graph in shared memory, of which Docker gives only 64 MB.
                await connection.execute("SET LOCAL max_parallel_maintenance_workers = 0")
                create = (
                    f"CREATE INDEX IF NOT EXISTS {_HNSW} ON koog_vectors"
                    f" USING hnsw (({_DIRECTION}) halfvec_ip_ops)"
                )
                await connection.execute(self._sql(create, dimension=dimension))
                await connection.execute(self._sql("ANALYZE koog_vectors"))

        await self._database.run(build, timeout=self._database.settings.timeout + size / 20)

    async def drop_approximate_index(self) -> None:
        query = self._sql(f"DROP INDEX IF EXISTS {_HNSW}")
        await self._database.run(lambda connection: connection.execute(query))

    async def size(self) -> int:
        [(count,)] = await self._fetch("SELECT count(*) FROM koog_vectors")
        return int(count)

    async def state(self) -> IndexState | None:
        found = await self._fetch(_STATE)
        return IndexState(*found[0]) if found else None

    async def clear(self) -> None:
        async def clear(connection: Connection) -> None:
            async with connection.transaction():
                await connection.execute(self._sql("TRUNCATE koog_vector_index, koog_vectors"))
                # It takes one dimension only, and the next vectors may have another.
                await connection.execute(self._sql(f"DROP INDEX IF EXISTS {_HNSW}"))

        await self._database.run(clear)

    async def write(self, batch: VectorBatch) -> list[str]:
        columns = await asyncio.to_thread(_columns, batch)
        transaction, ids = None, list[str]()

        async def write(connection: Connection) -> list[str]:
            nonlocal transaction, ids
            async with connection.transaction(), connection.cursor() as cursor:
                await cursor.execute(self._sql(_LOCK))
                # After a lost connection: storing it twice would give each document a second id.
                await cursor.execute(
                    "SELECT pg_xact_status(%s::xid8), pg_current_xact_id()::text", [transaction]
                )
                [(earlier, current)] = await cursor.fetchall()
                if earlier == "committed":
                    return ids
                found = await (await cursor.execute(self._sql(_STATE))).fetchone()
                state, rows = batch.admit(IndexState(*found) if found else None)
                transaction, ids = current, [row.id for row in rows]
                await cursor.execute(
                    self._sql(_SAVE_STATE), [state.model, state.dimension, state.next_id]
                )
                await self._remove(connection, [*batch.remove, *ids])
                async with cursor.copy(self._sql(_COPY)) as copy:
                    copy.set_types(["text", "text", "text", "bytea", "text[]", "text[]", "int4"])
                    for at, row in enumerate(rows):
                        await copy.write_row((*row, *columns[at]))
                        if at % 64 == 63:
                            await asyncio.sleep(0)
            return ids

        seconds = self._database.settings.timeout + len(batch.rows) / 100
        return await self._database.run(write, timeout=seconds)

    async def remove_rows(self, ids: Sequence[str]) -> int:
        return await self._database.run(lambda connection: self._remove(connection, ids))

    async def read_row(self, id: str) -> VectorRow | None:
        query = "SELECT id, text, metadata FROM koog_vectors WHERE id = %s"
        found = await self._fetch(query, [id])
        return VectorRow(*found[0]) if found else None

    async def read_metadata(self, labels: Labels) -> list[tuple[str, str]]:
        query = "SELECT id, metadata FROM koog_vectors WHERE {condition} ORDER BY number"
        return await self._fetch(query, labels, labels)

    async def read_all(self) -> list[tuple[VectorRow, NDArray[np.float32]]]:
        found = await self._fetch(
            "SELECT id, text, metadata, vector_send(embedding) FROM koog_vectors ORDER BY number"
        )
        return [(VectorRow(*each[:3]), np.frombuffer(each[3], ">f4", offset=4)) for each in found]

    async def nearest(self, unit: NDArray[np.float32], count: int, labels: Labels) -> Scored:
        found = await self._nearly_nearest(unit, count, labels)
        if len(found) < count:  # also when the graph's walk gave up before the filter was met
            found = await self._fetch(_NEAREST, [str(unit.tolist()), *labels, count], labels)
        return [(VectorRow(*each[:3]), each[3]) for each in found]

    async def matching(self, words: Sequence[str], count: int, labels: Labels) -> Scored:
        found = await self._fetch(_BM25, [*labels, list(words), count], labels)
        return [(VectorRow(*each[:3]), each[3]) for each in found]

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _nearly_nearest(
        self, unit: NDArray[np.float32], count: int, labels: Labels
    ) -> list[Any]:
        """Search the HNSW index. Without one, or among few rows, find nothing."""
        if 2 * count > _MAX_SEARCH_WIDTH:
            return []
        if not await self._fetch(_HAS_LARGE_HNSW, [_EXACT_UP_TO]):
            return []
        if labels and not await self._fetch(_MANY_PASS, [*labels, _EXACT_UP_TO], labels):
            return []
        width = max(_FILTERED_SEARCH_WIDTH if labels else _SEARCH_WIDTH, 2 * count)
        query = self._sql(_NEARLY_NEAREST, labels, dimension=len(unit))
        vector = str(unit.tolist())

        async def search(connection: Connection) -> list[Any]:
            async with connection.transaction():
                await connection.execute(_WIDEN, [str(width)])
                values = [*labels, vector, count, vector]
                # Not prepared, since the best plan depends on the filter's values.
                found = await connection.execute(query, values, prepare=False)
                return await found.fetchall()

        return await self._database.run(search)

    async def _remove(self, connection: Connection, ids: Sequence[str]) -> int:
        query = self._sql("DELETE FROM koog_vectors WHERE id = ANY (%s::text[])")
        return (await connection.execute(query, [list(ids)], prepare=False)).rowcount

    async def _fetch(
        self, query: str, values: Sequence[Any] = (), labels: Labels = ()
    ) -> list[Any]:
        return await self._database.fetch(self._sql(query, labels), values)

    def _sql(self, template: str, labels: Labels = (), *, dimension: int = 0) -> LiteralString:
        """Fill in a statement, and point it at this collection's tables."""
        condition = " AND ".join(["labels && %s::text[]"] * len(labels)) or "true"
        statement = template.format(condition=condition, dimension=dimension)
        return statement.replace("koog_vector", self._prefix)


async def _check_hnsw(connection: Connection, dimension: int) -> None:
    if dimension > _MAX_HNSW_DIMENSION:
        raise UnsupportedError(
            f"An HNSW index takes at most {_MAX_HNSW_DIMENSION:,} dimensions, and these vectors "
            f"have {dimension:,}. Search them exactly, or use a smaller model."
        )
    found = await connection.execute(
        "SELECT FROM pg_extension WHERE extname = 'vector'"
        " AND string_to_array(extversion, '.')::int[] >= ARRAY[0, 8]"
    )
    if not found.rowcount:
        raise UnsupportedError(
            "An approximate index needs pgvector 0.8 or later. Install it on the server, and run "
            "ALTER EXTENSION vector UPDATE."
        )


def _columns(batch: VectorBatch) -> list[tuple[bytes, list[str], list[str], int]]:
    header = struct.pack(">HH", batch.vectors.shape[1], 0)  # pgvector's binary form
    return [
        (header + vector.astype(">f4").tobytes(), [*row.labels()], words := row.words(), len(words))
        for row, vector in zip(batch.rows, batch.vectors, strict=True)
    ]


def create(host: object, url: str) -> PostgresVectorStore:
    return PostgresVectorStore(url)
