"""Facts in SQLite."""

from __future__ import annotations

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from koog.errors import PluginError
from koog_sqlite._database import Database

try:
    from koog_memory import FactRow, MemoryProvider
except ModuleNotFoundError as error:
    raise PluginError("Facts need an extra. Run: pip install 'koog-sqlite[facts]'") from error

_MIGRATIONS = [
    [
        "CREATE TABLE koog_facts (owner TEXT NOT NULL, slot TEXT NOT NULL, told REAL NOT NULL,"
        " data TEXT NOT NULL, PRIMARY KEY (owner, slot))"
    ]
]
_PUT = (
    "INSERT INTO koog_facts VALUES (?, ?, ?, ?) ON CONFLICT (owner, slot)"
    " DO UPDATE SET told = excluded.told, data = excluded.data WHERE excluded.told >= told"
)
_DELETE = "DELETE FROM koog_facts WHERE owner = ?"


class SqliteMemoryProvider(MemoryProvider):
    def __init__(self, url: str) -> None:
        self._database = Database(url, "facts", _MIGRATIONS)

    async def write_rows(self, owner: str, rows: Sequence[FactRow]) -> None:
        await self._change(_PUT, [(owner, *row) for row in rows])

    async def read_rows(self, owner: str) -> list[FactRow]:
        query = "SELECT slot, told, data FROM koog_facts WHERE owner = ?"
        return await self._database.read(
            lambda connection: [FactRow(*row) for row in connection.execute(query, (owner,))]
        )

    async def remove_rows(self, owner: str, rows: Sequence[FactRow] | None) -> int:
        if rows is None:
            return await self._change(_DELETE, [(owner,)])
        values = [(owner, row.slot, row.timestamp) for row in rows]
        return await self._change(f"{_DELETE} AND slot = ? AND told = ?", values)

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _change(self, statement: str, values: Sequence[Sequence[Any]]) -> int:
        def change(connection: Connection) -> int:
            connection.execute("PRAGMA secure_delete = ON").fetchall()  # zero what is freed
            return connection.executemany(statement, values).rowcount

        return await self._database.write(change)


def create(host: object, url: str) -> SqliteMemoryProvider:
    return SqliteMemoryProvider(url)
