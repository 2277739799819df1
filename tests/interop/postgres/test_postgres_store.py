import asyncio
import contextlib
import os
import time

import psycopg
import pytest

from koog import AIAgent, SessionBusy, default_host
from koog.errors import ClaimLost, FormatError, StoreError
from koog.journal import Entry
from koog_postgres import PostgresStore
from koog_postgres._database import Database
from koog_testing import MockClient, call
from koog_testing.stores import IndexContract, StoreContract
from support import stored_sample
from support.postgres import PostgresServer


@pytest.fixture(scope="module")
def server():
    with PostgresServer(max_connections=30) as server:
        yield server


@pytest.fixture
def url(server):
    yield (url := server.database())
    server.sql(server.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
async def store(url):
    async with PostgresStore(url) as store:
        yield store


def note(seq, text=""):
    return [Entry(seq, "", "", "test:note", 1.0, {"text": text})]


async def chat(url):
    async with AIAgent(MockClient(["Hi."]), model="mock:m", store=url) as agent:
        return await agent.run("hello", session="s")


def refuse(server, url, text):
    """Have the server answer as it does on a full disk, for lines that hold `text`."""
    server.sql(
        url,
        f"""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER refuse BEFORE INSERT ON koog_entries FOR EACH ROW
        WHEN (strpos(new.line, '{text}') > 0) EXECUTE FUNCTION refuse()""",
    )


class TestContract(StoreContract, IndexContract):
    @pytest.fixture
    def open_store(self, url):
        return lambda: default_host().open_store(url)


@pytest.mark.parametrize(
    "sample", sorted(stored_sample.FOLDER.glob("postgres-*.sql")), ids=os.path.basename
)
async def test_a_stored_sample_still_reads_and_resumes(sample, server, url, store):
    server.sql(url, sample.read_text())
    await stored_sample.check(store, int(sample.stem[-1]))


async def test_what_is_written_today_means_the_same_as_the_sample(store):
    assert (stored_sample.FOLDER / "postgres-1.sql").exists()
    await stored_sample.write(store)
    await stored_sample.check(store)


async def test_a_wrong_password_or_database_is_named(server, url):
    with pytest.raises(StoreError, match="password authentication failed") as caught:
        await chat(url.replace(server.password, "hunter2") + "?timeout=3600")
    assert "hunter2" not in str(caught.value)
    with pytest.raises(StoreError, match='"typo" does not exist'):
        await chat(server.url("typo", timeout=3600))


async def test_a_user_needs_no_right_to_create_once_the_tables_exist(server, url):
    server.sql(url, f"CREATE ROLE app LOGIN PASSWORD '{server.password}'")
    limited = url.replace("//koog:", "//app:")
    with pytest.raises(StoreError, match=r"permission denied.*Grant"):
        await chat(limited)
    await chat(url)
    server.sql(
        url,
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app;"
        "GRANT USAGE ON koog_counter TO app",
    )
    assert await chat(limited) == "Hi."


async def test_the_search_path_chooses_the_schema(server, url):
    server.sql(url, "CREATE SCHEMA agents")
    await chat(f"{url}?options=-csearch_path%3Dagents")
    assert server.sql(url, "SELECT count(*) FROM agents.koog_sessions") == [(1,)]


async def test_a_stricter_default_isolation_changes_nothing(server, url):
    name = url.rpartition("/")[2]
    server.sql(url, f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    async with PostgresStore(url) as store:
        agent = AIAgent(MockClient(lambda _: "Hi."), model="mock:m", store=store)
        runs = [agent.run("hello", session=f"s{n}") for n in range(50)]
        assert await asyncio.gather(*runs) == ["Hi."] * 50


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("UPDATE koog_schema SET version = 99", "Upgrade koog-postgres"),
        ("DELETE FROM koog_entries WHERE seq = (SELECT max(seq) FROM koog_entries)", "missing"),
        ("UPDATE koog_entries SET line = left(line, 20) WHERE seq = 2", "damaged"),
        ("""UPDATE koog_entries SET line = replace(line, '{"v":', '{"v":99')""", "Upgrade"),
    ],
)
async def test_damaged_or_newer_data_is_refused_untouched(change, advice, server, url):
    await chat(url)
    server.sql(url, change)
    contents = "SELECT * FROM koog_entries, koog_schema ORDER BY seq"
    before = server.sql(url, contents)
    for _ in range(2):  # the first try leaves no claim behind
        with pytest.raises(FormatError, match=advice):
            await chat(url)
    assert server.sql(url, contents) == before


async def test_components_migrate_forward_once_and_all_or_nothing(url):
    async def things(migrations):
        database = Database(url, "things", migrations)
        try:
            return await database.fetch("SELECT * FROM things")
        finally:
            await database.aclose()

    first = ["CREATE TABLE things (a int)", "INSERT INTO things VALUES (1)"]
    second = ["ALTER TABLE things ADD b int DEFAULT 2"]
    assert await asyncio.gather(*[things([first]) for _ in range(8)]) == [[(1,)]] * 8
    with pytest.raises(StoreError):
        await things([first, [*second, "NOT SQL"]])
    assert await things([first]) == [(1,)]
    assert await things([first, second]) == [(1, 2)]
    with pytest.raises(FormatError, match="things in schema 2"):
        await things([first])


async def test_a_tool_does_not_run_if_its_start_cannot_be_stored(server, url, store):
    ran = []

    def pay() -> None:
        """Pay."""
        ran.append(1)

    await store.list()
    refuse(server, url, "tool.start")
    client = MockClient(lambda request: "Paid." if len(request.messages) > 1 else call("pay"))
    agent = AIAgent(client, model="mock:m", tools=[pay], store=store)
    with pytest.raises(StoreError, match="Free some disk space"):
        await agent.run("Pay.", session="s")
    assert ran == []
    server.sql(url, "DROP TRIGGER refuse ON koog_entries")
    assert (await agent.resume("s"), ran) == ("Paid.", [1])


async def test_500_claims_share_connections_and_commits_but_not_failures(server, url, store):
    claims = await asyncio.gather(*[store.claim(f"s{n}") for n in range(500)])
    refuse(server, url, "bad")
    appends = [c.append(note(1, "bad" if n == 77 else "")) for n, c in enumerate(claims)]
    outcomes = await asyncio.gather(*appends, return_exceptions=True)
    assert [n for n, error in enumerate(outcomes) if error] == [77]
    [(rows, commits)] = server.sql(
        url, "SELECT count(*), count(DISTINCT xmin::text) FROM koog_entries"
    )
    assert rows == 499 and commits < 20
    ours = "application_name = 'koog' AND datname = current_database()"
    assert server.sql(url, f"SELECT count(*) FROM pg_stat_activity WHERE {ours}") == [(5,)]
    await asyncio.gather(*[claim.release() for claim in claims])
    assert server.sql(url, "SELECT count(*), count(owner) FROM koog_sessions") == [(499, 0)]


async def test_a_lease_is_renewed_while_its_owner_lives_and_fenced_once_it_lapses(url, store):
    async with PostgresStore(f"{url}?lease=1") as first:
        old = await first.claim("s")
        await old.append(note(1))
        await asyncio.sleep(2.2)
        with pytest.raises(SessionBusy):
            await store.claim("s")

        async def take_over():
            await asyncio.sleep(1.3)
            claim = await store.claim("s")
            await claim.append(note(2, "new"))
            return claim

        taking = asyncio.get_running_loop().run_in_executor(None, asyncio.run, take_over())
        while len(stored_rows(url)) < 2:  # the owner's loop stands still meanwhile
            time.sleep(0.1)
        new = await taking
        for entries in (note(2, "new"), note(3, "old"), []):
            with pytest.raises(ClaimLost):
                await old.append(entries)
        await old.release()
        await new.append(note(3, "new"))
        await new.release()


def stored_rows(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT * FROM koog_entries").fetchall()


async def test_a_cancelled_claim_does_not_keep_the_session(server, url, store):
    await store.list()
    claiming = asyncio.create_task(store.claim("s"))
    await asyncio.sleep(0)
    claiming.cancel()
    await asyncio.wait([*store._leases._taking])
    assert server.sql(url, "SELECT last_value > 1 FROM koog_counter") == [(True,)]
    await (await store.claim("s")).release()


@pytest.mark.parametrize("crash", [False, True], ids=["clean", "crash"])
async def test_a_run_outlives_a_restart_of_the_server(crash, server, url):
    starting = []

    async def restart() -> str:
        """Take the server away for a while."""
        await asyncio.to_thread(server.stop, crash=crash)
        starting.append(
            asyncio.create_task(asyncio.to_thread(lambda: time.sleep(1.2) or server.start()))
        )
        return "restarted"

    client = MockClient([call("restart"), "Still here."])
    store = f"{url}?lease=1&timeout=120"
    async with AIAgent(client, model="mock:m", tools=[restart], store=store) as agent:
        assert await agent.run("Go.", session="s") == "Still here."
        await asyncio.gather(*starting)
        assert (await agent.session("s")).status == "completed"
    assert len(starting) == 1


async def test_a_statement_that_hangs_times_out(url):
    async with PostgresStore(f"{url}?timeout=2") as store:
        claim = await store.claim("s")
        with psycopg.connect(url) as other:
            other.execute("LOCK koog_entries")
            with pytest.raises(StoreError, match="did not answer within 2 s"):
                await claim.append(note(1))
        await claim.append(note(1))
        await claim.release()


@contextlib.asynccontextmanager
async def lossy_proxy(server, url):
    """Give a URL, and a list: for each item in it, one answer is lost with its connection."""
    losses, tasks = [], []

    async def pipe(source, sink, losses=()):
        with contextlib.suppress(ConnectionError), contextlib.closing(sink):
            while data := await source.read(65536):
                if not losses:
                    sink.write(data)
                elif data.endswith(b"Z\0\0\0\5I"):  # ready for the next query, so committed
                    losses.pop()
                    break

    async def serve(reader, writer):
        answers, questions = await asyncio.open_connection("127.0.0.1", server.port)
        tasks.append(asyncio.gather(pipe(reader, questions), pipe(answers, writer, losses)))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as proxy:
        yield url.replace(f":{server.port}/", f":{proxy.sockets[0].getsockname()[1]}/"), losses
        await asyncio.gather(*tasks)


async def test_every_write_is_safe_when_its_acknowledgement_is_lost(server, url):
    async with lossy_proxy(server, url) as (proxied, losses), PostgresStore(proxied) as store:

        async def losing(action):
            losses.append(1)
            result = await action
            assert losses == []
            return result

        other = await store.claim("other")
        claim = await losing(store.claim("s"))
        await losing(asyncio.gather(claim.append(note(1) + note(2)), other.append(note(1))))
        with pytest.raises(StoreError, match="do not continue"):
            await losing(claim.append(note(2, "another")))
        await claim.append(note(3))
        await losing(claim.release())
        assert await losing(store.read("s")) == note(1) + note(2) + note(3)
        assert await store.read("other") == note(1)
        assert await losing(store.delete("s")) is True
        await other.release()


def set_read_only(server, url, value):
    name = url.rpartition("/")[2]
    server.sql(server.url(), f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")


@pytest.mark.parametrize("tried_to_write", [True, False])
async def test_connections_opened_while_it_was_read_only_fail_no_later_run(
    server, url, store, tried_to_write
):
    await chat(url)
    set_read_only(server, url, "on")
    agent = AIAgent(MockClient(lambda _: "Hi."), model="mock:m", store=store)
    assert all(await asyncio.gather(*[store.read("s") for _ in range(5)]))  # fills the pool
    if tried_to_write:
        with pytest.raises(StoreError, match=r"read-only.*once it takes writes"):
            await agent.run("hello", session="s")
    set_read_only(server, url, "off")
    runs = [agent.run("hello", session=f"s{number}") for number in range(10)]
    assert await asyncio.gather(*runs) == ["Hi."] * 10


async def test_a_database_without_a_store_is_reported_and_left_alone(server, url, store):
    with pytest.raises(StoreError, match="holds no Koog sessions"):
        await store.require_existing()
    assert server.sql(url, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    await chat(url)
    await store.require_existing()
    with pytest.raises(StoreError, match='"mistyped" does not exist') as caught:
        await PostgresStore(server.url("mistyped")).require_existing()
    assert server.password not in str(caught.value)


@pytest.mark.parametrize(("option", "is_prepared"), [("", False), ("&prepare=1", True)])
async def test_statements_are_prepared_only_if_asked(url, option, is_prepared):
    async with PostgresStore(f"{url}?pool_size=1{option}") as store:
        for _ in range(10):
            await store.read("s")
        assert bool(await store._database.fetch("TABLE pg_prepared_statements")) is is_prepared
