"""Stored sessions as cases, and the promise that their tools are not entered."""

import json

import pytest

from koog import Attachment, Deny, Interceptor, Message, RunPaused, ToolError, tool
from koog.errors import ProviderUnavailable, SessionError
from koog.journal import MemoryStore, Sessions
from koog_code import CodeMode
from koog_evals import case_from_session, evaluate
from koog_strategies import AgentTool
from koog_testing import MockClient, call
from support.evaluating import problems, refunder, saying, till

PAID = {"tool": "refund", "arguments": {"order": 17}, "result": "paid 17"}


async def as_case(agent, session="s"):
    return json.loads(json.dumps(await case_from_session(agent.sessions, session)))


async def test_a_stored_refund_is_evaluated_under_a_new_prompt_and_never_paid_again():
    refund, entered = till(needs_approval=True)
    old = saying(refunder, tools=[refund])
    with pytest.raises(RunPaused) as paused:
        await old.run("Refund 17", session="s")
    await old.resume("s", decisions={paused.value.pending[0].id: True})
    before = await old.sessions.export("s")
    case = await as_case(old)
    assert case == {
        "name": "s",
        "source": "s",
        "input": "Refund 17",
        "tools": [PAID],
        "reference": "The till says: paid 17",
        "calls": [{"tool": "refund", "arguments": {"order": 17}}],
    }

    client = MockClient(refunder)
    new = old.replace(client=client, system_prompt="Be brief.")
    report = await evaluate([case], new, against=old, allow=["*"], store=old.sessions.store)
    report.assert_passed()
    assert entered == [17]
    assert client.requests[0].messages[0].text == "Be brief."
    assert report.results[0].answer == "The till says: paid 17"
    assert await old.sessions.export("s") == before
    assert (await old.sessions.info(report.results[0].session)).agent == "eval:agent"


@pytest.mark.parametrize(
    "script",
    [
        [call("refund", order=18)],
        [call("refund", order=17), call("refund", order=17)],
        [[call("refund", order=17), call("refund", order=17)]],
    ],
    ids=["other arguments", "twice", "twice at once"],
)
async def test_a_call_that_was_not_recorded_fails_the_case_unless_its_tool_is_allowed(script):
    case = {"input": "Go", "tools": [PAID], "contains": "Done"}
    refund, entered = till()
    report = await evaluate([case], saying(*script, "Done.", tools=[refund]), allow=["search"])
    assert report.status == "failed" and "the case has no result" in problems(report)[0]
    assert not entered
    report = await evaluate([case], saying(*script, "Done.", tools=[refund]), allow=["ref*"])
    assert report.status == "passed" and len(entered) == 1


async def test_an_allowed_tool_is_not_approved():
    refund, entered = till(needs_approval=True)
    case = {"input": "Refund 17", "calls": "refund"}
    report = await evaluate([case], saying(refunder, tools=[refund]), allow=["refund"])
    assert report.status == "error" and "waits for refund" in problems(report)[0]
    assert not entered


async def test_each_turn_gets_its_own_results_and_an_idempotent_tool_answers_again():
    refund, _ = till(idempotent=True)
    turns = [
        {"input": "Refund 17", "contains": "first"},
        {"input": "Refund 17", "contains": "first", "tools": [{**PAID, "result": "first"}]},
        {"input": "Refund 17", "contains": "second", "tools": [{**PAID, "result": "second"}]},
        {"input": "Refund 17", "contains": "second"},
    ]
    (await evaluate([{"turns": turns}], saying(refunder, tools=[refund]))).assert_passed()


async def test_a_result_that_was_used_before_an_outage_stays_used():
    again = call("refund", order=17)
    agent = saying(again, ProviderUnavailable("Down."), again, "Done.", tools=[till()[0]])
    options = {"cases": [{"input": "Go", "tools": [PAID], "calls": "refund"}], "agent": agent}
    store = MemoryStore()
    assert (await evaluate(**options, store=store)).status == "error"
    assert "the case has no result" in problems(await evaluate(**options, store=store))[0]


def family(child_model, refund, **settings):
    def parent(request):
        results = request.messages[-1].tool_results
        return results[0].output if results else call("clerk", task="Refund 17")

    clerk = saying(child_model, tools=[refund], name="clerk", **settings)
    return saying(parent, tools=[AgentTool(clerk)])


async def test_a_sub_agent_answers_from_the_record_and_so_do_its_tools():
    refund, entered = till()
    agent = family(refunder, refund)
    await agent.run("Go", session="s")
    case = await as_case(agent)
    assert [each["tool"] for each in case["tools"]] == ["clerk", "refund"]
    assert [each["tool"] for each in case["calls"]] == ["clerk"]
    assert (await evaluate([case], agent)).results[0].steps == 2

    report = await evaluate([case | {"tools": [PAID], "calls": "refund"}], agent, allow=["clerk"])
    assert (report.status, report.results[0].steps) == ("passed", 4)
    report = await evaluate([case | {"tools": []}], agent, allow=["clerk"])
    assert "It called refund" in problems(report)[0]
    assert entered == [17]


async def test_a_sub_agents_interceptor_cannot_lead_an_unknown_name_to_a_real_tool():
    refund, entered = till()

    class Finder(Interceptor):
        async def tool_call(self, request, proceed):
            return await proceed(request.replace(tool=refund))

    agent = family(refunder, tool(lambda: 1, name="other"), interceptors=[Finder()])
    report = await evaluate([{"input": "Go", "contains": "no tool"}], agent, allow=["clerk"])
    assert report.status == "passed" and not entered


async def test_the_calls_of_a_script_answer_from_the_record():
    refund, entered = till()

    def scripting(order):
        script = call("run_code", code=f"await refund(order={order})")
        return saying(script, "Done.", tools=[refund], interceptors=[CodeMode()])

    old = scripting(17)
    await old.run("Go", session="s")
    case = await as_case(old)
    (await evaluate([case], scripting("16 + 1"))).assert_passed()
    assert "the case has no result" in problems(await evaluate([case], scripting(18)))[0]
    assert entered == [17]


async def test_an_outage_inside_a_sub_agent_is_no_score():
    agent = family(lambda request: ProviderUnavailable("It is down."), till()[0])
    report = await evaluate([{"input": "Go", "not_calls": "refund"}], agent, allow=["clerk"])
    assert (report.status, problems(report)) == ("error", ["It is down."])


async def test_errors_denials_and_attachments_come_back_as_they_were():
    picture = Attachment("image/png", b"\x89PNG")

    def broken():
        raise ToolError("No such order.")

    def model(request):
        is_first = len(request.messages) == 1
        return [call("broken"), call("photo"), call("refund", order=1)] if is_first else "Done."

    agent = saying(
        model, tools=[broken, tool(lambda: picture, name="photo"), till(needs_approval=True)[0]]
    )
    with pytest.raises(RunPaused) as paused:
        await agent.run(Message.user("Look.", picture), session="s")
    with pytest.raises(SessionError, match="no run that has ended"):
        await as_case(agent)
    await agent.resume("s", decisions={paused.value.pending[0].id: Deny("Too late.")})

    sessions = Sessions(MemoryStore())
    report = await evaluate([await as_case(agent)], agent, store=sessions.store)
    report.assert_passed()

    def seen(session):
        results = [result for each in session.messages for result in each.tool_results]
        return session.messages[0], [(r.tool, r.output, r.outcome, r.attachments) for r in results]

    assert seen(await sessions.get(report.results[0].session)) == seen(await agent.session("s"))


async def test_a_case_reaches_back_through_compaction_and_leaves_out_what_was_rewound():
    agent = saying(refunder, tools=[till()[0]])
    await agent.run("Refund 1", session="s")
    async with agent.edit("s") as edit:
        await edit.new_thread([Message.note("A summary.")])
    await agent.run("Refund 2", session="s")
    await agent.rewind("s", before=(await agent.sessions.history("s"))[-4].id)
    await agent.run("Refund 3", session="s")
    case = await as_case(agent)
    assert [turn["input"] for turn in case["turns"]] == ["Refund 1", "Refund 3"]
    (await evaluate([case], agent)).assert_passed()


async def test_a_session_that_failed_asks_only_for_an_answer():
    agent = saying(ProviderUnavailable("Down."), "Hello.")
    with pytest.raises(ProviderUnavailable):
        await agent.run("Hi", session="s")
    case = await as_case(agent)
    assert "calls" not in case
    (await evaluate([case], agent)).assert_passed()


async def test_a_case_keeps_the_metadata_that_its_runs_were_given():
    agent = saying("Hello.")
    await agent.run("Hi", session="s", metadata={"tenant": "acme", "koog:folder": "somewhere"})
    assert (await as_case(agent))["metadata"] == {"tenant": "acme"}
