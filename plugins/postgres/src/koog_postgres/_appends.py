"""Appends from concurrent runs, stored together.

Each batch is one statement and so one transaction. A process that is frozen between two round
trips therefore holds no lock, and cannot keep another from taking its sessions over.
"""

from __future__ import annotations

import asyncio
import json
from collections import deque

import attrs

from koog.errors import ClaimLost, StoreError
from koog.journal import IndexUpdate
from koog_postgres._database import Connection, Database, Unreachable
from koog_postgres._index import APPLY_UPDATES, UPDATE_COLUMNS, update_columns

_MAX_APPENDS = 500
_MAX_BYTES = 4_000_000

_TEMPLATE = """
WITH batch AS (
    SELECT * FROM json_to_recordset(%(heads)s::json)
        AS b(number bigint, token bigint, after bigint, size int, start int,
             created float8, updated float8, is_indexed bool, {columns})
), accepted AS (
    UPDATE koog_sessions s
    SET entries = b.after + b.size, updated = b.updated, created = coalesce(s.created, b.created),
        born = coalesce(s.born, nextval('koog_counter')), appends = s.appends + 1,
        summary = CASE WHEN b.is_indexed THEN coalesce(b.summary, s.summary) END,
        expires = clock_timestamp() + %(lease)s * interval '1 second'
    FROM batch b
    WHERE s.number = ANY(ARRAY(SELECT number FROM batch)) AND s.number = b.number
        AND s.token = b.token AND s.owner IS NOT NULL AND s.entries = b.after
    RETURNING b.*
), stored AS (
    INSERT INTO koog_entries
    SELECT a.number, a.after + n, line
    FROM (SELECT number, after, start, generate_series(1, size) AS n FROM accepted) a
    JOIN unnest(string_to_array(%(lines)b, chr(10))) WITH ORDINALITY AS l(line, place)
        ON place = a.start + n
){rest}
"""
# Most writes in a run change nothing in the index, and the shorter statement is quicker to plan.
_APPEND = _TEMPLATE.format(columns="summary text", rest=" SELECT number FROM accepted")
_APPEND_AND_INDEX = _TEMPLATE.format(columns=UPDATE_COLUMNS, rest=f", {APPLY_UPDATES}")
_INSPECT = """
SELECT ARRAY(
    SELECT line FROM koog_entries WHERE session = number AND seq > %s ORDER BY seq LIMIT %s
)
FROM koog_sessions WHERE number = %s AND token = %s AND owner IS NOT NULL
"""


@attrs.frozen
class Append:
    """Lines that follow entry `after` of the session with this `number`."""

    session: str
    number: int
    token: int
    after: int
    lines: list[str]
    created: float
    updated: float
    update: IndexUpdate | None
    done: asyncio.Future[None]


def lost(session: str) -> ClaimLost:
    return ClaimLost(f"This run no longer owns session {session!r}.")


def out_of_sequence(session: str) -> StoreError:
    return StoreError(f"The entries do not continue session {session!r}.")


class Appender:
    """One event loop's appends. Those that arrive during a write share the next one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Append] = deque()
        self._task: asyncio.Task[None] | None = None

    def submit(self, append: Append) -> None:
        self._waiting.append(append)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def finish(self) -> None:
        if self._task and not self._task.done():
            await asyncio.wait([self._task])

    async def _drain(self) -> None:
        batch: list[Append] = []
        try:
            while batch := self._next_batch():
                await self._store(batch)
        finally:  # the loop is shutting down, and nobody may be left waiting
            for each in (*batch, *self._waiting):
                _settle(each, StoreError("The event loop stopped during a write."))
            self._waiting.clear()

    def _next_batch(self) -> list[Append]:
        batch: dict[int, Append] = {}
        size = 0
        while self._waiting and len(batch) < _MAX_APPENDS and size < _MAX_BYTES:
            if self._waiting[0].number in batch:  # a statement updates a row only once
                break
            append = self._waiting.popleft()
            batch[append.number] = append
            size += sum(map(len, append.lines))
        return list(batch.values())

    async def _store(self, batch: list[Append]) -> None:
        heads, lines, attempts = [], list[str](), 0
        for each in batch:
            heads.append(
                {
                    "number": each.number,
                    "token": each.token,
                    "after": each.after,
                    "size": len(each.lines),
                    "start": len(lines),
                    "created": each.created,
                    "updated": each.updated,
                    "is_indexed": each.update is not None,
                    **(update_columns(each.update) if each.update else {}),
                }
            )
            lines += each.lines
        lease = self._database.settings.lease
        values = {"heads": json.dumps(heads), "lines": "\n".join(lines), "lease": lease}
        changes_index = any(each.update not in (None, IndexUpdate()) for each in batch)
        query = _APPEND_AND_INDEX if changes_index else _APPEND

        async def store(connection: Connection) -> None:
            nonlocal attempts
            attempts += 1
            accepted = set(await (await connection.execute(query, values)).fetchall())
            for each in batch:
                if (each.number,) in accepted:
                    _settle(each, None)
            for each in batch:
                if not each.done.done():
                    _settle(each, await _why_refused(connection, each, repeated=attempts > 1))

        try:
            await self._database.run(store)
        except Exception as error:
            left = [each for each in batch if not each.done.done()]
            if len(left) > 1 and attempts == 1 and not isinstance(error, Unreachable):
                # Nothing was stored, and one bad append must not fail those that came with it.
                await self._store(left[: len(left) // 2])
                await self._store(left[len(left) // 2 :])
            else:
                for each in left:
                    _settle(each, error)


async def _why_refused(
    connection: Connection, append: Append, *, repeated: bool
) -> StoreError | None:
    """Return `None` if an earlier attempt stored the lines, and only its answer was lost."""
    values = [append.after, len(append.lines), append.number, append.token]
    found = await (await connection.execute(_INSPECT, values)).fetchone()
    if found is None:
        return lost(append.session)
    return None if repeated and found[0] == append.lines else out_of_sequence(append.session)


def _settle(append: Append, error: Exception | None) -> None:
    if append.done.done():
        return
    if error:
        append.done.set_exception(error)
    else:
        append.done.set_result(None)
