"""An agent for tests of the koog command. Its model does what the prompt's first word says."""

import asyncio
import time
from itertools import takewhile
from pathlib import Path

from koog import AIAgent, tool
from koog.errors import RequestRejected
from koog_chat import AskUser
from koog_testing import MockClient, call


@tool(needs_approval=True)
def refund(order: str) -> str:
    """Pay an order back."""
    with Path("refunds.txt").open("a") as file:
        file.write(f"{order}\n")
    return f"refunded {order}"


@tool
def echo(text: str) -> str:
    """Repeat some text, and print it too."""
    print("noise from a tool")
    return text


@tool
def block() -> None:
    """Hold a thread for a long time."""
    print("blocking", flush=True)
    time.sleep(600)


async def reply(request):
    last = request.messages[-1]
    if not last.text:
        since = [*takewhile(lambda message: message.tool_results, reversed(request.messages))]
        return "Result: " + ", ".join(r.output for m in since[::-1] for r in m.tool_results)
    word, _, rest = last.text.partition(" ")
    match word:
        case "refund":
            return [call("refund", order=order) for order in rest.split()]
        case "echo":
            return ["One moment.", call("echo", text=rest)]
        case "ask":
            return call("ask_user", question=rest)
        case "sh":
            return call("execute_shell_command", command=rest)
        case "block":
            return call("block")
        case "fail":
            return RequestRejected(f"The model says no:\n{rest}")
        case "crash":
            return ZeroDivisionError("a bug")
        case "recall":
            return "Heard: " + "; ".join(m.text for m in request.messages if m.role == "user")
        case "think":
            print("thinking", flush=True)
            await asyncio.sleep(600)
    return last.text + "".join(f" [{each.name}]" for each in last.attachments)


agent = AIAgent(MockClient(reply), model="mock:m", tools=[refund, echo, block, AskUser()])
