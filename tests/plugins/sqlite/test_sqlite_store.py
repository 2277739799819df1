import asyncio
import contextlib
import os
import sqlite3
import subprocess
import sys
import time

import pytest

from koog import AIAgent, ConfigError, RunPaused, SessionBusy, default_host
from koog.errors import ClaimLost, FormatError, StoreError
from koog.journal import Entry
from koog_sqlite import SQLiteStore
from koog_sqlite._database import Database
from koog_testing import MockClient, call
from koog_testing.stores import IndexContract, StoreContract
from support import stored_sample
from support.long_run import long_agent


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.db"


@pytest.fixture
def url(path):
    return f"sqlite:///{path}"


@pytest.fixture
async def store(url):
    async with SQLiteStore(url) as store:
        yield store


def note(seq, text=""):
    return [Entry(seq, "", "", "test:note", 1.0, {"text": text})]


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


async def chat(url, text="hello"):
    async with AIAgent(MockClient(["Hi."]), model="mock:m", store=url) as agent:
        return await agent.run(text, session="s")


def python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


class TestContract(StoreContract, IndexContract):
    @pytest.fixture
    def open_store(self, url):
        return lambda: default_host().open_store(url)


@pytest.mark.parametrize(
    "sample", sorted(stored_sample.FOLDER.glob("sqlite-*.sql")), ids=os.path.basename
)
async def test_a_stored_sample_still_reads_and_resumes(sample, path, store):
    sql(path, sample.read_text())
    await stored_sample.check(store, int(sample.stem[-1]))


async def test_what_is_written_today_means_the_same_as_the_sample(store):
    assert (stored_sample.FOLDER / "sqlite-1.sql").exists()
    await stored_sample.write(store)
    await stored_sample.check(store)


async def test_storage_grows_in_step_with_a_run(tmp_path):
    sizes = {}
    for steps in (200, 2000):
        async with long_agent(
            f"sqlite:///{tmp_path}/{steps}.db?synchronous=normal", steps
        ) as agent:
            with pytest.raises(RunPaused) as paused:
                await agent.run("Count.", session="s")
            assert len(paused.value.messages) == 2 * steps + 2
        sizes[steps] = sum(file.stat().st_size for file in tmp_path.glob(f"{steps}.db*"))
    assert sizes[200] <= 500_000
    assert sizes[2000] <= 11 * sizes[200]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("sqlite:///a.db", "a.db"),
        ("SQLite:///./a b.db?Synchronous=NORMAL&timeout=1\n", "a b.db"),
        ("sqlite:///é%3F#.db", "é?#.db"),
        ("sqlite:///~/home.db", "home.db"),
    ],
)
async def test_a_path_is_fixed_when_the_store_is_made(text, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    store = default_host().open_store(text)
    assert list(tmp_path.iterdir()) == []
    monkeypatch.chdir(tmp_path.parent)
    async with store:
        await chat(store)
    assert sorted(file.name for file in tmp_path.iterdir()) == [name, f"{name}-claims"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("sqlite://agent.db", "four slashes"),
        ("sqlite:agent.db", "four slashes"),
        ("sqlite:///", "names no file"),
        ("sqlite:///:memory:", "'memory:'"),
        ("sqlite:///a.db?synchronous=off", "'full' or 'normal'"),
        ("sqlite:///a.db?timeout=soon", "seconds"),
        ("sqlite:///a.db?lease=1", "not 'lease'"),
    ],
)
def test_a_bad_url_says_what_to_write(text, advice):
    with pytest.raises(ConfigError, match=advice):
        SQLiteStore(text)


async def test_commits_wait_for_the_disk_unless_told_otherwise(url):
    def settings(db):
        return [
            db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous")
        ]

    for query, level in (("", 2), ("?synchronous=normal", 1)):
        async with SQLiteStore(url + query) as store:
            assert await store._database.write(settings) == ["wal", level]


async def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(StoreError, match=r"typo.*folder exists"):
        await chat(f"sqlite:///{tmp_path}/typo/agent.db")


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda data: b"id,total\n" * 500, "not a SQLite database"),
        (lambda data: data[:5000], "damaged"),
        (lambda data: data[:8192].ljust(len(data), b"\xff"), "damaged"),
        ("UPDATE koog_schema SET version = 99", "Upgrade koog-sqlite"),
        ("DELETE FROM koog_entries WHERE seq = (SELECT max(seq) FROM koog_entries)", "missing"),
        ("UPDATE koog_entries SET line = substr(line, 1, 20) WHERE seq = 2", "damaged"),
        ("UPDATE koog_entries SET line = CAST(x'ff' AS TEXT) WHERE seq = 2", "damaged"),
        ("UPDATE koog_sessions SET entries = 'many', appends = 9", "damaged"),
        ("""UPDATE koog_entries SET line = replace(line, '{"v":', '{"v":99')""", "Upgrade"),
        ("UPDATE koog_entries SET line = replace(line, 'run.end', 'run.later')", "unknown type"),
    ],
)
async def test_a_damaged_or_newer_file_is_refused_untouched(change, advice, path, url):
    await chat(url)
    if isinstance(change, str):
        sql(path, change)
    else:
        path.write_bytes(change(path.read_bytes()))
    before = path.read_bytes()
    for _ in range(2):  # the first try leaves no claim behind
        with pytest.raises(FormatError, match=advice):
            await chat(url)
    assert path.read_bytes() == before


async def test_components_migrate_forward_apart_and_all_or_nothing(path, url):
    async def columns(migrations):
        database = Database(url, "things", migrations)
        try:
            return await database.read(lambda db: db.execute("SELECT * FROM things").fetchall())
        finally:
            await database.aclose()

    await chat(url)
    first = ["CREATE TABLE things (a)", "INSERT INTO things VALUES (1)"]
    second = ["ALTER TABLE things ADD b DEFAULT 2"]
    assert await columns([first]) == [(1,)]
    with pytest.raises(StoreError):
        await columns([first, [*second, "NOT SQL"]])
    assert await columns([first]) == [(1,)]
    assert await columns([first, second]) == [(1, 2)]
    with pytest.raises(FormatError, match="things in schema 2"):
        await columns([first])
    assert await chat(url) == "Hi."


async def test_a_full_database_stops_the_run_before_its_tool_and_loses_nothing(store):
    saved = []

    def save(text: str) -> str:
        """Save a text."""
        saved.append(len(text))
        return "saved"

    async def allow(pages):
        await store._database.write(
            lambda db: db.execute(f"PRAGMA max_page_count = {pages}").fetchall()
        )

    client = MockClient([*[call("save", text="x" * 200_000)] * 2, "Saved."])
    agent = AIAgent(client, model="mock:m", tools=[save], store=store)
    await allow(20)
    with pytest.raises(StoreError, match="Free some disk space"):
        await agent.run("Save it.", session="s")
    assert saved == []
    await allow(10**6)
    assert await agent.resume("s") == "Saved."
    assert saved == [200_000]


async def test_a_tool_does_not_run_if_its_start_cannot_be_stored(path, url):
    ran = []

    def pay() -> None:
        """Pay."""
        ran.append(1)

    await chat(url)
    sql(
        path,
        """CREATE TRIGGER refuse BEFORE INSERT ON koog_entries WHEN new.line LIKE '%"tool.start"%'
        BEGIN SELECT raise(ABORT, 'no room'); END""",
    )
    async with AIAgent(MockClient([call("pay")]), model="mock:m", tools=[pay], store=url) as agent:
        with pytest.raises(StoreError, match="no room"):
            await agent.run("Pay.", session="s")
    assert ran == []


def test_a_disk_that_refuses_to_grow_keeps_every_acknowledged_write(url):
    code = """
import asyncio, itertools, resource, sys
from koog.errors import StoreError
from koog.journal import Entry
from koog_sqlite import SQLiteStore
async def main():
    claim = await SQLiteStore(sys.argv[1]).claim("s")
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    for seq in itertools.count(1):
        try:
            await claim.append([Entry(seq, "", "", "test:note", 1.0, {"text": "x" * 9000})])
        except StoreError as error:
            return print(seq - 1, error)
asyncio.run(main())
"""
    stored, *message = python(code, url)
    assert "space," in message
    assert len(asyncio.run(SQLiteStore(url).read("s"))) == int(stored) > 0


async def test_a_locked_file_holds_up_neither_the_loop_nor_readers(path, url):
    async with SQLiteStore(f"{url}?timeout=0.5") as store:
        claim = await store.claim("s")
        await claim.append(note(1))
        with contextlib.closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(StoreError, match="holds its write lock"):
                await claim.append(note(2))
            await claim.release()
            async with SQLiteStore(url) as patient:
                claim = await patient.claim("s")
                appending = asyncio.create_task(claim.append(note(2)))
                assert await patient.read("s") == note(1)
                assert not appending.done()
                other.rollback()
                await appending
                await claim.release()


async def test_500_claims_share_descriptors_and_commits(store):
    before = len(os.listdir("/dev/fd"))
    claims = await asyncio.gather(*[store.claim(f"s{n}") for n in range(500)])
    statements = []
    await store._database.write(lambda db: db.set_trace_callback(statements.append))
    await store._database.write(lambda db: None)
    busy = asyncio.ensure_future(store._database.write(lambda db: time.sleep(0.3)))
    await asyncio.gather(busy, *[claim.append(note(1)) for claim in claims])
    assert len(os.listdir("/dev/fd")) - before < 10
    assert statements.count("COMMIT") < 50
    for claim in claims:
        await claim.release()
    await store.aclose()
    assert len(os.listdir("/dev/fd")) <= before


async def test_a_cancelled_claim_does_not_keep_the_session(store):
    for turns in range(1, 8):
        claiming = asyncio.create_task(store.claim("s"))
        for _ in range(turns):
            await asyncio.sleep(0)
        claiming.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await (await claiming).release()
        for _ in range(2):
            await store.read("s")
        await (await store.claim("s")).release()


async def test_a_link_to_the_file_shares_its_claims(path, store, tmp_path):
    claim = await store.claim("s")
    (tmp_path / "link.db").symlink_to(path)
    async with SQLiteStore(f"sqlite:///{tmp_path}/link.db") as other:
        with pytest.raises(SessionBusy):
            await other.claim("s")
    await claim.release()


async def test_the_token_fences_an_owner_whose_lock_file_was_deleted(path, store):
    old = await store.claim("s")
    await old.append(note(1))
    os.remove(f"{path}-claims")
    new = await store.claim("s")
    await new.append(note(2, "new"))
    with pytest.raises(ClaimLost):
        await old.append(note(3, "old"))
    await old.release()
    await new.release()


def test_a_forked_child_uses_the_store_and_exit_leaves_one_whole_file(path, url):
    code = """
import asyncio, os, sys, warnings
from koog import SessionBusy
from koog.journal import Entry
from koog_sqlite import SQLiteStore
warnings.simplefilter("ignore", DeprecationWarning)
store = SQLiteStore(sys.argv[1])
note = [Entry(1, "", "", "test:note", 1.0, {})]
held = asyncio.run(store.claim("parent"))
async def child():
    await (await store.claim("child")).append(note)
    try:
        await store.claim("parent")
    except SessionBusy:
        print("busy", flush=True)
if os.fork() == 0:
    asyncio.run(child())
    os._exit(0)
os.wait()
asyncio.run(held.append(note))
asyncio.run(store.claim("child"))
print(*[each.id for each in asyncio.run(store.list()).sessions])
"""
    assert python(code, url) == ["busy", "parent", "child"]
    assert not os.path.exists(f"{path}-wal")


@pytest.mark.parametrize("name", ["agnet.db", "no/folder.db", "."])
async def test_a_missing_file_is_reported_and_not_made(name, tmp_path):
    with pytest.raises(StoreError, match="There is no SQLite file at"):
        await SQLiteStore(f"sqlite:///{tmp_path}/{name}").require_existing()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("script", ["", "CREATE TABLE orders (id)"])
async def test_another_programs_database_is_reported_and_left_alone(script, path, store):
    sql(path, script)
    before = path.read_bytes()
    with pytest.raises(StoreError, match="holds no Koog sessions"):
        await store.require_existing()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


async def test_a_file_that_is_no_database_does_not_pass_for_a_store(path, store):
    path.write_text("model = 'mock:m'\n" * 100)
    with pytest.raises(FormatError):
        await store.require_existing()


@pytest.mark.parametrize("name", ["agent.db", "a %3F%25 #é.db"])
async def test_a_store_exists_once_it_was_used(name, tmp_path):
    async with SQLiteStore(f"sqlite:///{tmp_path}/{name}") as store:
        await store.list()
        await store.require_existing()
    await store.require_existing()
