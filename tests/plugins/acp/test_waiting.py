"""Approvals, questions, waits and background calls."""

import asyncio
from datetime import timedelta

import pytest

from koog import AIAgent, Approve, ToolContext, tool
from koog_chat import AskUser
from koog_testing import MockClient, call
from support.editor import until


def shop(*script, **terms):
    refunded = []

    @tool(needs_approval=True, **terms)
    def refund(order: int) -> str:
        """Refund an order."""
        refunded.append(order)
        return f"Refunded {order}."

    return AIAgent(MockClient(script), model="mock:m", tools=[refund]), refunded


async def test_each_call_gets_its_own_decision(serving):
    agent, refunded = shop([call("refund", order=1), call("refund", order=2)], "Done.")
    async with serving(agent, "reject_once", "allow_once") as editor:
        assert await editor.send("Refund.") == "end_turn"

    assert refunded == [2]
    assert [each["status"] for each in editor.calls] == ["failed", "completed"]
    assert (len(editor.asked), editor.text()) == (2, "Done.")
    assert (await agent.sessions.export(editor.session)).count('"editor"') == 2


@pytest.mark.parametrize("choice", ["cancelled", "an option that was not offered"])
async def test_a_call_without_a_decision_is_put_again_before_the_next_message(serving, choice):
    agent, refunded = shop(call("refund", order=1), "Done. ", "Hello.")
    async with serving(agent, choice, "allow_once") as editor:
        assert await editor.send("Refund.") == "cancelled"
        assert refunded == []
        assert await editor.send("Hello?") == "end_turn"
    assert (refunded, editor.text()) == ([1], "Done. Hello.")


async def test_stop_denies_the_call_that_waits(serving):
    agent, refunded = shop(call("refund", order=1), "Hello.")
    async with serving(agent) as editor:
        turn = asyncio.create_task(editor.send("Refund."))
        await until(lambda: editor.asked)
        await editor.agent.cancel(session_id=editor.session)
        assert await turn == "cancelled"
        assert editor.calls[0]["status"] == "failed"
        editor.choices.append("allow_once")  # too late
        assert await editor.send("Hello?") == "end_turn"
    assert refunded == []


async def test_a_deadline_takes_the_request_back(serving):
    timeout = timedelta(seconds=0.5)
    agent, refunded = shop(call("refund", order=1), "Too late.", approval_timeout=timeout)
    async with serving(agent) as editor:
        assert await editor.send("Refund.") == "end_turn"
        await until(lambda: editor.withdrawn == [x["toolCallId"] for x in editor.asked])
    assert (refunded, editor.text()) == ([], "Too late.")


async def test_a_call_with_an_approver_waits_for_them(serving):
    agent, refunded = shop(call("refund", order=1), "Done.", approver="staff")
    async with serving(agent, "allow_once", roles=["intern"]) as editor:
        turn = asyncio.create_task(editor.send("Refund."))
        await until(lambda: "refund waits for approval by staff" in editor.text())
        assert refunded == [] and not turn.done()
        [pending] = (await agent.sessions.info(editor.session)).pending
        await agent.resume(editor.session, decisions={pending.id: Approve(by="ann")})
        assert await turn == "end_turn"

    assert editor.asked == [] and editor.text().endswith("Done.")
    assert editor.calls[0]["status"] == "completed"


async def test_the_owner_can_give_the_editor_a_role(serving):
    agent, refunded = shop(call("refund", order=1), "Done.", approver="staff")
    async with serving(agent, "allow_once", roles="staff") as editor:
        assert await editor.send("Refund.") == "end_turn"
    assert refunded == [1]


async def test_the_next_message_answers_a_question(serving):
    client = MockClient([call("ask_user", question="Which order?"), "Thanks."])
    async with serving(AIAgent(client, model="mock:m", tools=[AskUser()])) as editor:
        assert await editor.send("Refund.") == "end_turn"
        assert editor.text().strip() == "Which order?"
        assert await editor.send("17") == "end_turn"
    assert client.requests[-1].messages[-1].tool_results[0].output == "17"
    assert editor.text().split() == ["Which", "order?", "Thanks."]


@tool(idempotent=True)
async def collect(context: ToolContext) -> str:
    """Wait for a payment."""
    return await context.wait_for("paid")


async def test_a_prompt_stays_open_while_its_run_waits(serving):
    agent = AIAgent(MockClient([call("collect"), "Paid."]), model="mock:m", tools=[collect])
    async with serving(agent) as editor:
        turn = asyncio.create_task(editor.send("Bill."))
        await until(lambda: "Waiting until the signal paid." in editor.text())
        assert not turn.done()
        await agent.sessions.signal(editor.session, "paid", "500")
        assert await turn == "end_turn"
    assert editor.text().count("Paid.") == 1
    assert editor.calls[0]["status"] == "completed"


async def test_a_session_is_woken_only_where_it_is_open(serving, tmp_path):
    agent = AIAgent(MockClient([call("collect"), "Paid."]), model="mock:m", tools=[collect])
    async with serving(agent) as first:
        turn = asyncio.create_task(first.send("Bill."))
        await until(first.text)
    await asyncio.gather(turn, return_exceptions=True)

    async with serving(agent) as second:
        await agent.sessions.signal(first.session, "paid", "500")
        await asyncio.sleep(0.3)
        assert (await agent.sessions.info(first.session)).status == "paused"
        await second.load(first.session, tmp_path)
        await until(lambda: second.text().endswith("Paid."))


async def test_a_background_call_ends_after_its_turn(serving):
    script = [call("refund", order=1), "Asked. ", "Soon. ", "It is back."]
    agent, refunded = shop(*script, background=True)
    async with serving(agent) as editor:
        assert await editor.send("Refund.") == "end_turn"
        assert await editor.send("Any news?") == "end_turn"
        assert "completed" not in [each.get("status") for each in editor.updates]
        editor.choices.append("allow_once")
        await until(lambda: editor.text() == "Asked. Soon. It is back.")

    [shown] = editor.calls
    assert (refunded, len(editor.asked), shown["status"]) == ([1], 1, "completed")
    assert "Refunded 1." in shown["content"][0]["content"]["text"]
    assert editor.text("user_message_chunk") == ""


async def test_closing_a_session_stops_its_prompt(serving):
    agent, _ = shop(call("refund", order=1))
    async with serving(agent) as editor:
        turn = asyncio.create_task(editor.send("Refund."))
        await until(lambda: editor.asked)
        await editor.agent.close_session(session_id=editor.session)
        assert await turn == "cancelled"
    assert (await agent.sessions.info(editor.session)).status == "cancelled"
