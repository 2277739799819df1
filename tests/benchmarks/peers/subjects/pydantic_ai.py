import os

from pydantic_ai import Agent, UsageLimits

from . import STEPS, TASK


class Subject:
    def __init__(self, url, model, tool):
        os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
        self.agent = Agent(f"openai-chat:{model}", tools=[tool])

    async def run(self):
        return (await self.agent.run(TASK, usage_limits=UsageLimits(request_limit=STEPS))).output

    async def stream(self):
        async with self.agent.run_stream(TASK) as run:
            async for text in run.stream_text(debounce_by=None, delta=True):
                yield text
