"""An answer counts only for the caller and the call that were asked, and only once."""

import asyncio
from contextlib import AsyncExitStack

import httpx2
import pytest
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from koog import AIAgent, tool
from koog_mcp import McpServer
from koog_server import Listener
from koog_testing import MockClient, call

YES = types.ElicitResult(action="accept", content={"approve": True})
CALLS = {
    "tool": ("refund", {"order": 17}),
    "agent": ("agent", {"message": "refund"}),
    "named session": ("agent", {"message": "refund", "session": "s"}),
}
every_call = pytest.mark.parametrize("kind", CALLS)


class Shop:
    def __init__(self, stack):
        self.stack = stack
        self.done = []

        @tool(needs_approval=True)
        def refund(order: int) -> str:
            self.done.append(order)
            return f"refunded {order}"

        def reply(request):
            results = request.messages[-1].tool_results
            return results[0].output if results else call("refund", order=17)

        self.refund = refund
        self.agent = AIAgent(MockClient(reply), model="mock:m", tools=[refund])

    async def serve(self, served, **options):
        """Return the official client of each of two callers."""
        app = McpServer(served, **options).asgi(token={"ann": "token-a", "bob": "token-b"})
        ready = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(Listener(app, port=0, on_ready=ready.set_result).serve())
        self.stack.push_async_callback(asyncio.wait, [task])
        self.stack.callback(task.cancel)
        url = await ready
        return Caller(url, "token-a"), Caller(url, "token-b")

    async def serve_for(self, kind):
        return await self.serve([self.refund] if kind == "tool" else self.agent)

    async def sessions(self):
        return [each.id for each in (await self.agent.sessions.list()).sessions]


class Caller:
    def __init__(self, url, token):
        self.url = url
        self.headers = {"Authorization": f"Bearer {token}"}

    async def call(self, name, arguments, asked=None, mode="auto", **changes):
        """Make a call, saying yes to all that was `asked`. Return its result or its error."""

        async def agree(context, params):
            return YES

        answers = {}
        if asked:
            answers["input_responses"] = dict.fromkeys(asked.input_requests, YES)
            answers["request_state"] = asked.request_state
        async with httpx2.AsyncClient(headers=self.headers) as http:
            transport = streamable_http_client(f"{self.url}/mcp", http_client=http)
            async with Client(transport, elicitation_callback=agree, mode=mode) as client:
                try:
                    return await client.session.call_tool(
                        name, arguments, allow_input_required=True, **(answers | changes)
                    )
                except MCPError as error:
                    return error


@pytest.fixture
async def shop():
    async with AsyncExitStack() as stack:
        yield Shop(stack)


def is_refused(result):
    return isinstance(result, MCPError) and result.code == -32602 and "requestState" in str(result)


def said(result):
    return result.content[0].text


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_state_names_no_session(shop, mode):
    ann, _ = await shop.serve(shop.agent)
    await ann.call("agent", {"message": "refund", "session": "kept"})
    for state in "kept", "kept.", "ann/kept", "", "é":
        assert is_refused(await ann.call("agent", {"message": ""}, mode=mode, request_state=state))
    assert await shop.sessions() == ["ann/kept"]


@every_call
async def test_an_approval_is_good_once(shop, kind):
    ann, _ = await shop.serve_for(kind)
    asked = await ann.call(*CALLS[kind])
    assert said(await ann.call(*CALLS[kind], asked)) == "refunded 17"
    assert is_refused(await ann.call(*CALLS[kind], asked))
    await ann.call(*CALLS[kind])  # nor does it answer the same question when it is put again
    assert is_refused(await ann.call(*CALLS[kind], asked))
    assert shop.done == [17]


@every_call
async def test_an_approval_sent_three_times_at_once_runs_once(shop, kind):
    ann, _ = await shop.serve_for(kind)
    asked = await ann.call(*CALLS[kind])
    await asyncio.gather(*[ann.call(*CALLS[kind], asked) for _ in range(3)])
    assert shop.done == [17]


@every_call
async def test_a_state_is_bound_to_its_caller_and_its_call(shop, kind):
    ann, bob = await shop.serve_for(kind)
    name, arguments = CALLS[kind]
    other = arguments | ({"order": 18} if kind == "tool" else {"message": "other"})
    asked = await ann.call(name, arguments)
    await bob.call(name, arguments)
    assert is_refused(await bob.call(name, arguments, asked))
    assert is_refused(await ann.call(name, other, asked))
    for altered in asked.request_state[:-1], "x" + asked.request_state[1:]:
        assert is_refused(await ann.call(name, arguments, asked, request_state=altered))
    await ann.call(name, arguments, asked, request_state=None)
    assert shop.done == []
    assert said(await ann.call(name, arguments, asked)) == "refunded 17"


@pytest.mark.parametrize("kind", ["agent", "named session"])
async def test_another_server_on_the_same_store_takes_the_answer(shop, kind):
    first, _ = await shop.serve(shop.agent)
    second, _ = await shop.serve(shop.agent.replace())
    asked = await first.call(*CALLS[kind])
    assert said(await second.call(*CALLS[kind], asked)) == "refunded 17"
    assert is_refused(await first.call(*CALLS[kind], asked))
    assert await shop.sessions() == ([] if kind == "agent" else ["ann/s"])


async def test_only_the_newest_open_questions_are_remembered(shop, monkeypatch):
    monkeypatch.setattr("koog_mcp._request_state.MAX_OPEN_QUESTIONS", 1)
    ann, _ = await shop.serve_for("tool")
    oldest = await ann.call(*CALLS["tool"])
    newest = await ann.call(*CALLS["tool"])
    assert is_refused(await ann.call(*CALLS["tool"], oldest))
    assert said(await ann.call(*CALLS["tool"], newest)) == "refunded 17"


@pytest.mark.parametrize("kind", ["agent", "named session"])
@pytest.mark.parametrize("change", ["renamed", "retyped", "removed"])
async def test_an_approval_that_the_agent_cannot_carry_out_stays_pending(shop, kind, change):
    def refund(order: int, reason: str): ...

    tools = {"renamed": [shop.refund.replace(name="repay")], "retyped": [refund], "removed": []}
    right, _ = await shop.serve(shop.agent)
    changed, _ = await shop.serve(shop.agent.replace(tools=tools[change]))
    failed = await changed.call(*CALLS[kind], await right.call(*CALLS[kind]))
    (stored,) = await shop.sessions()
    session = stored.removeprefix("ann/")
    assert failed.is_error and "'refund' cannot run" in said(failed) and session in said(failed)
    assert shop.done == []
    again = "agent", {"message": "", "session": session}
    assert said(await right.call(*again, await right.call(*again))) == "refunded 17"
    assert shop.done == [17]


async def test_a_failure_before_the_decision_leaves_the_question_open(shop):
    right, _ = await shop.serve(shop.agent)
    broken, _ = await shop.serve(shop.agent, deps=lambda caller, metadata: 1 / 0)
    asked = await right.call(*CALLS["agent"])
    assert (await broken.call(*CALLS["agent"], asked)).is_error
    assert said(await right.call(*CALLS["agent"], asked)) == "refunded 17"
