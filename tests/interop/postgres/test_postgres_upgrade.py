"""A database that the release wrote gains its index, whatever happens on the way."""

import asyncio
import subprocess

import psycopg
import pytest

from koog.errors import StoreError
from koog.journal import Sessions
from koog_postgres import PostgresStore, _schema
from release.stories import SAMPLES
from support.postgres import PostgresServer
from support.upgrading import check_all_is_there_and_indexed, check_erasing


@pytest.fixture(scope="module")
def server():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def url(server):
    url = server.database()
    server.sql(url, (SAMPLES / "postgres.sql").read_text(encoding="utf-8"))
    return url


async def check(url):
    async with PostgresStore(url) as store:
        await check_all_is_there_and_indexed(store)


async def test_a_connection_that_dies_at_any_write_loses_nothing(server, url, monkeypatch):
    lines = server.sql(url, "SELECT * FROM koog_entries")
    first, second = _schema.MIGRATIONS
    for done in range(len(second) + 1):
        dying = [*second[:done], "SELECT pg_terminate_backend(pg_backend_pid())"]
        with monkeypatch.context() as patch:
            patch.setattr("koog_postgres._store.MIGRATIONS", [first, dying])
            async with PostgresStore(url) as store:
                with pytest.raises(StoreError):
                    await store.list()
        assert server.sql(url, "SELECT to_regclass('koog_labels')") == [(None,)]
    await asyncio.gather(*[check(url) for _ in range(4)])
    assert server.sql(url, "SELECT * FROM koog_entries") == lines


async def test_a_connection_of_the_release_cannot_write_past_the_index(url):
    with psycopg.connect(url, autocommit=True) as old:
        await check(url)
        with pytest.raises(psycopg.errors.RaiseException, match="Upgrade koog-postgres"):
            old.execute("UPDATE koog_sessions SET entries = entries + 1")


async def test_a_user_of_the_old_tables_may_use_the_new_ones(server, url):
    server.sql(
        url,
        f"CREATE ROLE app LOGIN PASSWORD '{server.password}';"
        "GRANT SELECT, INSERT, UPDATE, DELETE ON koog_schema, koog_sessions, koog_entries TO app;"
        "GRANT USAGE ON koog_counter TO app",
    )
    async with PostgresStore(url) as owner:
        await owner.list()
    await check(url.replace("//koog:", "//app:"))


async def test_lost_labels_are_made_again(server, url):
    await check(url)
    server.sql(url, "TRUNCATE koog_labels")
    async with PostgresStore(url) as store:
        assert (await Sessions(store).list(status="paused")).sessions


async def test_erasing_leaves_no_text_in_any_table(server):
    url = server.database()
    async with PostgresStore(url) as store:
        await check_erasing(store, lambda: subprocess.check_output(["pg_dump", url], text=True))
