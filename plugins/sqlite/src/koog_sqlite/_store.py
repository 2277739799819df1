"""Journals in SQLite."""

from __future__ import annotations

import asyncio
import builtins
import time
from collections.abc import Sequence
from functools import partial
from sqlite3 import Connection

from koog.errors import ClaimLost, FormatError, SessionBusy, StoreError
from koog.journal import Claim, Entry, IndexUpdate, SessionIndex, SessionInfo, SessionPage, Store
from koog.plugins import PluginHost
from koog_sqlite import _locks
from koog_sqlite._database import Database, decode_text, encode_text
from koog_sqlite._index import SQLiteIndex, apply_update, parse_lines
from koog_sqlite._schema import MIGRATIONS

_LARGEST = 2**63 - 1
_ENTRIES_AT_ONCE = 1000
"""A long session is read in parts, so that the reads of other sessions go in between."""


class SQLiteStore(Store):
    """Keeps sessions in one file, which the processes of one machine can share.

    Args:
        url: `sqlite:///relative.db` or `sqlite:////absolute.db`. `?synchronous=normal` trades
            safety in a power cut for speed, and `?timeout=30` is how many seconds a write waits
            for another process.
    """

    def __init__(self, url: str) -> None:
        self._database = Database(url, "sessions", MIGRATIONS)
        self._index = SQLiteIndex(self._database)

    def __repr__(self) -> str:
        return f"<SQLiteStore {self._database.path}>"

    async def claim(self, session: str) -> Claim:
        # In two steps, because the token must come from a snapshot made under the lock.
        lock = await self._lock(session)
        try:
            _, token, _ = await self._database.read(lambda db: _head(db, encode_text(session)))
        except BaseException:
            lock.release()
            raise
        # The clock keeps tokens rising when a session is deleted and made again.
        return _Claim(self._database, session, lock, max(token + 1, time.time_ns() // 1000))

    async def read(self, session: str, after: int = 0) -> builtins.list[Entry]:
        lines: builtins.list[bytes] = []
        while True:
            start = max(after, 0) + len(lines)
            part = await self._database.read(partial(_read_part, session=session, after=start))
            lines += part
            if len(part) < _ENTRIES_AT_ONCE:
                return await parse_lines(lines)

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        if limit < 1 or not (cursor is None or (cursor.isdecimal() and len(cursor) < 19)):
            raise StoreError("Pass a limit above zero, and a cursor from an earlier page.")
        # Records are few among many sessions. The plus makes SQLite find them by id, and then sort.
        number = "+number" if prefix.startswith("koog:") else "number"
        within = "AND id >= :low AND id < :high" if prefix else ""
        query = (
            "SELECT number, id, created, updated, entries FROM koog_sessions"
            f" WHERE {number} < :before {within} ORDER BY {number} DESC LIMIT :n"
        )
        values = {
            "before": _LARGEST if cursor is None else int(cursor),
            "low": encode_text(prefix),
            "high": encode_text(prefix) + b"\xff",  # a byte that UTF-8 never uses
            "n": min(limit + 1, _LARGEST),
        }
        rows = await self._database.read(lambda db: db.execute(query, values).fetchall())
        sessions = [SessionInfo(decode_text(id), *rest) for _, id, *rest in rows[:limit]]
        return SessionPage(sessions, str(rows[limit - 1][0]) if len(rows) > limit else None)

    async def delete(self, session: str) -> bool:
        lock = await self._lock(session)

        def delete(db: Connection) -> bool:
            id = encode_text(session)
            db.execute("DELETE FROM koog_inbox WHERE id = ?", (id,))
            return db.execute("DELETE FROM koog_sessions WHERE id = ?", (id,)).rowcount > 0

        deleting = asyncio.ensure_future(self._database.write(delete))
        deleting.add_done_callback(lambda _: lock.release())
        return await asyncio.shield(deleting)

    def session_index(self) -> SessionIndex:
        return self._index

    async def require_existing(self) -> None:
        await self._database.require_existing()

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _lock(self, session: str) -> _locks.Lock:
        path, name = self._database.path, encode_text(session)
        locking = asyncio.ensure_future(self._database.read(lambda _: _locks.acquire(path, name)))
        try:
            lock = await asyncio.shield(locking)
        except asyncio.CancelledError:
            locking.add_done_callback(_release_unwanted)
            raise
        if lock is None:
            raise SessionBusy(f"Session {session!r} is in use by another run. Try again later.")
        return lock


class _Claim(Claim):
    def __init__(self, database: Database, session: str, lock: _locks.Lock, token: int) -> None:
        self._database = database
        self._session = session
        self._lock = lock
        self.token = token
        self._unsettled = 0
        self._update: IndexUpdate | None = None

    def stage_index_update(self, update: IndexUpdate) -> None:
        self._update = update

    async def append(self, entries: Sequence[Entry]) -> None:
        update = self._update
        self._update = None
        self._unsettled += 1  # stays raised after a cancellation, when the write may still land
        await self._database.write(lambda db: self._append(db, entries, update))
        self._unsettled -= 1

    def _append(self, db: Connection, entries: Sequence[Entry], update: IndexUpdate | None) -> None:
        id = encode_text(self._session)
        number, token, count = _head(db, id)
        if token > self.token or not self._lock.is_held:
            raise ClaimLost(f"This run no longer owns session {self._session!r}.")
        if any(entry.seq != seq for seq, entry in enumerate(entries, count + 1)):
            raise StoreError(f"The entries do not continue session {self._session!r}.")
        if not entries:
            return
        head = (self.token, entries[-1].seq, entries[-1].time)
        if number is None:
            number = db.execute(
                "INSERT INTO koog_sessions (token, entries, updated, created, id, appends)"
                " VALUES (?, ?, ?, ?, ?, 1)",
                (*head, entries[0].time, id),
            ).lastrowid
            assert number is not None
        else:
            db.execute(
                "UPDATE koog_sessions SET token = ?, entries = ?, updated = ?,"
                " appends = appends + 1 WHERE number = ?",
                (*head, number),
            )
        db.executemany(
            "INSERT INTO koog_entries VALUES (?, ?, ?)",
            [(number, entry.seq, entry.dumps()) for entry in entries],
        )
        apply_update(db, number, update)

    async def release(self) -> None:
        try:
            if self._unsettled and self._lock.is_held:
                await self._database.settle()
        finally:
            self._lock.release()


def _read_part(db: Connection, session: str, after: int) -> list[bytes]:
    number, _, count = _head(db, encode_text(session))
    start = min(after, count)
    query = (
        "SELECT seq, CAST(line AS BLOB) FROM koog_entries"
        " WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?"
    )
    rows = db.execute(query, (number, start, _ENTRIES_AT_ONCE)).fetchall()
    expected = min(count - start, _ENTRIES_AT_ONCE)
    if len(rows) != expected or (rows and rows[-1][0] != start + expected):
        raise FormatError(
            f"Session {session!r} is damaged: it should have {count} entries, and some "
            "are missing or extra. Restore a backup. Nothing was changed."
        )
    return [line for _, line in rows]


def _head(db: Connection, id: bytes) -> tuple[int | None, int, int]:
    """Return a session's number, token and count of entries."""
    query = "SELECT number, token, entries FROM koog_sessions WHERE id = ?"
    number, token, count = db.execute(query, (id,)).fetchone() or (None, 0, 0)
    if not (isinstance(token, int) and isinstance(count, int)):
        raise FormatError("A row of koog_sessions is damaged. Restore a backup.")
    return number, token, count


def _release_unwanted(locking: asyncio.Future[_locks.Lock | None]) -> None:
    if not locking.cancelled() and not locking.exception() and (lock := locking.result()):
        lock.release()


def create(host: PluginHost, url: str) -> SQLiteStore:
    return SQLiteStore(url)
