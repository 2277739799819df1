"""The index of sessions in PostgreSQL."""

from __future__ import annotations

import asyncio
import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import LiteralString

from koog.journal import Entry, InboxRow, IndexHit, IndexRow, IndexUpdate, SessionIndex
from koog_postgres._database import Database, decode_text, encode_text
from koog_postgres._schema import digest

_LARGEST = 2**63 - 1
_QUICK_TO_PARSE = 100_000  # characters
_COUNT_UP_TO = 2000
"""Counting a label's sessions further would cost more than choosing the rarest label saves."""

UPDATE_COLUMNS = "summary text, labels json, snapshot text, marks json, taken bigint[]"
# The rest of a statement whose `accepted` has those columns, and the session's number.
APPLY_UPDATES = """
labels AS (
    SELECT number, key::bigint AS label, value::float8 AS time
    FROM accepted, json_each_text(labels)
), unlabelled AS (
    DELETE FROM koog_labels
    WHERE session = ANY(ARRAY(SELECT number FROM accepted WHERE summary IS NOT NULL))
        AND (session, label) NOT IN (SELECT number, label FROM labels)
), labelled AS (
    INSERT INTO koog_labels SELECT * FROM labels
    ON CONFLICT (session, label) DO UPDATE SET time = excluded.time
), snapshots AS (
    INSERT INTO koog_snapshots SELECT number, snapshot FROM accepted WHERE snapshot IS NOT NULL
    ON CONFLICT (session) DO UPDATE SET snapshot = excluded.snapshot
), marked AS (
    INSERT INTO koog_marks
    SELECT number, (pair->>0)::bigint, (pair->>1)::bigint
    FROM accepted, json_array_elements(marks) AS pair
    ON CONFLICT DO NOTHING
), taken AS (
    DELETE FROM koog_inbox WHERE number = ANY(ARRAY(SELECT unnest(taken) FROM accepted))
)
SELECT number FROM accepted
"""
_REPAIR = f"""
WITH accepted AS (
    UPDATE koog_sessions s SET summary = coalesce(u.summary, s.summary)
    FROM json_to_record(%s::json) AS u({UPDATE_COLUMNS})
    WHERE digest = %s AND entries = %s AND entries > 0
    RETURNING s.number, u.*
), {APPLY_UPDATES}"""
_SNAPSHOT = """
SELECT snapshot FROM koog_sessions JOIN koog_snapshots ON session = number
WHERE digest = %s AND EXISTS (SELECT FROM koog_marks WHERE session = number)
"""
_FIND = """
SELECT (SELECT line FROM koog_entries e WHERE e.session = number AND e.seq = found.seq)
FROM (
    SELECT DISTINCT number, seq FROM koog_sessions, unnest(%(marks)b::bigint[]) AS wanted, LATERAL (
        SELECT seq FROM koog_marks WHERE session = number AND mark = wanted AND seq < %(before)s
        ORDER BY seq DESC LIMIT %(limit)s
    ) marked
    WHERE digest = %(digest)s ORDER BY seq DESC LIMIT %(limit)s
) found ORDER BY seq DESC
"""
_ROWS = """
SELECT id, created, updated, entries, summary, owner IS NOT NULL AND expires > clock_timestamp()
FROM koog_sessions WHERE digest = ANY(%b::bytea[]) AND entries > 0
"""
_RAREST = """
SELECT wanted FROM unnest(%b::bigint[]) AS wanted
ORDER BY (SELECT count(*) FROM (SELECT FROM koog_labels WHERE label = wanted LIMIT %s) some_)
"""
# The other conditions are subqueries, which leaves the planner only the index to walk.
_SEARCH = """
SELECT time, session, (SELECT id FROM koog_sessions WHERE number = l.session) FROM koog_labels l
WHERE label = %(rarest)s AND {position}
    AND (%(prefix)s = ''::bytea OR %(prefix)s = (
        SELECT substr(id, 1, length(%(prefix)s)) FROM koog_sessions WHERE number = l.session
    ))
    AND (%(count)s = 0 OR %(count)s = (
        SELECT count(*) FROM koog_labels
        WHERE session = l.session AND label = ANY(%(others)b::bigint[])
    ))
ORDER BY {order} LIMIT %(limit)s
"""
_SEARCH_BY_TIME = _SEARCH.format(
    position="(time, session) < (%(time)s, %(number)s)", order="time DESC, session DESC"
)
_SEARCH_BY_NUMBER = _SEARCH.format(position="session < %(number)s", order="session DESC")
_OUTDATED = """
SELECT id FROM koog_sessions WHERE summary IS NULL AND entries > 0
UNION SELECT id FROM koog_sessions
    WHERE digest = ANY(ARRAY(SELECT digest FROM koog_inbox WHERE queue = 0 AND due IS NOT NULL))
        AND entries > 0
UNION SELECT id FROM koog_sessions WHERE entries > 0 AND NOT EXISTS (SELECT FROM koog_labels)
"""
# `posting` is random for each call, so a statement that is repeated adds nothing.
_POST = """
WITH posted AS (
    INSERT INTO koog_inbox (digest, id, posting, queue, due, item) VALUES (%s, %s, %s, %s, %s, %s)
    ON CONFLICT DO NOTHING
)
SELECT pg_notify('koog_inbox', '')::text
"""
_INBOX = "SELECT number, queue, due, item FROM koog_inbox WHERE digest = %s ORDER BY number"
_DUE = """
SELECT due, number, id FROM koog_inbox
WHERE queue = %s AND due IS NOT NULL AND (due, number) > (%s, %s) ORDER BY due, number LIMIT %s
"""
_REFILE = """
WITH refiled AS (
    UPDATE koog_inbox i SET digest = sha256(r.id), id = r.id, queue = r.queue, due = r.due
    FROM unnest(%b::bigint[], %b::bytea[], %b::bigint[], %b::float8[]) AS r(number, id, queue, due)
    WHERE i.number = r.number
    RETURNING r.due
)
SELECT pg_notify('koog_inbox', '')::text FROM refiled WHERE due IS NOT NULL LIMIT 1
"""
_DISCARD = "DELETE FROM koog_inbox WHERE number = ANY(%b::bigint[]) RETURNING number"


class PostgresIndex(SessionIndex):
    def __init__(self, database: Database) -> None:
        self._database = database

    async def snapshot(self, session: str) -> str | None:
        rows = await self._database.fetch(_SNAPSHOT, [digest(session)])
        return rows[0][0] if rows else None

    async def find(
        self, session: str, marks: Sequence[int], *, before: int, limit: int
    ) -> list[Entry]:
        values = {"digest": digest(session), "marks": [*marks], "before": before, "limit": limit}
        rows = await self._database.fetch(_FIND, values)
        return await parse_lines([line for (line,) in rows if line is not None])

    async def rows(self, sessions: Sequence[str]) -> list[IndexRow]:
        if not sessions:
            return []
        rows = await self._database.fetch(_ROWS, [[digest(session) for session in sessions]])
        return [IndexRow(decode_text(id), *rest) for id, *rest in rows]

    async def search(
        self,
        labels: Sequence[int],
        *,
        prefix: str,
        by_time: bool,
        after: IndexHit | None,
        limit: int,
    ) -> list[IndexHit]:
        distinct = list(set(labels))
        if len(distinct) > 1:
            distinct = [
                row[0] for row in await self._database.fetch(_RAREST, [distinct, _COUNT_UP_TO])
            ]
        after = after or IndexHit(float("inf"), _LARGEST, "")
        values = {
            "rarest": distinct[0],
            "others": distinct[1:],
            "count": len(distinct) - 1,
            "prefix": encode_text(prefix),
            "time": after.time,
            "number": after.number,
            "limit": min(limit, _LARGEST),
        }
        query: LiteralString = _SEARCH_BY_TIME if by_time else _SEARCH_BY_NUMBER
        rows = await self._database.fetch(query, values)
        return [IndexHit(time, number, decode_text(id)) for time, number, id in rows]

    async def outdated(self) -> list[str]:
        return [decode_text(id) for (id,) in await self._database.fetch(_OUTDATED)]

    async def repair(self, session: str, entries: int, update: IndexUpdate) -> None:
        values = [json.dumps(update_columns(update)), digest(session), entries]
        await self._database.fetch(_REPAIR, values)

    async def post(self, session: str, text: str, *, queue: int, due: float | None) -> None:
        values = [digest(session), encode_text(session), uuid.uuid4(), queue, due, text]
        await self._database.fetch(_POST, values)

    async def inbox(self, session: str) -> list[InboxRow]:
        rows = await self._database.fetch(_INBOX, [digest(session)])
        return [InboxRow(number, session, *rest) for number, *rest in rows]

    async def due(self, queue: int, *, after: IndexHit | None, limit: int) -> list[IndexHit]:
        after = after or IndexHit(float("-inf"), 0, "")
        values = [queue, after.time, after.number, min(limit, _LARGEST)]
        rows = await self._database.fetch(_DUE, values)
        return [IndexHit(due, number, decode_text(id)) for due, number, id in rows]

    async def refile(self, rows: Sequence[InboxRow]) -> None:
        columns = [
            [row.number for row in rows],
            [encode_text(row.session) for row in rows],
            [row.queue for row in rows],
            [row.due for row in rows],
        ]
        await self._database.fetch(_REFILE, columns)

    async def discard(self, numbers: Sequence[int]) -> None:
        await self._database.fetch(_DISCARD, [list(numbers)])

    async def listen(self, ring: Callable[[], None]) -> None:
        await self._database.listen("koog_inbox", ring)


def update_columns(update: IndexUpdate) -> Mapping[str, object]:
    """Return an update as the JSON of `UPDATE_COLUMNS`."""
    return {
        "summary": update.summary,
        "labels": dict(update.labels),
        "snapshot": update.snapshot,
        "marks": list(update.marks),
        "taken": list(update.taken),
    }


async def parse_lines(lines: Sequence[str]) -> list[Entry]:
    if sum(map(len, lines)) < _QUICK_TO_PARSE:
        return [Entry.loads(line) for line in lines]
    return await asyncio.to_thread(lambda: [Entry.loads(line) for line in lines])
