"""The sessions in the samples. The release ran each `begin`; today's code runs each `finish`.

`done` lists the work that is really done, so it shows whatever a resume does for a second time.
"""

import asyncio
import os
import signal

import pytest

from koog import (
    AIAgent,
    RunPaused,
    tool,
)
from release.third_party import Client, OrderTool


class Story:
    """One session, with the agent that belongs to it."""

    sessions = ()
    """The ids of its sessions, unless it has only the one that is named after its class."""

    def __init__(self, store, *, is_writing=False):
        self.store = store
        self.is_writing = is_writing
        self.done = []
        self.client = Client(self.done)
        self.id = type(self).__name__
        self.agent = self.make_agent(name=self.id, **self.options())

    def options(self):
        return {}

    def make_agent(self, tools=(), **options):
        @tool
        async def wire(order: int) -> str:
            """Send money."""
            self.done.append("wire")
            await self.die()
            return "wired"

        look = OrderTool("look", self.done)
        refund = OrderTool("refund", self.done, needs_approval=True)
        tools = [look, refund, wire, *tools]
        return AIAgent(self.client, model="acme:one", tools=tools, store=self.store, **options)

    async def die(self):
        if self.is_writing:
            await asyncio.sleep(0.5)  # for the calls and branches beside this one to end
            os.kill(os.getpid(), signal.SIGKILL)

    async def step(self, context, name, value=None):
        def work():
            self.done.append(name)
            return value

        return await context.step(name, work)

    async def run(self, input, **options):
        return await self.agent.run(input, session=self.id, **options)

    async def pause(self, input):
        with pytest.raises(RunPaused) as paused:
            await self.run(input)
        return paused.value.pending

    async def approve(self):
        pending = (await self.agent.session(self.id)).pending
        return await self.agent.resume(self.id, decisions={call.id: True for call in pending})

    def last_prompt(self):
        return [message.text for message in self.client.prompts[-1].messages]
