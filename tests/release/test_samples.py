"""What the release stored opens whole, and resumes without doing finished work again.

tests/interop/postgres puts samples/postgres.sql through the same checks.
"""

import contextlib
import json
import shutil
import sqlite3

import pytest

from koog.journal import MemoryStore, Sessions
from koog_sqlite import SQLiteStore
from release.stories import SAMPLES, STORIES, check, knowledge
from release.third_party import DictStore

EXPORTS = (SAMPLES / "exports.jsonl").read_text().split("\n\n")
each_story = pytest.mark.parametrize("name", STORIES)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("release") / "sample.db"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript((SAMPLES / "sqlite.sql").read_text(encoding="utf-8"))
    return path


@pytest.fixture
def url(database, tmp_path):
    return f"sqlite:///{shutil.copy(database, tmp_path)}?synchronous=normal"


def id_of(export):
    return json.loads(export.partition("\n")[0])["session"]


@each_story
async def test_in_sqlite(name, url):
    async with SQLiteStore(url) as store:
        await check(name, store)


@each_story
async def test_from_an_export(name):
    store = MemoryStore()
    for export in EXPORTS:
        # Other stories' sessions would only cost time.
        if name.startswith("Served") or id_of(export).partition("~")[0] == name:
            await Sessions(store).import_(export)
    await check(name, store)


@each_story
async def test_in_a_third_party_store(name):
    await check(name, DictStore({id_of(export): export.splitlines()[1:] for export in EXPORTS}))


async def test_every_session_is_listed_newest_first(url):
    written = [id for id in map(id_of, EXPORTS) if not id.startswith("koog:")]
    async with SQLiteStore(url) as store:
        listed = [each.id for each in (await Sessions(store).list()).sessions]
    assert [id for id in listed if not id.startswith("koog:")] == written[::-1]


async def test_vectors(url):
    await knowledge.check_vectors(url)


async def test_facts(url):
    await knowledge.check_facts(url)
