import asyncio

import pytest

from koog import SessionStatus
from koog.errors import StoreError
from koog.journal import MemoryStore
from koog_server import AgentEndpoint, Caller, Runner
from release.third_party import DictStore
from support.serving import Shop, client, events, eventually

SLOW = {"message": "slow", "session": "s", "background": True}


@pytest.fixture(params=[MemoryStore, DictStore], ids=["indexed", "plain"])
def shop(request):
    return Shop(store=request.param())


async def last_event(http):
    return [event async for event in events(await http.get("/sessions/s/events"))][-1][:2]


async def is_completed(shop, session="s"):
    return (await shop.agent.session(session)).status is SessionStatus.COMPLETED


async def interrupted(shop, **options):
    async with AgentEndpoint(shop.agent, drain_seconds=0, **options) as app:
        await client(app, "a").post("/", json=SLOW)
        await eventually(lambda: shop.ran)


async def test_draining_lets_a_call_finish_and_the_next_server_goes_on(shop):
    callers = []
    options = {"token": {"ann": "a"}, "deps": lambda caller, metadata: callers.append(caller.id)}
    async with AgentEndpoint(shop.agent, **options) as app:
        http = client(app, "a")
        await http.post("/", json=SLOW)
        listener = asyncio.create_task(last_event(http))
        await eventually(lambda: shop.ran)
        draining = asyncio.create_task(app.drain())
        await asyncio.sleep(0)
        assert (await http.post("/", json={"message": "hi"})).status_code == 503
        shop.gate.set()
        await draining
        assert (await listener)[0] == "interrupted" and len(shop.model.requests) == 1

    async with AgentEndpoint(shop.agent, **options):
        await eventually(lambda: is_completed(shop, "ann/s"))
    assert (await shop.agent.session("ann/s")).answer.text == "It was ok."
    assert (shop.ran, callers, len(shop.model.requests)) == (["slow"], ["ann", "ann"], 2)
    assert len((await shop.agent.sessions.list()).sessions) == 1


async def test_a_call_that_outlasts_the_drain_is_not_run_twice(shop):
    await interrupted(shop)
    async with AgentEndpoint(shop.agent) as app:
        assert (await last_event(client(app)))[1]["output"] == "It was unknown."
    assert shop.ran == ["slow"]


async def test_another_agents_run_is_left_alone(shop):
    await interrupted(shop)
    other = Runner(shop.agent.replace(name="other"), "http")
    other.open()
    await other.join(Caller(), "s")
    await asyncio.sleep(0.05)
    await other.drain()
    assert len(shop.model.requests) == 1


@pytest.mark.parametrize("change", ["deleted", "moved on"])
async def test_a_run_that_is_no_longer_owed_is_dropped(change):
    await interrupted(shop := Shop(store=DictStore()))
    if change == "deleted":
        await shop.agent.sessions.delete("s")
    else:
        with pytest.raises(RuntimeError):
            await shop.agent.run("crash", session="s")
    asked = len(shop.model.requests)

    async def no_ticket():
        return not (await shop.agent.sessions.list(prefix="koog:")).sessions

    assert not await no_ticket()
    async with AgentEndpoint(shop.agent):
        await eventually(no_ticket)
    assert len(shop.model.requests) == asked


async def test_a_run_stays_owed_while_its_deps_cannot_be_made(shop, caplog):
    await interrupted(shop)
    async with AgentEndpoint(shop.agent, deps=lambda caller, metadata: 1 / 0):
        await eventually(lambda: "ZeroDivisionError" in caplog.text)
    async with AgentEndpoint(shop.agent):
        await eventually(lambda: is_completed(shop))


async def test_a_run_that_the_store_failed_is_resumed():
    class Flaky(MemoryStore):
        is_down = False

        async def claim(self, session):
            claim = await super().claim(session)
            append = claim.append

            async def flaky(entries):
                if self.is_down:
                    raise StoreError("The disk is full.")
                await append(entries)

            claim.append = flaky
            return claim

    shop = Shop(store=(store := Flaky()))
    async with AgentEndpoint(shop.agent) as app:
        waiting = asyncio.create_task(client(app).post("/", json=SLOW | {"background": False}))
        await eventually(lambda: shop.ran)
        store.is_down = True
        shop.gate.set()
        assert (await waiting).json()["error"]["code"] == "interrupted"
        store.is_down = False
        assert (await last_event(client(app)))[1]["output"] == "It was unknown."


async def test_a_second_server_waits_for_the_first_ones_run(shop):
    async with AgentEndpoint(shop.agent) as first:
        await client(first).post("/", json=SLOW)
        await eventually(lambda: shop.ran)
        async with AgentEndpoint(shop.agent) as second:
            listener = asyncio.create_task(last_event(client(second)))
            assert (await client(second).post("/", json=SLOW)).status_code == 409
            shop.gate.set()
            assert (await listener)[1]["output"] == "It was ok."
    assert shop.ran == ["slow"]


async def test_a_second_server_tells_the_text_of_the_first_ones_run_and_cancels_it():
    shop = Shop()
    async with AgentEndpoint(shop.agent) as first, AgentEndpoint(shop.agent) as second:
        await client(first).post("/", json=SLOW)
        await eventually(lambda: shop.ran)
        listener = asyncio.create_task(client(second).get("/sessions/s/events"))
        await asyncio.sleep(0.05)
        assert (await client(second).post("/sessions/s/cancel")).json()["status"] == "cancelled"
        told = [event[:2] async for event in events(await listener)]
        assert ("text", {"text": "One moment."}) in told
        assert told[-1][0] == (await last_event(client(first)))[0] == "cancelled"
