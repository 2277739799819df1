"""Vectors and facts on a real PostgreSQL with pgvector."""

import numpy as np
import psycopg
import pytest

from koog import default_host
from koog.errors import ConfigError, UnsupportedError
from koog_postgres import _vectors
from koog_rag import Document
from support.postgres import PostgresServer

pytest.register_assert_rewrite("support.fact_suite", "support.vector_suite")
from support.fact_suite import FactSuite  # noqa: E402
from support.vector_suite import SharedVectorSuite  # noqa: E402


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer(fsync="off") as server:
        yield server


@pytest.fixture(scope="module")
def through(postgres):
    with postgres.pgbouncer() as through:
        yield through


@pytest.fixture
def url(postgres):
    return postgres.database()


class TestFacts(FactSuite):
    pass


class TestFactsThroughPgBouncer(FactSuite):
    @pytest.fixture
    def url(self, postgres, through):
        return through(postgres.emptied())


class TestVectorsThroughPgBouncer(SharedVectorSuite):
    @pytest.fixture
    def url(self, postgres, through):
        return through(postgres.emptied())


class TestVectors(SharedVectorSuite):
    async def test_a_write_whose_commit_goes_unheard_is_stored_once(self, store, monkeypatch):
        await store.store("first", [1])
        commit = psycopg.AsyncTransaction.__aexit__

        async def commit_and_hang_up(transaction, *details):
            monkeypatch.undo()
            await commit(transaction, *details)
            await transaction.connection.close()
            raise psycopg.OperationalError("the connection is lost")

        monkeypatch.setattr(psycopg.AsyncTransaction, "__aexit__", commit_and_hang_up)
        assert await store.store("second", [1]) == "doc-1"
        assert psycopg.AsyncTransaction.__aexit__ is commit
        assert await store.size() == 2


class TestApproximateIndex:
    VECTORS = np.random.default_rng(0).normal(size=(4000, 8))

    @pytest.fixture
    async def store(self, url, monkeypatch):
        monkeypatch.setattr(_vectors, "_EXACT_UP_TO", 100)
        # A table this small is quickest to sort, so the planner must be told to use the index.
        url += "&" if "?" in url else "?"
        url += "options=-c%20enable_sort%3Doff%20-c%20jit%3Doff"
        async with default_host().open_store(url, "vectors").open_collection("big") as store:
            yield store

    async def fill(self, store):
        about = [{"far": bool(x < -1.5), "hundredth": n % 100} for n, x in self.firsts()]
        await store.store_all([Document("text", each) for each in about], self.VECTORS)
        await store.build_approximate_index()

    def firsts(self):
        return enumerate(self.VECTORS[:, 0])

    async def walks(self, store):
        """How often the index was scanned, by the server's own count."""
        await store._database.fetch("SELECT pg_stat_force_next_flush()::text")
        query = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE '%direction'"
        return [count for (count,) in await store._database.fetch(query)]

    async def test_it_is_used_for_many_rows_and_finds_what_the_exact_search_does(self, store):
        await self.fill(store)
        query = [1, 0, 0, 0, 0, 0, 0, 0]
        filters = [None, {"far": True}, {"hundredth": 3}]
        found = [await store.search(query, 10, 0, -1, where=where) for where in filters]
        assert await self.walks(store) == [2]  # few rows pass the last filter
        await store.drop_approximate_index()
        assert await self.walks(store) == []
        exact = [await store.search(query, 10, 0, -1, where=where) for where in filters]
        assert [len(each) for each in found] == [10, 10, 10]
        assert all(each.document.metadata["far"] for each in found[1])
        assert (found[0], found[2]) == (exact[0], exact[2])

    async def test_a_walk_that_gives_up_still_returns_the_limit(self, store, monkeypatch):
        monkeypatch.setattr(
            _vectors, "_WIDEN", _vectors._WIDEN + ", set_config('hnsw.max_scan_tuples', '1', true)"
        )
        await self.fill(store)
        found = await store.search([1, 0, 0, 0, 0, 0, 0, 0], 10, 0, -1, where={"far": True})
        assert (len(found), await self.walks(store)) == (10, [1])

    async def test_it_follows_writes_and_goes_with_clear(self, store):
        await self.fill(store)
        await store.build_approximate_index()
        await store.store_all([Document("new", id="new"), "null"], [[1e9] * 8, [0] * 8])
        assert (await store.search([1] * 8, 1))[0].document.id == "new"
        await store.delete("new")
        assert (await store.search([1] * 8, 1))[0].document.id != "new"
        await store.clear()
        with pytest.raises(ConfigError, match="empty"):
            await store.build_approximate_index()
        await store.store("wide", [1] * 4001)
        with pytest.raises(UnsupportedError, match="at most 4,000 dimensions"):
            await store.build_approximate_index()
