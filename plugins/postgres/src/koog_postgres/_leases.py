"""Claims as leases: rows with an expiry, on the server's clock, that a live owner keeps moving."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Sequence

from koog import PerLoop, get_logger
from koog.errors import SessionBusy, StoreError
from koog.journal import Claim, Entry, IndexUpdate
from koog_postgres._appends import Append, Appender, lost, out_of_sequence
from koog_postgres._database import Database, encode_text
from koog_postgres._schema import digest

# `owner` is random for each call, so a repeated statement recognises the claim that it made.
_CLAIM = """
INSERT INTO koog_sessions AS s (digest, id, token, owner, expires)
VALUES (%s, %s, nextval('koog_counter'), %s, clock_timestamp() + %s * interval '1 second')
ON CONFLICT (digest) DO UPDATE
SET token = nextval('koog_counter'), owner = excluded.owner, expires = excluded.expires
WHERE s.owner IS NULL OR s.owner = excluded.owner OR s.expires < clock_timestamp()
RETURNING number, token, entries
"""
# A locked row is being appended to, which renews it too. Skipping it rules out a deadlock.
_RENEW = """
UPDATE koog_sessions SET expires = clock_timestamp() + %(lease)s * interval '1 second'
WHERE number = ANY(ARRAY(
    SELECT number FROM koog_sessions
    WHERE number = ANY(%(numbers)b::bigint[]) AND token = ANY(%(tokens)b::bigint[])
        AND owner IS NOT NULL
    FOR NO KEY UPDATE SKIP LOCKED
))
RETURNING number
"""
_RELEASE = """
WITH unused AS (
    DELETE FROM koog_sessions WHERE number = %(number)s AND token = %(token)s AND entries = 0
)
UPDATE koog_sessions SET owner = NULL, expires = NULL
WHERE number = %(number)s AND token = %(token)s AND entries > 0
RETURNING number
"""
_REMOVE = """
WITH removed AS (DELETE FROM koog_sessions WHERE number = %s AND token = %s RETURNING digest)
DELETE FROM koog_inbox WHERE digest = (SELECT digest FROM removed) RETURNING number
"""
_OWNS = "SELECT 1 FROM koog_sessions WHERE number = %s AND token = %s AND owner IS NOT NULL"


class Leases:
    """Takes leases, and renews all of an event loop's in one statement."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.appenders = PerLoop(lambda: Appender(database), Appender.finish)
        self._keepers = PerLoop(lambda: _Keeper(database), _Keeper.stop)
        self._taking: set[asyncio.Task[None]] = set()

    async def take(self, session: str) -> Lease:
        wanted: asyncio.Future[Lease] = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._take(session, wanted))
        self._taking.add(task)
        task.add_done_callback(self._taking.discard)
        task.add_done_callback(lambda _: wanted.cancel())
        return await wanted

    async def _take(self, session: str, wanted: asyncio.Future[Lease]) -> None:
        """Runs on when the caller is cancelled, to give back a lease that nobody wants."""
        values = [digest(session), encode_text(session), uuid.uuid4(), self.database.settings.lease]
        try:
            if not (rows := await self.database.fetch(_CLAIM, values)):
                raise SessionBusy(
                    f"Session {session!r} is in use by another run. Try again later; "
                    "the claim of a run that died lapses with its lease."
                )
            lease = Lease(self, await self._keepers.get(), session, *rows[0])
        except Exception as error:
            if not wanted.cancelled():
                wanted.set_exception(error)
            return
        if wanted.cancelled():
            with contextlib.suppress(StoreError):  # then it lapses
                await lease.release()
        else:
            wanted.set_result(lease)


class _Keeper:
    """Renews from the event loop, so a process whose loop is stuck loses its sessions."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.held: dict[int, int] = {}
        """The session's number for each token."""
        self._task: asyncio.Task[None] | None = None
        self._is_writing = False

    def keep(self, token: int, number: int) -> None:
        self.held[token] = number
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._renew())

    def rest(self) -> None:
        """End the task if there is nothing to renew. One that is writing ends by itself."""
        if self.held or self._is_writing:
            return
        if self._task and not self._task.get_loop().is_closed():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)
            self._task = None

    async def stop(self) -> None:
        self.held.clear()
        self.rest()

    async def _renew(self) -> None:
        lease = self._database.settings.lease
        while self.held:
            await asyncio.sleep(lease / 4)
            held, self._is_writing = self.held.copy(), True
            values = {"lease": lease, "numbers": [*held.values()], "tokens": [*held]}
            try:
                await self._database.fetch(_RENEW, values)
            except StoreError as error:
                get_logger("postgres").warning("could not renew leases", error=str(error))
            finally:
                self._is_writing = False


class Lease(Claim):
    def __init__(
        self, leases: Leases, keeper: _Keeper, session: str, number: int, token: int, entries: int
    ) -> None:
        self._leases, self._keeper, self._session = leases, keeper, session
        self._number, self.token = number, token
        self.existed = entries > 0
        self._released = False
        self._update: IndexUpdate | None = None
        keeper.keep(token, number)

    def stage_index_update(self, update: IndexUpdate) -> None:
        self._update = update

    async def append(self, entries: Sequence[Entry]) -> None:
        session, number, token = self._session, self._number, self.token
        update = self._update
        self._update = None
        if self._released:
            raise lost(session)
        if not entries:
            if not await self._leases.database.fetch(_OWNS, [number, token]):
                raise lost(session)
            return
        first, last = entries[0], entries[-1]
        if any(entry.seq != seq for seq, entry in enumerate(entries, first.seq)):
            raise out_of_sequence(session)
        lines, done = [e.dumps() for e in entries], asyncio.get_running_loop().create_future()
        (await self._leases.appenders.get()).submit(
            Append(
                session, number, token, first.seq - 1, lines, first.time, last.time, update, done
            )
        )
        await done

    async def release(self) -> None:
        if not self._released:
            database = self._leases.database
            patience = min(database.settings.timeout, max(database.settings.lease, 5))
            self._end()
            values = {"number": self._number, "token": self.token}
            await database.fetch(_RELEASE, values, timeout=patience)

    async def remove(self) -> None:
        """Delete the session, and with it the lease."""
        self._end()
        await self._leases.database.fetch(_REMOVE, [self._number, self.token])

    def _end(self) -> None:
        self._released = True
        self._keeper.held.pop(self.token, None)
        self._keeper.rest()
