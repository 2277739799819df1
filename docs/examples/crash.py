"""An agent is killed in the middle of its work, resumes, and repeats nothing.

Its model is scripted, so this needs no key and no download.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from koog import AIAgent, tool
from koog_testing import MockClient, call

PLAN = [call("charge", cents=4200), call("pack"), call("ship"), "Order 17 is on its way."]


def happen(what: str) -> None:
    print(f"  {what}", flush=True)
    with open("world.log", "a") as world:
        print(what, file=world)


@tool
def charge(cents: int) -> str:
    """Charge the customer's card."""
    happen("the card is charged")
    return "charged"


@tool(idempotent=True)  # looking again does no harm, so this one may start again
def pack() -> str:
    """Wait until the warehouse has packed the order."""
    print("  waiting for the warehouse", flush=True)
    time.sleep(1)
    return "packed"


@tool
def ship() -> str:
    """Hand the parcel to the carrier."""
    happen("the parcel is shipped")
    return "shipped"


def model(request):
    done = sum(len(message.tool_results) for message in request.messages)
    happen(f"the model is paid for reply {done + 1}")
    return PLAN[done]


def work() -> None:
    tools = [charge, pack, ship]
    agent = AIAgent(MockClient(model), model="mock:shop", tools=tools, store="sqlite:///agent.db")
    # The same request_id finds the run that was begun, and goes on with it.
    answer = agent.run_sync("Send order 17.", session="order-17", request_id="send")
    print(f"  answer: {answer}")


def main() -> None:
    command = [sys.executable, os.path.abspath(__file__), "work"]
    with tempfile.TemporaryDirectory() as folder:
        print("The first process:", flush=True)
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as first:
            for line in first.stdout:
                print(line, end="")
                if "waiting" in line:
                    first.kill()
        print("  killed with SIGKILL\nThe second process:", flush=True)
        subprocess.run(command, cwd=folder, check=True)
        happened = Path(folder, "world.log").read_text().splitlines()
    repeats = len(happened) - len(set(happened))
    print(f"{len(happened)} things happened, and {repeats} of them twice.")
    sys.exit(repeats)


if __name__ == "__main__":
    if sys.argv[1:] == ["work"]:
        work()
    else:
        main()
