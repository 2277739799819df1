"""An agent whose model notes each request in a file, and hangs where the test will kill it."""

import asyncio
from pathlib import Path

from support.evaluating import refunder, saying, till


async def model(request):
    last = request.messages[-1]
    heard = last.tool_results[0].output if last.tool_results else last.text
    with open("requests.log", "a") as log:
        print(heard, file=log)
    if heard == "paid 3" and Path("hang").exists():
        print("hanging", flush=True)
        await asyncio.Event().wait()
    return refunder(request)


agent = saying(model, tools=[till()[0]])
