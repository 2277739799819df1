"""What the release stored in PostgreSQL opens whole, and resumes without repeating work."""

import pytest

from koog_postgres import PostgresStore
from release.stories import SAMPLES, STORIES, check, knowledge
from support.postgres import PostgresServer


@pytest.fixture(scope="module")
def url():
    """One database for all the tests, since no two of them use the same session."""
    with PostgresServer() as server:
        url = server.database()
        server.sql(url, (SAMPLES / "postgres.sql").read_text(encoding="utf-8"))
        # The killed writers' leases have run out, whatever this machine's clock says.
        server.sql(url, "UPDATE koog_sessions SET expires = now() WHERE expires > now()")
        yield url


@pytest.mark.parametrize("name", STORIES)
async def test_a_story(name, url):
    async with PostgresStore(url) as store:
        await check(name, store)


async def test_vectors(url):
    await knowledge.check_vectors(url)


async def test_facts(url):
    await knowledge.check_facts(url)
