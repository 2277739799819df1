"""Facts in PostgreSQL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import LiteralString

from koog.errors import PluginError
from koog_postgres._database import Database

try:
    from koog_memory import FactRow, MemoryProvider
except ModuleNotFoundError as error:
    raise PluginError("Facts need an extra. Run: pip install 'koog-postgres[facts]'") from error

_MIGRATIONS: list[list[LiteralString]] = [
    [
        "CREATE TABLE koog_facts (owner text NOT NULL, slot text NOT NULL,"
        " told double precision NOT NULL, data text NOT NULL, PRIMARY KEY (owner, slot))"
    ]
]
_PUT = """
    INSERT INTO koog_facts SELECT %s, * FROM unnest(%s::text[], %s::float8[], %s::text[])
    ON CONFLICT (owner, slot) DO UPDATE SET told = excluded.told, data = excluded.data
    WHERE excluded.told >= koog_facts.told RETURNING 1
"""
_DELETE_SOME = """
    DELETE FROM koog_facts WHERE owner = %s
    AND (slot, told) IN (SELECT * FROM unnest(%s::text[], %s::float8[])) RETURNING 1
"""


class PostgresMemoryProvider(MemoryProvider):
    def __init__(self, url: str) -> None:
        self._database = Database(url, "facts", _MIGRATIONS)

    async def write_rows(self, owner: str, rows: Sequence[FactRow]) -> None:
        await self._database.fetch(_PUT, [owner, *[[row[at] for row in rows] for at in range(3)]])

    async def read_rows(self, owner: str) -> list[FactRow]:
        query = "SELECT slot, told, data FROM koog_facts WHERE owner = %s"
        return [FactRow(*row) for row in await self._database.fetch(query, [owner])]

    async def remove_rows(self, owner: str, rows: Sequence[FactRow] | None) -> int:
        if rows is None:
            query = "DELETE FROM koog_facts WHERE owner = %s RETURNING 1"
            return len(await self._database.fetch(query, [owner]))
        slots, times = [row.slot for row in rows], [row.timestamp for row in rows]
        return len(await self._database.fetch(_DELETE_SOME, [owner, slots, times]))

    async def aclose(self) -> None:
        await self._database.aclose()


def create(host: object, url: str) -> PostgresMemoryProvider:
    return PostgresMemoryProvider(url)
