from agno.agent import Agent
from agno.models.openai import OpenAIChat

from . import TASK


class Subject:
    def __init__(self, url, model, tool):
        model = OpenAIChat(id=model, api_key="none", base_url=url)
        self.agent = Agent(tools=[tool], model=model, telemetry=False)

    async def run(self):
        return (await self.agent.arun(TASK)).content

    async def stream(self):
        async for each in self.agent.arun(TASK, stream=True):
            if each.event == "RunContent" and each.content:
                yield each.content
