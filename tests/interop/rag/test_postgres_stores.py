"""Vectors and facts on a real PostgreSQL with pgvector."""

import psycopg
import pytest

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
