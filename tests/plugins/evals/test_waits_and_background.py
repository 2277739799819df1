"""Tools that would outlive an evaluation, in a store that a supervisor watches."""

from datetime import timedelta

import pytest

from koog import RunPaused, ToolContext, tool
from koog_evals import case_from_session, evaluate
from koog_supervisor import Supervisor
from koog_testing import Clock
from support.evaluating import problems, refunder, saying, till


def model(request):
    return "Noted." if request.messages[-1].is_note else refunder(request)


def slow_till():
    """Like `till`, with a tool that pays after a day."""
    entered = []

    @tool(idempotent=True)
    async def refund(order: int, context: ToolContext) -> str:
        entered.append(order)
        await context.sleep(timedelta(days=1))
        return f"paid {order}"

    return refund, entered


async def evaluate_beside_a_supervisor(case, agent, **options):
    with Clock() as clock:
        new = agent.replace(system_prompt="New.")
        report = await evaluate([case], new, store=agent.sessions.store, **options)
        clock.advance(days=2)
        await Supervisor(agent).settle()
    return report


async def test_a_recorded_background_call_is_not_begun_and_its_outcome_is_a_turn():
    undone = []
    refund, entered = till(background=True, undo=lambda arguments, result: undone.append(result))
    agent = saying(model, tools=[refund])
    await agent.run("Refund 17", session="s")
    await Supervisor(agent).settle()
    assert entered == [17]

    case = await case_from_session(agent.sessions, "s")
    report = await evaluate_beside_a_supervisor(case | {"equals": "Noted."}, agent, allow=["*"])
    report.assert_passed()
    session = report.results[0].session
    assert "paid 17" in (await agent.session(session)).messages[-2].text
    first = (await agent.sessions.history(session))[0]
    await agent.rewind(session, before=first.id, undo=True)
    assert (entered, undone) == ([17], [])


async def test_a_recorded_tool_that_waited_answers_at_once():
    refund, entered = slow_till()
    agent = saying(model, tools=[refund])
    with Clock() as clock:
        with pytest.raises(RunPaused):
            await agent.run("Refund 17", session="s")
        clock.advance(days=2)
        await Supervisor(agent).settle()
    entered.clear()

    case = await case_from_session(agent.sessions, "s")
    report = await evaluate_beside_a_supervisor(case | {"contains": "paid 17"}, agent, allow=["*"])
    report.assert_passed()
    assert not entered


async def test_no_supervisor_takes_up_what_an_allowed_tool_leaves():
    case = {"input": "Refund 17", "calls": "refund"}
    refund, entered = till(background=True)
    report = await evaluate_beside_a_supervisor(case, saying(model, tools=[refund]), allow=["*"])
    assert (report.status, entered) == ("passed", [])

    refund, entered = slow_till()
    report = await evaluate_beside_a_supervisor(case, saying(model, tools=[refund]), allow=["*"])
    assert "waits for a time or a signal" in problems(report)[0]
    assert (report.status, entered) == ("error", [17])
