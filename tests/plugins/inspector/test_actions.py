"""What an inspector that has the agent takes on, and who may decide what."""

import asyncio
from contextlib import suppress

import pytest

from koog import AIAgent, RunPaused, tool
from koog_inspector import Inspector
from koog_supervisor import Supervisor
from koog_testing import MockClient, call
from support.inspecting import Shop, found, get, page, served, settled

TOKENS = {"ann": "token-a"}
ANN = {"Authorization": "Bearer token-a"}


async def decisions_in(agent, session):
    entries = await agent.sessions.entries(session)
    return [entry.data["decision"] for entry in entries if entry.type == "decision"]


async def asking(session, **options):
    """Return an agent that has asked to pay, the id of that call, and what has been paid."""
    paid = []

    @tool(needs_approval=True, **options)
    def pay(cents: int) -> str:
        paid.append(cents)
        return "Paid."

    agent = AIAgent(MockClient([call("pay", cents=9), "Ok.", "Done."]), model="mock:m", tools=[pay])
    with suppress(RunPaused):
        await agent.run("Pay", session=session)
    return agent, (await agent.sessions.info(session)).pending[0].id, paid


async def test_looking_and_deciding_start_no_other_session():
    shop = Shop()
    waiting = await shop.pause()
    await shop.agent.sessions.send("mail", "Refund order 1")
    inspector = Inspector(shop.agent)
    async with served(inspector):
        client = page(inspector)
        await get(client, "session", key="ticket-9")
        await client.post("/api/resume?key=ticket-9", json={waiting: True})
        await settled(shop.agent, "ticket-9")
        assert await found(client) == ["ticket-9"]
    assert len(await shop.agent.sessions.inbox("mail")) == 1


async def test_any_supervisor_finishes_what_a_closed_inspector_left():
    shop = Shop()
    waiting, gate = await shop.pause(), asyncio.Event()

    async def refund(order: int) -> str:
        await gate.wait()
        return "Slowly."

    inspector = Inspector(shop.agent.replace(tools=[refund]))
    await page(inspector).post("/api/resume?key=ticket-9", json={waiting: True})
    busy = await page(Inspector(shop.agent)).post("/api/resume?key=ticket-9", json={})
    assert busy.status_code == 409 and "another process" in busy.text
    asyncio.get_running_loop().call_later(0.05, gate.set)
    await inspector.aclose()
    await Supervisor(shop.agent, name="http").settle()
    assert (await shop.agent.session("ticket-9")).answer.text == "Done: Slowly."


async def test_a_closed_inspector_can_be_used_again():
    shop = Shop()
    waiting, inspector = await shop.pause(), Inspector(shop.agent)
    await inspector.aclose()
    await page(inspector).post("/api/resume?key=ticket-9", json={waiting: True})
    await settled(shop.agent, "ticket-9")
    assert shop.refunded == [17]


async def test_the_owner_edits_arguments_and_unfit_ones_change_nothing():
    agent, id, paid = await asking("s", approver="staff")
    client = page(Inspector(agent))
    unfit = await client.post("/api/resume?key=s", json={id: {"arguments": {"cents": "many"}}})
    assert unfit.status_code == 409 and "cents" in unfit.text
    await client.post("/api/resume?key=s", json={id: {"arguments": {"cents": 5}}})
    await settled(agent, "s")
    assert paid == [5]
    assert await decisions_in(agent, "s") == [
        {"approve": True, "arguments": {"cents": 5}, "by": "inspector"}
    ]


async def test_a_named_caller_signs_its_decisions_and_cannot_edit():
    agent, id, paid = await asking("ann/s")
    client = page(Inspector(agent, token=TOKENS), **ANN)
    edit = await client.post("/api/resume?key=ann/s", json={id: {"arguments": {"cents": 900}}})
    assert edit.status_code == 403
    await client.post("/api/resume?key=ann/s", json={id: False})
    await settled(agent, "ann/s")
    assert (paid, await decisions_in(agent, "ann/s")) == ([], [{"deny": "", "by": "ann"}])


@pytest.mark.parametrize("background", [False, True])
async def test_a_customer_cannot_decide_what_is_for_staff(background):
    agent, id, _ = await asking("ann/s", approver="staff", background=background)
    client = page(Inspector(agent, token=TOKENS), **ANN)
    refused = await client.post("/api/resume?key=ann/s", json={id: True})
    assert refused.status_code == 403 and "staff" in refused.text
    assert len((await agent.sessions.info("ann/s")).pending) == 1


async def test_an_approved_background_call_is_left_to_a_supervisor():
    agent, id, paid = await asking("s", background=True)
    inspector = Inspector(agent)
    assert (await page(inspector).post("/api/resume?key=s", json={id: True})).status_code == 200
    await inspector.aclose()
    assert paid == []
    await Supervisor(agent).settle()
    assert paid == [9]


async def test_an_evaluations_run_never_reaches_the_real_tools():
    shop = Shop(name="eval:shop")
    waiting, client = await shop.pause(), page(Inspector(shop.agent.replace(name="shop")))
    for name in "resume", "fork":
        refused = await client.post(f"/api/{name}?key=ticket-9", json={waiting: True})
        assert refused.status_code == 403 and "evaluation" in refused.text
    assert shop.refunded == []
