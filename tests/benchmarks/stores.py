"""Journal writes per second, and the size and resume time of a long run, on each store.

    python tests/benchmarks/stores.py [POSTGRESQL_URL]

Without a URL it starts a PostgreSQL of its own, with fsync on. The database that a URL names must
be one for scratch. The exit status is 1 if resuming after 2,000 steps takes a second or more.
"""

import asyncio
import contextlib
import os
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from koog import RunPaused, default_host
from koog.journal import Entry
from support.long_run import long_agent
from support.postgres import PostgresServer

SECONDS = 2
DATA = {"text": "x" * 250}


async def writes_per_second(url, sessions):
    """Each session waits for one write of two entries before the next, as a run does."""
    async with default_host().open_store(url) as store:
        claims = await asyncio.gather(*[store.claim(uuid.uuid4().hex) for _ in range(sessions)])
        start = time.perf_counter()

        async def write(claim):
            count = 0
            while time.perf_counter() < start + SECONDS:
                seqs = (2 * count + 1, 2 * count + 2)
                await claim.append([Entry(n, "run", "/node#1", "bench:x", 1.0, DATA) for n in seqs])
                count += 1
            return count

        rate = sum(await asyncio.gather(*map(write, claims))) / (time.perf_counter() - start)
        await asyncio.gather(*[claim.release() for claim in claims])
        return rate


async def long_run(url, steps):
    """Return the session, its pending call, and a step's milliseconds of time and of our CPU."""
    async with long_agent(url, steps) as agent:
        await agent.sessions.list()
        start, cpu = time.perf_counter(), time.process_time()
        try:
            await agent.run("Count.", session=uuid.uuid4().hex)
        except RunPaused as paused:
            spent = time.perf_counter() - start, time.process_time() - cpu
            return paused.session, paused.pending[0].id, *[each / steps * 1e3 for each in spent]
    raise AssertionError("the run did not pause")


async def resume_seconds(url, session, call):
    """From a new agent with no connection, to the answer."""
    start = time.perf_counter()
    async with long_agent(url, 0) as agent:
        assert await agent.resume(session, decisions={call: True}) == "Done."
        return time.perf_counter() - start


def fsync_milliseconds(folder):
    times = []
    with open(f"{folder}/probe", "wb", buffering=0) as file:
        for _ in range(200):
            start = time.perf_counter()
            file.write(b"x" * 4096)
            os.fsync(file.fileno())
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


async def main(folder, postgres):
    print(f"{os.cpu_count()} cores, one fsync takes {fsync_milliseconds(folder):.2f} ms")
    for steps in (200, 2000):
        await long_run(f"sqlite:///{folder}/{steps}.db?synchronous=normal", steps)
        print(f"{steps} steps leave {os.path.getsize(f'{folder}/{steps}.db'):,} bytes in SQLite")
    print(
        "| Store | Writes/s, 1 run | 50 runs | 500 runs | One step | Its CPU | Resume after 2,000 |"
    )
    slowest = 0
    for name, url in {
        "SQLite": f"sqlite:///{folder}/full.db",
        "SQLite, synchronous=normal": f"sqlite:///{folder}/normal.db?synchronous=normal",
        "PostgreSQL": postgres,
    }.items():
        rates = [f"{await writes_per_second(url, sessions):,.0f}" for sessions in (1, 50, 500)]
        session, call, step, cpu = await long_run(url, 2000)
        slowest = max(slowest, resume := await resume_seconds(url, session, call))
        cells = [name, *rates, f"{step:.1f} ms", f"{cpu:.1f} ms", f"{resume:.2f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)
    return slowest >= 1


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        given = sys.argv[1:] or [stack.enter_context(PostgresServer(fsync="on")).url(prepare=1)]
        sys.exit(asyncio.run(main(stack.enter_context(tempfile.TemporaryDirectory()), given[0])))
