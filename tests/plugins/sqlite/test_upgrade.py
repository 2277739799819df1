"""A file that the release wrote gains its index, whatever happens on the way."""

import asyncio
import contextlib
import itertools
import os
import shutil
import signal
import sqlite3

import pytest

from koog import AIAgent
from koog.journal import Sessions
from koog_sqlite import SQLiteStore
from koog_testing import MockClient
from release.stories import SAMPLES
from support.upgrading import check_all_is_there_and_indexed, check_erasing


@pytest.fixture
def path(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((SAMPLES / "sqlite.sql").read_text(encoding="utf-8"))
    return tmp_path / "old.db"


def open_store(path):
    return SQLiteStore(f"sqlite:///{path}?synchronous=normal")


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def start_upgrading(path, killed_at=None):
    """Upgrade in a child process, which may be killed just before one of its writes."""
    if child := os.fork():
        return child
    status = 1
    try:
        writes = itertools.count()
        connect = sqlite3.connect

        def watch(statement):
            is_write = not statement.lstrip().startswith(("SELECT", "PRAGMA", "BEGIN"))
            if is_write and next(writes) == killed_at:
                os.kill(os.getpid(), signal.SIGKILL)

        def watched(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(watch)
            return connection

        sqlite3.connect = watched
        asyncio.run(Sessions(open_store(path)).list(status="paused"))
        status = 0
    finally:
        os._exit(status)


def wait_for(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


async def check(path):
    async with open_store(path) as store:
        await check_all_is_there_and_indexed(store)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_write_loses_nothing(path, tmp_path):
    lines = query(path, "SELECT * FROM koog_entries")
    versions = set()
    # Every write of the schema's change and of the first sessions, and then some of the later ones.
    for write in [*range(34), 80, 160]:
        copy = shutil.copy(path, tmp_path / f"{write}.db")
        assert wait_for(start_upgrading(copy, killed_at=write)) == -signal.SIGKILL
        versions.update(query(copy, "SELECT version FROM koog_schema WHERE component = 'sessions'"))
        asyncio.run(check(copy))
        assert query(copy, "SELECT * FROM koog_entries") == lines
    assert versions == {(1,), (2,)}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_several_processes_may_upgrade_at_once(path):
    children = [start_upgrading(path) for _ in range(4)]
    assert [wait_for(child) for child in children] == [0] * 4
    asyncio.run(check(path))


async def test_a_connection_of_the_release_cannot_write_past_the_index(path):
    with contextlib.closing(sqlite3.connect(path)) as old:
        old.execute("SELECT * FROM koog_sessions").fetchall()
        await check(path)
        for statement in (
            "UPDATE koog_sessions SET token = 1, entries = entries + 1, updated = 2",
            "INSERT INTO koog_sessions (token, entries, updated, created, id) VALUES (1,1,1,1,'n')",
        ):
            with pytest.raises(sqlite3.IntegrityError, match="Upgrade koog-sqlite"):
                old.execute(statement)


@pytest.mark.parametrize(
    "loss",
    [
        *[f"DELETE FROM koog_{table}" for table in ("labels", "marks", "snapshots")],
        "UPDATE koog_snapshots SET snapshot = CAST(x'ff' AS TEXT)",
        "UPDATE koog_sessions SET summary = NULL",
        "UPDATE koog_sessions SET summary = '[]'",
    ],
)
async def test_what_is_lost_of_the_index_is_made_again(tmp_path, loss):
    async with open_store(tmp_path / "a.db") as store:
        agent = AIAgent(MockClient(lambda r: str(len(r.messages))), model="mock:m", store=store)
        for number in range(20):
            await agent.run("hi", session="s", request_id=str(number))
        query(tmp_path / "a.db", loss)
        assert [
            each.title for each in (await agent.sessions.list(status="completed")).sessions
        ] == ["hi"]
        assert await agent.run("hi", session="s", request_id="0") == "1"
        assert await agent.run("hi", session="s") == "41"
        assert len(await agent.sessions.history("s")) == 42
        assert await store.session_index().snapshot("s")


async def test_reindex_mends_what_nothing_notices(path):
    await check(path)
    query(path, "DELETE FROM koog_labels WHERE session % 2")
    seen = []
    async with open_store(path) as store:
        await Sessions(store).reindex(progress=lambda done, total: seen.append(total - done))
    assert seen == list(range(len(seen)))[::-1]
    await check(path)


async def test_erasing_leaves_no_text_in_any_table(tmp_path):
    def dump():
        with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as connection:
            return "".join(connection.iterdump())

    async with open_store(tmp_path / "a.db") as store:
        await check_erasing(store, dump)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_session_is_alive_while_another_process_holds_it(path):
    async def is_alive():
        async with open_store(path) as store:
            return (await Sessions(store).info("Finished")).alive

    ready, told = os.pipe()
    if not (child := os.fork()):
        asyncio.run(open_store(path).claim("Finished"))
        os.write(told, b"!")
        signal.pause()
    try:
        os.read(ready, 1)
        assert asyncio.run(is_alive())
    finally:
        os.kill(child, signal.SIGKILL)
        wait_for(child)
    assert not asyncio.run(is_alive())
