"""The database that sessions, vectors and facts share: connections, schema and errors."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, LiteralString, TypeAlias, TypeVar

import psycopg
from psycopg import errors

from koog import PerLoop
from koog.errors import FormatError, StoreError
from koog_postgres._url import parse

T = TypeVar("T")
Connection: TypeAlias = psycopg.AsyncConnection[tuple[Any, ...]]

_SCHEMA_LOCK = 0x6B6F6F67  # "koog"
_SECONDS_BEFORE_LISTENING_AGAIN = 2
_CONFLICTS = (errors.DeadlockDetected, errors.SerializationFailure)


class Unreachable(StoreError):
    """The server did not answer, so a write may or may not have been made."""


class _Pool:
    """Not psycopg_pool, which reports a wrong password only as a timeout, 30 seconds later."""

    def __init__(self, size: int) -> None:
        self.places = asyncio.Semaphore(size)
        self.idle: list[Connection] = []
        self.closed = False

    async def close(self) -> None:
        self.closed = True
        await self.drain()

    async def drain(self) -> None:
        while self.idle:
            await self.idle.pop().close()


class Database:
    """One component's tables in the database at `url`.

    `migrations[n]` holds the statements that take the component from version n to n + 1. Nothing
    is opened until first use.
    """

    def __init__(
        self,
        url: str,
        component: str,
        migrations: Sequence[Sequence[LiteralString]],
        *,
        lease: float | None = None,
    ) -> None:
        self.settings = settings = parse(url, lease=lease)
        self._component, self._migrations = component, migrations
        self._pools = PerLoop(lambda: _Pool(settings.pool_size), _Pool.close)
        self._has_connected = False

    async def run(
        self, work: Callable[[Connection], Awaitable[T]], *, timeout: float | None = None
    ) -> T:
        """Run `work` with a pooled connection in autocommit mode.

        If the connection is lost, `work` is run again on a new one until the timeout, so it must
        be safe to repeat. A server that has never answered is reported at once.
        """
        seconds = timeout or self.settings.timeout
        deadline, pause = time.monotonic() + seconds, 0.01
        while True:
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    return await self._attempt(work)
            except TimeoutError as error:
                raise self._too_slow(seconds) from error
            except (Unreachable, *_CONFLICTS) as error:
                if not self._has_connected or time.monotonic() + 2 * pause > deadline:
                    if isinstance(error, Unreachable):
                        raise
                    raise self._explain(error) from error
            except psycopg.Error as error:
                raise self._explain(error) from error
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.5)

    async def fetch(
        self, query: LiteralString, values: Any = None, *, timeout: float | None = None
    ) -> list[tuple[Any, ...]]:
        """`run` one statement that returns rows."""

        async def fetch(connection: Connection) -> list[tuple[Any, ...]]:
            return await (await connection.execute(query, values, binary=True)).fetchall()

        return await self.run(fetch, timeout=timeout)

    async def listen(self, channel: LiteralString, ring: Callable[[], None]) -> None:
        """Call `ring` for each notification, on a connection of its own, until cancelled.

        Behind a pooler in transaction mode none arrives, and nothing says so.
        """
        while True:
            with suppress(psycopg.Error):  # the callers' polling reports an outage
                async with await self._open() as connection:
                    await connection.execute(f"LISTEN {channel}")
                    ring()  # for what was sent while there was no connection
                    async for _ in connection.notifies():
                        ring()
            await asyncio.sleep(_SECONDS_BEFORE_LISTENING_AGAIN)

    async def require_existing(self) -> None:
        """Raise `StoreError` unless the component's tables are there. Nothing is created."""
        try:
            async with asyncio.timeout(self.settings.timeout), await self._open() as connection:
                version = await self._version(connection)
        except TimeoutError as error:
            raise self._too_slow(self.settings.timeout) from error
        except psycopg.OperationalError as error:
            raise self._unreachable(error) from None
        except psycopg.Error as error:
            raise self._explain(error) from error
        if version == 0:
            raise StoreError(
                f"PostgreSQL at {self.settings.place} holds no Koog {self._component}. "
                "Check the database's name and the search path."
            )

    async def aclose(self) -> None:
        await self._pools.aclose()

    async def _attempt(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        pool = await self._pools.get()
        async with pool.places:
            connection = pool.idle.pop() if pool.idle else None
            was_pooled = connection is not None
            try:
                if connection is None:
                    connection = await self._connect()
                return await work(connection)
            except asyncio.CancelledError:
                if connection:  # the request to cancel could hit the next statement on it
                    await connection.close()
                raise
            except errors.ReadOnlySqlTransaction as error:
                # A connection stays read-only after the database has ceased to be, or after a
                # failover. Only a new one can tell how things are now.
                if connection:
                    await connection.close()
                await pool.drain()
                if was_pooled:
                    raise Unreachable(str(self._explain(error))) from error
                raise
            except psycopg.OperationalError as error:
                if connection and not connection.closed:
                    raise
                await pool.drain()  # after a restart, the others are dead too
                raise self._unreachable(error) from None
            finally:
                if connection:
                    status = connection.pgconn.transaction_status
                    if status == psycopg.pq.TransactionStatus.IDLE and not pool.closed:
                        pool.idle.append(connection)
                    else:
                        await connection.close()

    async def _open(self) -> Connection:
        # Preparing is a choice: behind a pooler, the next statement may reach another backend.
        uses_before_preparing = 5 if self.settings.prepare else None
        return await psycopg.AsyncConnection.connect(
            autocommit=True, prepare_threshold=uses_before_preparing, **self.settings.parameters
        )

    async def _connect(self) -> Connection:
        connection = await self._open()
        # A pooler may pass us another client's notifications, which psycopg would pile up.
        connection.add_notify_handler(lambda _: None)
        try:
            if await self._version(connection) < len(self._migrations):
                await self._migrate(connection)
        except BaseException as error:
            lost = connection.closed
            await connection.close()
            if isinstance(error, psycopg.Error) and not lost:
                raise self._explain(error) from error
            raise
        self._has_connected = True
        return connection

    async def _version(self, connection: Connection) -> int:
        found = await connection.execute("SELECT to_regclass('koog_schema') IS NOT NULL")
        if await found.fetchone() != (True,):
            return 0
        query = "SELECT coalesce(max(version), 0) FROM koog_schema WHERE component = %s"
        [(version,)] = await (await connection.execute(query, [self._component])).fetchall()
        if version > len(self._migrations):
            raise FormatError(
                f"PostgreSQL at {self.settings.place} keeps {self._component} in schema {version}, "
                f"and this release knows up to {len(self._migrations)}. Upgrade koog-postgres. "
                "Nothing was changed."
            )
        return int(version)

    async def _migrate(self, connection: Connection) -> None:
        async with connection.transaction():
            await connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            # A process that is frozen here must not keep every other one from starting.
            await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
            await connection.execute("SELECT pg_advisory_xact_lock(%s)", [_SCHEMA_LOCK])
            await connection.execute(
                "CREATE TABLE IF NOT EXISTS koog_schema"
                " (component text PRIMARY KEY, version integer NOT NULL)"
            )
            version = await self._version(connection)  # another process may have got here first
            for statements in self._migrations[version:]:
                for statement in statements:
                    await connection.execute(statement)
            await connection.execute(
                "INSERT INTO koog_schema VALUES (%s, %s)"
                " ON CONFLICT (component) DO UPDATE SET version = excluded.version",
                [self._component, len(self._migrations)],
            )

    def _too_slow(self, seconds: float) -> Unreachable:
        return Unreachable(
            f"PostgreSQL at {self.settings.place} did not answer within {seconds:g} s. "
            "Check its load and its locks, or raise ?timeout=."
        )

    def _unreachable(self, error: psycopg.Error) -> Unreachable:
        """Raise this `from None`: psycopg's error holds the connection's parameters."""
        return Unreachable(
            f"Cannot reach PostgreSQL at {self.settings.place}: {_reason(error)}. "
            "Check the URL, and that the server is running."
        )

    def _explain(self, error: psycopg.Error) -> StoreError:
        text = f"PostgreSQL at {self.settings.place} says: {_reason(error)}."
        if isinstance(error, errors.DataCorrupted | errors.IndexCorrupted | errors.UndefinedTable):
            return FormatError(f"{text} The database is damaged. Restore a backup.")
        if isinstance(error, errors.DiskFull):
            return StoreError(f"{text} Free some disk space, then resume.")
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return StoreError(f"{text} Connect to the primary, or resume once it takes writes.")
        if isinstance(error, errors.InsufficientPrivilege):
            return StoreError(f"{text} Grant this user the right, or connect as one who has it.")
        return StoreError(text)


def encode_text(text: str) -> bytes:
    """Return a bytea for text that may hold NUL or lone surrogates. Prefixes stay prefixes."""
    return text.encode("utf-8", "surrogatepass")


def decode_text(blob: bytes) -> str:
    """Undo `encode_text`."""
    try:
        return str(blob, "utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise FormatError(f"Stored text is damaged ({error}). Restore a backup.") from error


def _reason(error: psycopg.Error) -> str:
    # Not the detail, which may quote a row.
    return (error.diag.message_primary or str(error).partition("\n")[0]).rstrip(".")
