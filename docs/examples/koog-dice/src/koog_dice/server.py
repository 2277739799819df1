import asyncio
import json
import sys

from koog import AIAgent, PluginHost


class LineServer:
    """Answers each line of standard input with a line of JSON."""

    def __init__(self, agent: AIAgent) -> None:
        self.agent = agent

    async def serve(self) -> None:
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip():
                print(json.dumps(await self.agent.run(line.strip())), flush=True)


def create(host: PluginHost, *, agent: AIAgent) -> LineServer:
    return LineServer(agent)
