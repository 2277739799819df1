"""One sample, in a fresh process: `python -m peers.sample SUBJECT SCENARIO URL` prints JSON."""

import asyncio
import gc
import importlib
import json
import os
import sys
import time

added = 0


async def add(a: int, b: int) -> int:
    """Add two integers."""
    global added
    added += 1
    return a + b


def subject(steps=0, words=0, delay=0):
    module = importlib.import_module(f"peers.subjects.{sys.argv[1]}")
    return module.Subject(sys.argv[3], f"{steps}-{words}-{delay}", add)


def megabytes(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


async def cpu(work, expected, calls=0):
    """The CPU seconds of `work`, whose answer and number of tool calls are checked."""
    before, start = added, time.process_time()
    answer = await work
    seconds = time.process_time() - start
    assert answer == expected and added - before == calls, (str(answer)[:200], added - before)
    return seconds


async def cold():
    await cpu(subject(1).run(), "done", 1)
    return {"cold": time.process_time()}


async def loop(steps, runs):
    await subject(2).run()
    agent = subject(steps)
    if runs > 1:
        await agent.run()
    seconds = sum([await cpu(agent.run(), "done", steps) for _ in range(runs)])
    return {f"loop{steps}": seconds * 1e3 / (runs * (steps + 1))}


async def stream():
    async def listen(agent):
        return [text async for text in agent.stream()]

    await listen(subject(words=50))
    return {"stream": await cpu(listen(subject(words=5000)), ["tok "] * 5000) * 1e6 / 5000}


async def concurrent():
    async def crowd():
        return await asyncio.gather(*[agent.run() for _ in range(500)])

    await (agent := subject(3, delay=200)).run()
    return {"concurrent": await cpu(crowd(), ["done"] * 500, 1500), "memory": megabytes("VmHWM")}


async def node():
    await (count := subject().counter(1000))()
    return {"node": await cpu(count(), 1000) * 1e6 / 1000}


async def stored():
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        for steps in 2, 200:
            async with subject(steps).stored(path := f"{folder}/{steps}.db") as run:
                seconds = await cpu(run(), "done", steps)
        return {"stored": seconds * 1e3 / 200, "database": os.path.getsize(path) / 1e6}


async def soak():
    agent, readings = subject(1), {}
    for number in range(1, 50_001):
        assert await agent.run() == "done"
        if number in (5_000, 50_000):
            gc.collect()
            readings[f"after{number}"] = megabytes("VmRSS")
    return readings


SCENARIOS = {
    "cold": cold,
    "loop10": lambda: loop(10, 10),
    "loop200": lambda: loop(200, 1),
    "loop2000": lambda: loop(2000, 1),
    "stream": stream,
    "concurrent": concurrent,
    "node": node,
    "stored": stored,
    "soak": soak,
}


async def main():
    print(f"\n{json.dumps(await SCENARIOS[sys.argv[2]]())}", flush=True)
    os._exit(0)  # shutting down is not measured


if __name__ == "__main__":
    asyncio.run(main())
