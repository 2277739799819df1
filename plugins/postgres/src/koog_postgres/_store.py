"""Journals in PostgreSQL."""

from __future__ import annotations

import builtins

from koog.errors import FormatError, StoreError
from koog.journal import Claim, Entry, SessionIndex, SessionInfo, SessionPage, Store
from koog.plugins import PluginHost
from koog_postgres._database import Database, decode_text, encode_text
from koog_postgres._index import PostgresIndex, parse_lines
from koog_postgres._leases import Leases
from koog_postgres._schema import MIGRATIONS, digest

_LARGEST = 2**63 - 1

_READ = """
SELECT entries, line FROM koog_sessions LEFT JOIN koog_entries ON session = number AND seq > %s
WHERE digest = %s ORDER BY seq
"""
_LIST = """
SELECT born, id, created, updated, entries FROM koog_sessions
WHERE born < %(before)s AND substr(id, 1, 256) BETWEEN %(low)s AND %(high)s
    AND substr(id, 1, length(%(prefix)s)) = %(prefix)s
ORDER BY born DESC LIMIT %(count)s
"""


class PostgresStore(Store):
    """Keeps sessions in PostgreSQL, which any number of machines can share.

    Args:
        url: A libpq URL. It also takes `?lease=20`, `?timeout=30` (how many seconds an operation
            waits for a server that is away) and `?pool_size=5` (connections for each event loop).
            `?prepare=1` makes writes cheaper, unless a pooler is in between.
        lease: How many seconds a dead owner's claim lasts. It overrides the URL.
    """

    def __init__(self, url: str, *, lease: float | None = None) -> None:
        self._database = Database(url, "sessions", MIGRATIONS, lease=lease)
        self._leases = Leases(self._database)
        self._index = PostgresIndex(self._database)

    def __repr__(self) -> str:
        return f"<PostgresStore {self._database.settings.place}>"

    async def claim(self, session: str) -> Claim:
        return await self._leases.take(session)

    async def read(self, session: str, after: int = 0) -> builtins.list[Entry]:
        after = min(max(after, 0), _LARGEST)
        rows = await self._database.fetch(_READ, [after, digest(session)])
        lines = [line for _, line in rows if line is not None]
        if rows and len(lines) != max(rows[0][0] - after, 0):
            raise FormatError(
                f"Session {session!r} is damaged: it should have {rows[0][0]} entries, and some "
                "are missing or extra. Restore a backup. Nothing was changed."
            )
        return await parse_lines(lines)

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        if limit < 1 or not (cursor is None or (cursor.isdecimal() and len(cursor) < 19)):
            raise StoreError("Pass a limit above zero, and a cursor from an earlier page.")
        start = encode_text(prefix)
        values = {
            "before": _LARGEST if cursor is None else int(cursor),
            "prefix": start,
            "low": start[:256],
            "high": start[:256] + b"\xff",  # a byte that UTF-8 never uses
            "count": min(limit + 1, _LARGEST),
        }
        rows = await self._database.fetch(_LIST, values)
        sessions = [SessionInfo(decode_text(id), *rest) for _, id, *rest in rows[:limit]]
        return SessionPage(sessions, str(rows[limit - 1][0]) if len(rows) > limit else None)

    async def delete(self, session: str) -> bool:
        lease = await self._leases.take(session)
        await lease.remove()
        return lease.existed

    def session_index(self) -> SessionIndex:
        return self._index

    async def require_existing(self) -> None:
        await self._database.require_existing()

    async def aclose(self) -> None:
        await self._leases.appenders.aclose()
        await self._database.aclose()


def create(host: PluginHost, url: str) -> PostgresStore:
    return PostgresStore(url)
