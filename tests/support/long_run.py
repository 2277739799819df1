"""A run of many small tool steps, which ends by waiting for an approval."""

import itertools

from koog import AIAgent, Message, Usage, tool
from koog_testing import MockClient, call


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool(needs_approval=True)
async def publish() -> str:
    """Publish the total."""
    return "published"


def long_agent(store, steps):
    """With no steps, it only gives the answer, as the agent that resumes."""
    count = itertools.count()

    def reply(_request):
        client.requests.clear()
        step = next(count)
        part = call("add", a=step, b=1) if step < steps else call("publish") if steps else "Done."
        return Message("assistant", [part], "tool_calls" if steps else "stop", Usage(step * 30, 20))

    client = MockClient(reply)
    return AIAgent(client, model="mock:m", tools=[add, publish], store=store, max_iterations=10**6)
