"""An agent that waits, for tests of the koog command. The prompt is `TOOL NUMBER`, or is echoed."""

import asyncio
from datetime import timedelta
from pathlib import Path

from koog import AIAgent, ToolContext, ToolError, tool
from koog_testing import MockClient, call


def write_down(line):
    with Path("ledger").open("a") as file:
        file.write(f"{line}\n")
    return line


@tool(idempotent=True)
async def collect(cents: int, context: ToolContext) -> str:
    """Sleep for a day, and wait for a payment."""
    await context.sleep(timedelta(days=1))
    return f"paid {await context.wait_for('paid', timeout=timedelta(days=3))}"


@tool(needs_approval=True, approver="staff", approval_timeout=timedelta(days=2), background=True)
def refund(cents: int) -> str:
    """Pay money back."""
    return write_down(f"refund {cents}")


def give_back(arguments, result):
    if not arguments["cents"]:
        raise ToolError("There is nothing to give back.")
    write_down(f"give back {arguments['cents']}")


@tool(needs_approval=lambda cents: cents > 100, undo=give_back)
def charge(cents: int) -> str:
    """Take money."""
    return write_down(f"charge {cents}")


@tool
async def work(cents: int) -> str:
    """Go on until the file `done` is there."""
    write_down("working")
    while not Path("done").exists():
        await asyncio.sleep(0.01)
    return write_down("worked")


def reply(request):
    last = request.messages[-1]
    word, _, number = last.text.partition(" ")
    if number.isdigit():
        return call(word, cents=int(number))
    return last.text or f"Result: {last.tool_results[-1].output}"


tools = [collect, refund, charge, work]
agent = AIAgent(MockClient(reply), model="mock:m", tools=tools, name="billing")
