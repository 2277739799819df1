"""A served agent's runs wait, work in the background, and ask staff."""

import asyncio

import pytest
from mcp import Client, MCPError, types

from koog import ToolContext, tool
from koog_mcp import McpServer
from koog_server import Listener
from koog_supervisor import Supervisor
from koog_testing import Clock
from support.reaching import agent_with, until

eras = pytest.mark.parametrize("mode", ["legacy", "auto"])
YES = types.ElicitResult(action="accept", content={"approve": True})


class Customer:
    """Says yes to everything."""

    def __init__(self):
        self.asked = []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        return YES


def refund_tool(done, **settings):
    def refund() -> str:
        done.append("refund")
        return "refunded"

    return tool(refund, **settings)


@tool(idempotent=True)
async def collect(context: ToolContext) -> str:
    return f"{await context.wait_for('paid', timeout=3600)} {context.deps}"


def connect(served, mode="auto", customer=None, **options):
    server = McpServer(served, **options)._in_process()
    return Client(server, mode=mode, elicitation_callback=customer)


async def say(client, message, **more):
    result = await client.call_tool("agent", {"message": message, **more})
    return result.content[0].text, result.is_error


async def only_session(agent):
    [info] = (await agent.sessions.list()).sessions
    return info


@eras
async def test_a_run_that_waits_says_so_and_the_server_wakes_it(mode):
    agent = agent_with(collect)
    async with connect(agent, mode, deps=lambda caller, metadata: "cents") as client:
        text, is_error = await say(client, "do collect")
        id = (await only_session(agent)).id
        assert not is_error and "waits for 'paid' or until 2" in text and repr(id) in text
        assert await say(client, "", session=id) == (text, False)
        text, is_error = await say(client, "Hello?", session=id)
        assert is_error and text.startswith("The message was not taken.")

        await agent.sessions.signal(id, "paid", 500)
        await until(lambda: len(agent.requests) == 2)
        assert await say(client, "", session=id) == ("Result: 500 cents", False)


async def test_an_http_server_wakes_a_run_as_its_caller_before_any_request():
    agent = agent_with(collect)
    await (await Supervisor(agent).start("ann%20b/s", "do collect")).wait()
    await agent.sessions.signal("ann%20b/s", "paid", 500)
    app = McpServer(agent, deps=lambda caller, metadata: caller.id).asgi()
    serving = asyncio.create_task(Listener(app, port=0).serve())
    try:
        await until(lambda: len(agent.requests) == 2)
    finally:
        serving.cancel()
        await asyncio.wait([serving])
    assert (await agent.session("ann%20b/s")).answer.text == "Result: 500 ann b"


@eras
@pytest.mark.parametrize("background", [False, True])
async def test_a_call_with_an_approver_is_never_put_to_the_customer(mode, background):
    done, customer = [], Customer()
    refund = refund_tool(done, needs_approval=True, approver="staff", background=background)
    agent = agent_with(refund)
    async with connect(agent, mode, customer) as client:
        text, _ = await say(client, "do refund")
        info = await only_session(agent)
        await say(client, "", session=info.id)
        assert repr(info.id) in text and done == customer.asked == []

        await agent.resume(info.id, decisions={info.pending[0].id: True})
        await until(lambda: "refunded" in str(agent.requests[-1].messages[-1]))
        text, is_error = await say(client, "", session=info.id)
    assert done == ["refund"] and not is_error and "Call again" not in text


@eras
@pytest.mark.parametrize("asks", [False, True])
async def test_a_background_call_keeps_its_session_for_the_outcome(mode, asks):
    done, customer = [], Customer()
    agent = agent_with(refund_tool(done, needs_approval=asks, background=True))
    async with connect(agent, mode, customer) as client:
        text, is_error = await say(client, "do refund")
        id = (await only_session(agent)).id
        assert not is_error and "goes on in the background" in text and repr(id) in text
        await until(lambda: len(agent.requests) == 3)
        text, _ = await say(client, "", session=id)
    assert text == (await agent.session(id)).answer.text
    assert (done, len(customer.asked)) == (["refund"], asks)


def hanging(started, ended):
    async def hang() -> str:
        started.append(1)
        try:
            await asyncio.sleep(60 if len(started) == 1 else 0)
        finally:
            ended.append(1)
        return "through"

    return agent_with(tool(hang, idempotent=True))


@eras
async def test_a_cancelled_call_cancels_its_run_and_leaves_nothing(mode):
    started, ended = [], []
    agent = hanging(started, ended)

    async def is_gone():
        return not (await agent.sessions.list()).sessions

    async with connect(agent, mode) as client:
        calling = asyncio.create_task(say(client, "do hang"))
        await until(lambda: started)
        calling.cancel()
        await until(is_gone)
    assert ended == [1]


@pytest.mark.parametrize("auto_resume", [False, True])
async def test_a_run_that_was_cut_off_waits_for_its_client_unless_told(auto_resume):
    started = []
    agent = hanging(started, [])
    handlers = McpServer(agent, auto_resume=auto_resume, drain_seconds=0)._handlers()
    async with Client(handlers.server) as client:
        calling = asyncio.create_task(say(client, "do hang", session="s"))
        await until(lambda: started)
        await handlers.drain()
        assert (await calling)[1]
    await Supervisor(agent, name="mcp").settle()
    assert len(started) == 1 + auto_resume
    async with connect(agent) as client:
        assert await say(client, "", session="s") == ("Result: through", False)


# Tools that are served without their agent


async def test_a_bare_tool_takes_steps_and_keeps_nothing():
    async def later():
        return 2

    async def work(context: ToolContext) -> list:
        context.keep_for_undo("receipt")
        return [await context.step("a", lambda: 1), await context.step("b", later), context.kept]

    async with connect([work]) as client:
        assert (await client.call_tool("work")).content[0].text.replace(" ", "") == "[1,2,null]"


async def test_a_bare_tool_cannot_wait():
    async def nap(context: ToolContext):
        await context.sleep(1)

    async with connect([nap, collect]) as client:
        for name in "nap", "collect":
            result = await client.call_tool(name)
            assert result.is_error and "must serve the agent" in result.content[0].text


@eras
async def test_a_bare_tool_with_an_approver_is_refused_unasked(mode):
    done, customer = [], Customer()
    refund = refund_tool(done, needs_approval=True, approver="staff")
    async with connect([refund], mode, customer) as client:
        result = await client.call_tool("refund")
    assert result.is_error and "'staff'" in result.content[0].text
    assert done == customer.asked == []


async def test_a_bare_background_tool_answers_when_it_is_done():
    async with connect([refund_tool([], background=True)]) as client:
        assert (await client.call_tool("refund")).content[0].text == "refunded"


async def test_a_bare_tool_takes_no_yes_after_its_deadline():
    async def slow(context, params):
        await asyncio.sleep(60)

    done = []
    refund = refund_tool(done, needs_approval=True, approval_timeout=0.05)
    async with connect([refund], "legacy", slow) as client:
        assert "in time" in (await client.call_tool("refund")).content[0].text
    async with connect([refund.replace(approval_timeout=60)], "auto", slow) as client:
        with Clock() as clock:
            asked = await client.session.call_tool("refund", allow_input_required=True)
            clock.advance(minutes=2)
            answers = dict.fromkeys(asked.input_requests, YES)
            with pytest.raises(MCPError, match="requestState"):
                await client.call_tool(
                    "refund", input_responses=answers, request_state=asked.request_state
                )
    assert done == []
