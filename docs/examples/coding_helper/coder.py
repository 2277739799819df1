"""A coding helper that asks before it edits, and tests in a sandbox: python coder.py TASK."""

import asyncio
import sys
from collections.abc import Callable
from pathlib import Path

from koog import AIAgent, RunPaused
from koog_files import file_tools
from koog_mcp import McpClient
from koog_shell import ExecuteShellCommandTool, SandboxedShellExecutor


def build(root: Path) -> AIAgent:
    server = Path(__file__).with_name("conventions.py")
    return AIAgent(
        model="openai:gpt-5.4-mini",
        system_prompt=(
            "Read the conventions. Find the code with search_files, and narrow it with a glob. "
            "Change it with the file tools, which can be undone. Then run the tests."
        ),
        tools=[
            file_tools(root, writable=True, needs_approval=True, gitignore=True),
            ExecuteShellCommandTool(SandboxedShellExecutor(cwd=root), needs_approval=False),
            McpClient(command=[sys.executable, str(server)]),
        ],
    )


def ask(call) -> bool:
    return input(f"{call.prompt}\n[y/N] ").strip().lower() == "y"


async def work(agent: AIAgent, task: str, approve: Callable[..., bool] = ask) -> str:
    async with agent:
        step = agent.run(task)
        while True:
            try:
                return await step
            except RunPaused as paused:
                decisions = {c.id: await asyncio.to_thread(approve, c) for c in paused.pending}
                step = agent.resume(paused.session, decisions=decisions)


agent = build(Path.cwd())

if __name__ == "__main__":
    print(asyncio.run(work(agent, " ".join(sys.argv[1:]))))
