import os
from contextlib import asynccontextmanager

from koog import FINISH_NODE, START_NODE, AIAgent, AIAgentStrategy

from . import STEPS, TASK


class Subject:
    def __init__(self, url, model, tool, client=None):
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
        self.agent = AIAgent(client, model=f"openai:{model}", tools=[tool], max_iterations=STEPS)

    async def run(self):
        return await self.agent.run(TASK)

    async def stream(self):
        async with self.agent.stream(TASK) as run:
            async for text in run.text():
                yield text

    def counter(self, limit):
        async def count(session, n):
            return n + 1

        graph = AIAgentStrategy("count", STEPS).node("count", count)
        graph.edge(START_NODE, "count", transform=int).edge("count", "count", lambda n: n < limit)
        agent = self.agent.replace(strategy=graph.edge("count", FINISH_NODE))

        async def run():
            return int(await agent.run("0"))

        return run

    @asynccontextmanager
    async def stored(self, path):
        async with self.agent.replace(store=f"sqlite:///{path}") as agent:
            yield lambda: agent.run(TASK, session="one")
