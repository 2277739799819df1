"""The database file that sessions, vectors and facts share: its URL, schema and errors."""

from __future__ import annotations

import asyncio
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, unquote

import attrs

from koog.errors import ConfigError, FormatError, StoreError
from koog_sqlite._lane import Lane

T = TypeVar("T")

_FORM = "Write sqlite:///relative/path.db, or sqlite:////absolute/path.db with four slashes."
_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space, then resume. What was stored is intact.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, then resume.",
    sqlite3.SQLITE_BUSY: "Another program holds its write lock. End it, or raise ?timeout=.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and that this user may write there.",
    sqlite3.SQLITE_READONLY: "Let this user write to the file and to its folder.",
    sqlite3.SQLITE_TOOBIG: "One value may take at most 1 GB.",
}


class Database:
    """One component's tables in the file at `url`.

    `migrations[n]` holds the statements that take the component from version n to n + 1. Work is
    a plain function of a connection. It runs in a thread, inside a transaction that it must not
    end. Nothing is opened until first use.
    """

    def __init__(self, url: str, component: str, migrations: Sequence[Sequence[str]]) -> None:
        file = _parse(url, component, migrations)
        self.path = file.path
        self._file = file
        self._reader = Lane(file.connect, writes=False)
        self._writer = Lane(file.connect, writes=True)

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on one snapshot of the database. Writers do not hold it up."""
        return await self._run(self._reader, work)

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Commit all of `work` or none. It may be rolled back and run again."""
        return await self._run(self._writer, work)

    async def require_existing(self) -> None:
        """Raise `StoreError` unless the file has the component's tables. Nothing is created."""
        with self._explained():
            await asyncio.to_thread(self._file.require_existing)

    async def settle(self) -> None:
        """Wait for the writes that were asked for so far, even if their callers have left."""
        await self._writer.aclose()  # queued behind them, and needs no lock that could be refused

    async def aclose(self) -> None:
        await self._reader.aclose()
        await self._writer.aclose()

    async def _run(self, lane: Lane, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._explained():
            result: T = await lane.submit(work)
        return result

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise FormatError(
                    f"{self.path} is damaged, or is not a SQLite database ({error}). "
                    "Check the path, or restore a backup. Nothing was changed."
                ) from error
            advice = _ADVICE.get(_code(error), "")
            raise StoreError(f"Cannot use {self.path}: {error}. {advice}".rstrip()) from error


def encode_text(text: str) -> bytes:
    """Return a BLOB for text that may hold NUL or lone surrogates. Prefixes stay prefixes."""
    return text.encode("utf-8", "surrogatepass")


def decode_text(blob: bytes) -> str:
    """Undo `encode_text`."""
    try:
        return str(blob, "utf-8", "surrogatepass")
    except (UnicodeDecodeError, TypeError) as error:
        raise FormatError(f"Stored text is damaged ({error}). Restore a backup.") from error


@attrs.frozen
class _File:
    path: str
    synchronous: str
    timeout: float
    component: str
    migrations: Sequence[Sequence[str]]

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=self.timeout, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._version(connection)  # first, so that a refused file is untouched
            self._use_wal(connection)
            connection.execute(f"PRAGMA synchronous = {self.synchronous}")
            connection.execute(f"PRAGMA fullfsync = {self.synchronous == 'full'}")  # for macOS
            connection.execute("PRAGMA foreign_keys = ON")
            if version < len(self.migrations):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def require_existing(self) -> None:
        if not os.path.isfile(self.path):
            raise StoreError(f"There is no SQLite file at {self.path}. Check the path. {_FORM}")
        # `rw` creates no database. `ro` would leave a WAL database's two side files behind.
        uri = f"{Path(self.path).as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=self.timeout, uri=True)) as connection:
            if self._version(connection) == 0:
                raise StoreError(f"{self.path} holds no Koog {self.component}. Check the path.")

    def _use_wal(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:  # SQLite does not wait for this lock itself
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _version(self, connection: sqlite3.Connection) -> int:
        if not connection.execute("PRAGMA table_info(koog_schema)").fetchall():
            return 0
        query = "SELECT coalesce(max(version), 0) FROM koog_schema WHERE component = ?"
        [(version,)] = connection.execute(query, (self.component,))
        if not isinstance(version, int) or version > len(self.migrations):
            raise FormatError(
                f"{self.path} keeps {self.component} in schema {version}, and this release knows "
                f"up to {len(self.migrations)}. Upgrade koog-sqlite. Nothing was changed."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            version = self._version(connection)  # another process may have got here first
            connection.execute(
                "CREATE TABLE IF NOT EXISTS koog_schema"
                " (component TEXT PRIMARY KEY, version INTEGER NOT NULL)"
            )
            for statements in self.migrations[version:]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(
                "REPLACE INTO koog_schema VALUES (?, ?)", (self.component, len(self.migrations))
            )


def _parse(url: str, component: str, migrations: Sequence[Sequence[str]]) -> _File:
    if not isinstance(url, str) or url[:10].lower() != "sqlite:///":
        raise ConfigError(f"This is not a SQLite URL. {_FORM}")
    path, _, query = url[10:].rstrip().partition("?")
    path = unquote(path)
    if path == ":memory:":
        raise ConfigError("koog-sqlite keeps a file. For a store in memory, use 'memory:'.")
    if not path or "\0" in path:
        raise ConfigError(f"The SQLite URL names no file. {_FORM}")
    options = dict(parse_qsl(query.lower(), keep_blank_values=True))
    synchronous = options.pop("synchronous", "full")
    if synchronous not in ("full", "normal"):
        raise ConfigError(f"?synchronous= is 'full' or 'normal', not {synchronous!r}.")
    try:
        timeout = float(options.pop("timeout", 30))
    except ValueError:
        timeout = math.nan
    if not 0 < timeout <= 86_400:
        raise ConfigError("?timeout= is a number of seconds, above 0 and at most 86400.")
    if options:
        raise ConfigError(f"A SQLite URL takes ?synchronous= and ?timeout=, not {min(options)!r}.")
    path = os.path.abspath(os.path.expanduser(path))
    return _File(path, synchronous, timeout, component, migrations)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF  # the primary code of an extended one
