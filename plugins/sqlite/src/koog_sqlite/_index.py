"""The index of sessions in SQLite."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from sqlite3 import Connection

from koog.journal import Entry, InboxRow, IndexHit, IndexRow, IndexUpdate, SessionIndex
from koog_sqlite import _locks
from koog_sqlite._database import Database, decode_text, encode_text

_LARGEST = 2**63 - 1
_QUICK_TO_PARSE = 100_000  # bytes
_COUNT_UP_TO = 2000
"""Counting a label's sessions further would cost more than choosing the rarest label saves."""

_SNAPSHOT = """
SELECT CAST(snapshot AS BLOB) FROM koog_sessions JOIN koog_snapshots ON session = number
WHERE id = ? AND EXISTS (SELECT 1 FROM koog_marks WHERE session = number)
"""
_FIND = """
SELECT seq, CAST(line AS BLOB) FROM koog_marks JOIN koog_entries USING (session, seq)
WHERE session = (SELECT number FROM koog_sessions WHERE id = ?) AND mark = ? AND seq < ?
ORDER BY seq DESC LIMIT ?
"""
_ROW = "SELECT created, updated, entries, CAST(summary AS BLOB) FROM koog_sessions WHERE id = ?"
_COUNT = "SELECT count(*) FROM (SELECT 1 FROM koog_labels WHERE label = ? LIMIT ?)"
# CROSS JOIN fixes the order of the loops, so that a page reads only the rows that lead up to it.
_SEARCH = """
SELECT l.time, l.session, s.id
FROM koog_labels l INDEXED BY {index} CROSS JOIN koog_sessions s ON s.number = l.session
WHERE l.label = ? AND {position} AND s.id >= ? AND s.id < ? {others}
ORDER BY {order} LIMIT ?
"""
_ALSO = " AND EXISTS (SELECT 1 FROM koog_labels WHERE session = l.session AND label = ?)"
_OUTDATED = """
SELECT id FROM koog_sessions WHERE summary IS NULL
UNION SELECT id FROM koog_inbox CROSS JOIN koog_sessions USING (id)
    WHERE queue = 0 AND due IS NOT NULL
"""
_POST = "INSERT INTO koog_inbox (id, queue, due, item) VALUES (?, ?, ?, ?)"
_INBOX = "SELECT number, queue, due, item FROM koog_inbox WHERE id = ? ORDER BY number"
_DUE = """
SELECT due, number, id FROM koog_inbox
WHERE queue = ? AND due IS NOT NULL AND (due, number) > (?, ?) ORDER BY due, number LIMIT ?
"""
_REFILE = "UPDATE koog_inbox SET id = ?, queue = ?, due = ? WHERE number = ?"
_DISCARD = "DELETE FROM koog_inbox WHERE number = ?"


class SQLiteIndex(SessionIndex):
    def __init__(self, database: Database) -> None:
        self._database = database

    async def snapshot(self, session: str) -> str | None:
        id = encode_text(session)
        row = await self._database.read(lambda db: db.execute(_SNAPSHOT, (id,)).fetchone())
        return _as_text(row[0]) if row else None

    async def find(
        self, session: str, marks: Sequence[int], *, before: int, limit: int
    ) -> list[Entry]:
        def find(db: Connection) -> dict[int, bytes]:
            lines: dict[int, bytes] = {}
            for mark in marks:
                lines.update(db.execute(_FIND, (encode_text(session), mark, before, limit)))
            return lines

        lines = await self._database.read(find)
        return await parse_lines([lines[seq] for seq in sorted(lines, reverse=True)[:limit]])

    async def rows(self, sessions: Sequence[str]) -> list[IndexRow]:
        def rows(db: Connection) -> list[IndexRow]:
            ids = [encode_text(session) for session in sessions]
            held = _locks.held_among(self._database.path, ids)
            found = []
            for session, id in zip(sessions, ids, strict=True):
                for created, updated, entries, summary in db.execute(_ROW, (id,)):
                    text = None if summary is None else _as_text(summary)
                    found.append(IndexRow(session, created, updated, entries, text, id in held))
            return found

        return await self._database.read(rows)

    async def search(
        self,
        labels: Sequence[int],
        *,
        prefix: str,
        by_time: bool,
        after: IndexHit | None,
        limit: int,
    ) -> list[IndexHit]:
        after = after or IndexHit(float("inf"), _LARGEST, "")
        position = [after.time, after.number] if by_time else [after.number]
        query = _SEARCH.format(
            index="koog_labels_by_time" if by_time else "koog_labels_by_number",
            position="(l.time, l.session) < (?, ?)" if by_time else "l.session < ?",
            others=_ALSO * (len(labels) - 1),
            order="l.time DESC, l.session DESC" if by_time else "l.session DESC",
        )
        ids = encode_text(prefix), encode_text(prefix) + b"\xff"  # a byte that UTF-8 never uses

        def search(db: Connection) -> list[IndexHit]:
            rarest, *others = _rarest_first(db, labels)
            rows = db.execute(query, (rarest, *position, *ids, *others, min(limit, _LARGEST)))
            return [IndexHit(time, number, decode_text(id)) for time, number, id in rows]

        return await self._database.read(search)

    async def outdated(self) -> list[str]:
        def outdated(db: Connection) -> list[str]:
            has_labels = db.execute("SELECT 1 FROM koog_labels LIMIT 1").fetchone()
            query = _OUTDATED if has_labels else "SELECT id FROM koog_sessions"
            return [decode_text(id) for (id,) in db.execute(query)]

        return await self._database.read(outdated)

    async def repair(self, session: str, entries: int, update: IndexUpdate) -> None:
        def repair(db: Connection) -> None:
            query = "SELECT number FROM koog_sessions WHERE id = ? AND entries = ?"
            if row := db.execute(query, (encode_text(session), entries)).fetchone():
                apply_update(db, row[0], update)

        await self._database.write(repair)

    async def post(self, session: str, text: str, *, queue: int, due: float | None) -> None:
        values = encode_text(session), queue, due, text
        await self._database.write(lambda db: db.execute(_POST, values))

    async def inbox(self, session: str) -> list[InboxRow]:
        id = encode_text(session)
        rows = await self._database.read(lambda db: db.execute(_INBOX, (id,)).fetchall())
        return [InboxRow(number, session, *rest) for number, *rest in rows]

    async def due(self, queue: int, *, after: IndexHit | None, limit: int) -> list[IndexHit]:
        after = after or IndexHit(float("-inf"), 0, "")
        values = queue, after.time, after.number, min(limit, _LARGEST)
        rows = await self._database.read(lambda db: db.execute(_DUE, values).fetchall())
        return [IndexHit(due, number, decode_text(id)) for due, number, id in rows]

    async def refile(self, rows: Sequence[InboxRow]) -> None:
        values = [(encode_text(row.session), row.queue, row.due, row.number) for row in rows]
        await self._database.write(lambda db: db.executemany(_REFILE, values))

    async def discard(self, numbers: Sequence[int]) -> None:
        await self._database.write(lambda db: db.executemany(_DISCARD, zip(numbers)))


def apply_update(db: Connection, number: int, update: IndexUpdate | None) -> None:
    """Change the index of the session with this number, inside the caller's transaction."""
    if update is None:
        db.execute("UPDATE koog_sessions SET summary = NULL WHERE number = ?", (number,))
        return
    if update.summary is not None:
        db.execute(
            "UPDATE koog_sessions SET summary = ? WHERE number = ?", (update.summary, number)
        )
        db.execute("DELETE FROM koog_labels WHERE session = ?", (number,))
        labels = [(number, label, time) for label, time in update.labels.items()]
        db.executemany("INSERT INTO koog_labels VALUES (?, ?, ?)", labels)
    if update.snapshot is not None:
        db.execute("REPLACE INTO koog_snapshots VALUES (?, ?)", (number, update.snapshot))
    if update.marks:
        marks = [(number, mark, seq) for mark, seq in update.marks]
        db.executemany("INSERT OR IGNORE INTO koog_marks VALUES (?, ?, ?)", marks)
    if update.taken:
        db.executemany(_DISCARD, zip(update.taken))


async def parse_lines(lines: Sequence[bytes]) -> list[Entry]:
    """This is not done on the connection's thread, where it would hold up other sessions."""
    if sum(map(len, lines)) < _QUICK_TO_PARSE:
        return [Entry.loads(line) for line in lines]
    return await asyncio.to_thread(lambda: [Entry.loads(line) for line in lines])


def _rarest_first(db: Connection, labels: Sequence[int]) -> Sequence[int]:
    if len(labels) == 1:
        return labels
    return sorted(labels, key=lambda label: db.execute(_COUNT, (label, _COUNT_UP_TO)).fetchone())


def _as_text(blob: bytes) -> str:
    return blob.decode(errors="replace")  # the kernel notices damage, and makes the text again
