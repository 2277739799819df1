"""The tools of the story. The file in STORY_LEDGER stands for the services that they call."""

import asyncio
import json
import os
from datetime import timedelta

from koog import ToolContext, tool


async def tell_service(kind, value):
    """Each line is one write, so a kill loses none. The pause lets a kill fall inside the call."""
    with open(os.environ["STORY_LEDGER"], "a") as ledger:
        ledger.write(f"{json.dumps([kind, value])}\n")
    await asyncio.sleep(0.01)


@tool(idempotent=True)
async def collect(order: int, context: ToolContext) -> str:
    """Send an invoice, and wait for the payment."""
    await context.step("invoice", lambda: tell_service("invoice", context.idempotency_key))
    await context.sleep(float(os.environ.get("STORY_SLEEP", "0.05")))
    payment = await context.wait_for("paid", timeout=timedelta(days=3))
    return f"Paid {payment['cents']}."


async def take_back(arguments, result):
    await tell_service("undo", arguments["cents"])


@tool(
    needs_approval=True,
    approver="staff",
    approval_timeout=timedelta(days=2),
    background=True,
    undo=take_back,
)
async def refund(order: int, cents: int) -> str:
    """Refund an order."""
    await tell_service("refund", cents)
    return f"Refunded {cents}."
