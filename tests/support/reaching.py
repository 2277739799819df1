"""What the tests of waits, inboxes and background calls share."""

import asyncio

from koog import AIAgent, tool
from koog_testing import MockClient, call
from support.crashing import assert_paired


def obedient(request):
    """Call the tools that "do NAME…" names, tell of a result, and else echo."""
    assert_paired(request.messages)
    last = request.messages[-1]
    if last.tool_results:
        return f"Result: {last.tool_results[0].output}"
    if last.text.startswith("do "):
        return [call(name) for name in last.text.split()[1:]]
    return f"Heard: {last.text}"


def agent_with(*tools, **settings):
    client = MockClient(obedient)
    agent = AIAgent(client, model="mock:m", tools=tools, **settings)
    agent.requests = client.requests
    return agent


async def said(agent, session="s"):
    """The texts of a session's history."""
    return [m.text for m in await agent.sessions.history(session, limit=1000) if m.text]


async def until(condition):
    async with asyncio.timeout(20):
        while not await _value(condition()):
            await asyncio.sleep(0.005)


async def _value(result):
    return await result if asyncio.iscoroutine(result) else result


class Gate:
    """A tool that stays in progress until it is let go."""

    def __init__(self, name="slow", **settings):
        self.entered = asyncio.Event()
        self.open = asyncio.Event()
        self.starts = self.ends = 0

        async def slow() -> str:
            self.starts += 1
            self.entered.set()
            await self.open.wait()
            self.ends += 1
            return "done"

        self.tool = tool(slow, name=name, **settings)


class Death(BaseException):
    """Ends a run as the death of its process would: nothing more is stored."""
