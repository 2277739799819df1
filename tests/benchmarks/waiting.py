"""What sleeping sessions cost a supervisor, and how soon it wakes them: `nox -s bench_waiting`."""

import argparse
import asyncio
import multiprocessing
import random
import re
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from koog import AIAgent, RunPaused, ToolContext, tool
from koog_supervisor import Supervisor
from koog_testing import MockClient, call

IDLE_SECONDS = 20
SAMPLES = 40
WOKEN = 2000


def agent_on(url, name, woken=lambda lateness: None):
    """Its input is "sleep" and a time, or "listen" and any number."""

    @tool(idempotent=True)
    async def wait(how: str, until: float, context: ToolContext) -> None:
        if how == "sleep":
            await context.sleep(until - time.time())
        else:
            until = await context.wait_for("go")
        woken(time.time() - until)

    def reply(request):
        client.requests.clear()
        last = request.messages[-1]
        if last.tool_results:
            return "Done."
        how, until = last.text.split()
        return call("wait", how=how, until=float(until))

    client = MockClient(reply)
    return AIAgent(client, model="mock:m", tools=[wait], store=url, name=name)


async def put_to_sleep(agent, sessions, input):
    queue = iter(sessions)

    async def work():
        for session in queue:
            with suppress(RunPaused):
                await agent.run(input, session=session)

    await asyncio.gather(*[work() for _ in range(100)])


async def fill(url, start, count):
    """A tenth of the sleepers also have a message and a signal that must wait."""
    async with agent_on(url, "sleeper") as agent:
        sessions = [f"sleeper {number}" for number in range(start, count)]
        await put_to_sleep(agent, sessions, f"sleep {time.time() + 30 * 86_400}")
        for session in sessions[::10]:
            await agent.sessions.send(session, "Any news?")
            await agent.sessions.signal(session, "early")
        await Supervisor(agent, max_runs=100).settle()


def idle(url, results):
    async def main():
        async with agent_on(url, "sleeper") as agent, Supervisor(agent):
            await asyncio.sleep(2)
            start = time.process_time()
            await asyncio.sleep(IDLE_SECONDS)
            cpu = (time.process_time() - start) / IDLE_SECONDS * 1000
        peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
        results.put((cpu, int(peak[1]) / 1024))

    asyncio.run(main())


def supervise(url, results):
    async def main():
        async with agent_on(url, "waker", results.put) as agent, Supervisor(agent):
            results.put(None)
            await asyncio.Event().wait()

    asyncio.run(main())


async def delays(url, results):
    """The supervisor is in another process."""
    chance = random.Random(1)
    found = {"sleep": [], "listen": []}
    # On a busy machine a deadline may pass before its run pauses, and then this agent reports it.
    async with agent_on(url, "waker", results.put) as agent:
        for number in range(SAMPLES):
            await put_to_sleep(agent, [f"sleep {number}"], f"sleep {time.time() + 0.6}")
            found["sleep"].append(await asyncio.to_thread(results.get))
            await put_to_sleep(agent, [f"listen {number}"], "listen 0")
            await asyncio.sleep(chance.uniform(0.3, 0.55))  # out of step with its polling
            await agent.sessions.signal(f"listen {number}", "go", time.time())
            found["listen"].append(await asyncio.to_thread(results.get))
    return found


async def rate(url):
    woken = []
    async with agent_on(url, "crowd", woken.append) as agent:
        sessions = [f"crowd {number}" for number in range(WOKEN)]
        await put_to_sleep(agent, sessions, "listen 0")
        await asyncio.gather(*[agent.sessions.signal(each, "go", 0) for each in sessions])
        start = time.perf_counter()
        await Supervisor(agent).settle()
        assert len(woken) == WOKEN
        return WOKEN / (time.perf_counter() - start)


def measure(name, url, many):
    processes = multiprocessing.get_context("spawn")
    results = processes.Queue()
    costs = []
    for start, count in (0, 100), (100, many):
        asyncio.run(fill(url, start, count))
        processes.Process(target=idle, args=(url, results)).start()
        costs.append(results.get())
    for what, few, all in zip(["CPU, ms a second", "memory, MB"], *costs, strict=True):
        print(f"| {name} | Idle {what} | {all / few:.2f} ({all:.1f} over {few:.1f}) |", flush=True)

    supervisor = processes.Process(target=supervise, args=(url, results), daemon=True)
    supervisor.start()
    results.get()
    for how, found in asyncio.run(delays(url, results)).items():
        middle, worst = statistics.median(found) * 1000, max(found) * 1000
        print(
            f"| {name} | Delay after {how}, ms | {middle:.0f} (at most {worst:.0f}) |", flush=True
        )
    supervisor.kill()
    print(f"| {name} | Runs woken and finished a second | {asyncio.run(rate(url)):.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="needs `postgres` on PATH")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.postgres:
            from support.postgres import PostgresServer

            measure(
                "PostgreSQL", stack.enter_context(PostgresServer()).database(), options.sessions
            )
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            measure("SQLite", f"sqlite:///{folder}/agent.db", options.sessions)


if __name__ == "__main__":
    main()
