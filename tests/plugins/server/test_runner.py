"""What every protocol gets from `Runner`: who may decide, and what a caller sees."""

import asyncio

import pytest
from starlette.responses import JSONResponse

from koog import AIAgent, Answer, Approve, ConfigError, RunPaused, ToolCall, ToolContext, tool
from koog_server import Caller, Guard, Refusal, Runner, ServedRun
from koog_testing import MockClient, call
from support.serving import client, eventually

ANN = Caller("ann")
STAFF = Caller("sam", roles="staff")


def desk(*, background=False, approver="staff"):
    refunds = []

    @tool(needs_approval=True, approver=approver, background=background)
    async def refund(cents: int, context: ToolContext) -> str:
        refunds.append((cents, context.deps))
        return "Refunded."

    model = MockClient([ToolCall("r1", "refund", {"cents": 900}), "Done.", "Noted."])
    return AIAgent(model, model="mock:m", tools=[refund]), refunds


async def ask(runner, session="s"):
    run = await runner.start(ANN, session, "Refund it.")
    await run.wait()
    [pending] = (await runner.agent.sessions.info(ANN.session(run.session))).pending
    return pending


async def status_of(request):
    with pytest.raises(Refusal) as refused:
        await request
    return refused.value.status


@pytest.mark.parametrize("background", [False, True])
async def test_only_another_caller_with_the_role_decides(background):
    agent, refunds = desk(background=background)
    runner = Runner(agent, "test", deps=lambda caller, metadata: caller)
    id = (await ask(runner)).id
    for customer in ANN, Caller("ann", roles="staff"):
        for decision in True, False, Answer("Refunded."):
            assert await status_of(runner.start(customer, "s", decisions={id: decision})) == 403
        assert await status_of(runner.decide(customer, ANN, "s", {id: True})) == 404
    assert await status_of(runner.decide(Caller("bo", roles="legal"), ANN, "s", {id: True})) == 404

    runner.open()
    await runner.decide(STAFF, ANN, "s", {id: Approve(arguments={"cents": 50}, by="ann")})
    assert await eventually(lambda: refunds) == [(50, ANN)]
    await runner.drain()


async def test_a_call_without_an_approver_is_its_customers_alone():
    agent, refunds = desk(approver="")
    runner = Runner(agent, "test")
    id = (await ask(runner)).id
    assert await status_of(runner.decide(STAFF, ANN, "s", {id: True})) == 404
    edit = {id: Approve(arguments={"cents": 9000}, by="sam")}
    assert await status_of(runner.start(ANN, "s", decisions=edit)) == 403

    await (await Runner(agent, "test", caller_edits=True).start(ANN, "s", decisions=edit)).wait()
    assert refunds == [(9000, None)]
    assert '"by":"ann"' in await agent.sessions.export("ann/s")


@pytest.mark.parametrize("background", [False, True])
async def test_a_decision_that_is_sent_before_its_call_is_pending_does_nothing(background):
    id = "r1"  # a client learns it from the stream, before the call is pending
    agent, refunds = desk(background=background)
    has_looked = asyncio.Event()
    is_pending = asyncio.Event()

    async def slow_deps(caller, metadata):
        has_looked.set()
        await is_pending.wait()

    early = Runner(agent, "test", deps=slow_deps).start(ANN, "s", decisions={id: True})
    early = asyncio.create_task(early)
    await has_looked.wait()
    pending = await ask(Runner(agent, "test"))
    is_pending.set()
    assert (pending.id, await status_of(early)) == (id, 400)
    assert ((await agent.sessions.info("ann/s")).pending, refunds) == ((pending,), [])


@pytest.mark.parametrize("background", [False, True])
async def test_a_run_without_a_session_is_kept_as_its_callers(background):
    agent, refunds = desk(background=background)
    runner = Runner(agent, "test", deps=lambda caller, metadata: caller.id)
    id = (await ask(runner, None)).id
    [info] = (await agent.sessions.list()).sessions
    runner.open()
    await runner.decide(STAFF, ANN, info.id.removeprefix("ann/"), {id: True})
    assert await eventually(lambda: refunds) == [(900, "ann")]
    await runner.drain()


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ({}, {"x4111x", "gold"}),
        ({"show_arguments": False}, {"gold"}),
        ({"show_results": ["other"], "show_arguments": "look"}, {"x4111x"}),
        ({"show_results": False, "show_arguments": []}, set()),
    ],
)
async def test_hidden_arguments_and_results_are_in_no_event_or_outcome(options, seen):
    @tool(needs_approval=True)
    async def look(card: str) -> str:
        return "gold"

    model = MockClient([call("look", card="x4111x"), "Done."])
    runner = Runner(AIAgent(model, model="mock:m", tools=[look]), "test", **options)
    first = await runner.start(ANN, "s", "Look.")
    paused = await first.wait()
    with pytest.raises(RunPaused) as again:
        await runner.start(ANN, "s", "Hello?")
    second = await runner.start(ANN, "s", decisions={paused.pending[0].id: True})
    told = [event for run in (first, second) async for event in run.events()]
    told += [getattr(getattr(event, "chunk", None), "message", None) for event in told]
    text = repr([told, vars(paused), vars(again.value), await second.wait()])
    assert {word for word in ("x4111x", "gold") if word in text} == seen


def test_a_run_can_be_made_by_hand():
    run = ServedRun(ANN, "s", "r")
    assert (run.caller, run.session, run.request_id, run.outcome) == (ANN, "s", "r", None)
    run.outcome = error = RuntimeError()
    assert run.outcome is error


async def roles_of(scope, receive, send):
    await JSONResponse(sorted(Caller.of(scope).roles))(scope, receive, send)


async def test_roles_come_from_the_option_and_from_authenticate():
    guard = Guard(roles_of, token={"ann": "a", "sam": "s"}, roles={"sam": "staff"})
    assert [(await client(guard, key).get("/")).json() for key in "as"] == [[], ["staff"]]

    guard = Guard(roles_of, authenticate=lambda _: STAFF, roles={"sam": ["legal"]})
    assert (await client(guard).get("/")).json() == ["legal", "staff"]
    guard = Guard(roles_of, authenticate=lambda _: Caller("", roles="staff"))
    assert (await client(guard).get("/")).status_code == 401
    with pytest.raises(ConfigError, match="'sma', who has no token"):
        Guard(roles_of, token={"sam": "s"}, roles={"sma": "staff"})


@pytest.mark.parametrize("then", ["message", "rewind"])
async def test_a_session_whose_run_is_seen_to_have_ended_is_not_busy(then):
    agent = AIAgent(MockClient(["One.", "Two."]), model="mock:m")
    has_ended = asyncio.Event()

    async def linger(run):
        has_ended.set()
        await asyncio.sleep(0.02)

    runner = Runner(agent, "test", on_end=linger)
    await runner.start(ANN, "s", "One?")
    await has_ended.wait()
    if then == "message":
        assert (await (await runner.start(ANN, "s", "Two?")).wait()).text == "Two."
    else:
        await runner.rewind(ANN, "s", (await agent.sessions.history("ann/s"))[0].id)
        assert await agent.sessions.history("ann/s") == []
