"""The agent of the fleet test's workers: `koog worker --agent support.fleet_agent:agent`."""

import asyncio
import os
import signal
from pathlib import Path

from koog import AIAgent, ToolContext, tool
from koog_testing import MockClient, call
from support.crashing import assert_paired
from support.kills import Log

log = Log(Path("log"))


async def act(context: ToolContext, what: str) -> str:
    log.add("effect", [context.session_id, what, os.getpid(), context.deps])
    if (order := Path(f"freeze-{os.getpid()}")).exists():
        order.unlink()
        log.add("frozen in", context.session_id)
        os.kill(os.getpid(), signal.SIGSTOP)
    await asyncio.sleep(0.1)
    return f"did {what}"


async def reply(request):
    assert_paired(request.messages)
    await asyncio.sleep(0.1)
    done = [result.output for message in request.messages for result in message.tool_results]
    last = "risky" if request.messages[0].text == "ask first" else "act"
    rounds = {0: [call("act", what="a"), call("act", what="b")], 2: call(last, what="c")}
    return rounds.get(len(done), ", ".join(done))


def deps(metadata):
    return metadata["tenant"]


@tool(idempotent=True)
async def render(is_fatal: bool) -> str:
    """Take long enough to be running when another call kills the process."""
    await asyncio.sleep(0.3 if is_fatal else 1)
    if is_fatal:
        os.kill(os.getpid(), signal.SIGKILL)
    return "Rendered."


def render_reply(request):
    last = request.messages[-1]
    return "Rendered." if last.tool_results else call("render", is_fatal=last.text == "fatal")


renderer = AIAgent(MockClient(render_reply), model="mock:m", tools=[render])
agent = AIAgent(
    MockClient(reply), model="mock:m", tools=[act, tool(act, name="risky", needs_approval=True)]
)
