"""A refund waits for approval. One process pauses and exits, and another finishes the run.

Run it with `ask` and later with `approve` or `deny`. With no argument, it runs `ask` and `approve`.
"""

import asyncio
import subprocess
import sys

from koog import AIAgent, RunPaused, tool

SESSION = "ticket-9"


@tool(needs_approval=True)
def refund(order: int) -> str:
    """Refund an order in full."""
    print(f"Refunding order {order}.")
    return f"Order {order} is refunded."


agent = AIAgent(
    model="openai:gpt-5.4-mini", tools=[refund], store="sqlite:///refunds.db", keep_requests=True
)


async def main(step: str) -> None:
    async with agent:
        if step == "ask":
            try:
                print(await agent.run("Refund order 17.", session=SESSION))
            except RunPaused as paused:
                for call in paused.pending:
                    print(f"Waiting for approval: {call.tool} {call.arguments}")
        else:
            pending = (await agent.session(SESSION)).pending
            decisions = {call.id: step == "approve" for call in pending}
            print(await agent.resume(SESSION, decisions=decisions))


match sys.argv[1:]:
    case []:
        for step in ("ask", "approve"):
            subprocess.run([sys.executable, __file__, step], check=True)
    case ["ask" | "approve" | "deny" as step]:
        asyncio.run(main(step))
    case _:
        sys.exit(__doc__)
