"""A plugin for `koog serve` in tests. `pay N` pays, waits for the file `open`, and answers."""

import asyncio
import os

from koog import hookimpl, tool
from koog_testing import MockClient, call


def note(file, order):
    with open(file, "a") as output:
        output.write(f"{order}\n")


async def pay(order: int) -> str:
    note("paid.txt", order)
    return "paid"


@tool(idempotent=True)
async def wait() -> str:
    note("waiting.txt", 1)
    while not os.path.exists("open"):
        await asyncio.sleep(0.25)
    return "open"


@tool(needs_approval=True)
async def refund() -> str:
    return "refunded"


def reply(request):
    last = request.messages[-1]
    for result in last.tool_results:
        return call("wait") if result.tool == "pay" else f"It was {result.outcome}."
    if last.text.startswith("pay "):
        return ["Paying now.", call("pay", order=int(last.text[4:]))]
    return call("refund") if last.text == "refund" else f"You said {last.text}"


@hookimpl
def koog_clients():
    return {"shop": lambda host: MockClient(reply, provider="shop")}
