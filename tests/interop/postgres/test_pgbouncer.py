"""The stores behind a real PgBouncer in transaction mode."""

import asyncio

import pytest

from koog import AIAgent, SessionBusy
from koog.errors import ClaimLost
from koog.journal import Entry
from koog_postgres import PostgresStore
from koog_testing import MockClient, call
from koog_testing.stores import IndexContract, StoreContract
from support.postgres import PostgresServer


@pytest.fixture(scope="module")
def server():
    with PostgresServer() as server:
        yield server


@pytest.fixture(scope="module")
def through(server):
    with server.pgbouncer() as through:
        yield through


@pytest.fixture
def url(server, through):
    return through(server.emptied())


def note(seq):
    return [Entry(seq, "", "", "test:note", 1.0, {})]


class TestContract(StoreContract, IndexContract):
    @pytest.fixture
    def open_store(self, url):
        return lambda: PostgresStore(url)


async def test_two_hundred_runs_share_three_backends(url):
    paid = []

    async def pay(order: str) -> str:
        paid.append(order)
        return "Paid."

    def reply(request):
        last = request.messages[-1]
        return "Done." if last.tool_results else call("pay", order=last.text)

    orders = [str(number) for number in range(200)]
    async with AIAgent(MockClient(reply), model="mock:m", tools=[pay], store=url) as agent:
        answers = await asyncio.gather(*[agent.run(order, session=order) for order in orders])
    assert answers == ["Done."] * 200
    assert sorted(paid) == sorted(orders)


async def test_a_claim_outlives_its_backend_and_is_fenced_once_it_has_lapsed(server, url):
    async with PostgresStore(url, lease=600) as owner, PostgresStore(url) as rival:
        claim = await owner.claim("s")
        await claim.append(note(1))
        await asyncio.to_thread(server.restart)
        with pytest.raises(SessionBusy):
            await rival.claim("s")
        await claim.append(note(2))
        server.sql(url, "UPDATE koog_sessions SET expires = now() - interval '1 second'")
        taken = await rival.claim("s")
        with pytest.raises(ClaimLost):
            await claim.append(note(3))
        await taken.append(note(3))
        await claim.release()
        await taken.release()
