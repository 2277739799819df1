"""Time `koog serve` as it takes on many streams, is killed, and resumes them. Needs Linux.

The model is a mock, and the store is SQLite. Run: python tests/benchmarks/serving.py [streams]
"""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.serving import client, eventually, koog_serve, write_agent


def cost(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20


async def hold(url, order):
    with suppress(httpx.TransportError):
        async with client(url) as http:
            await http.post("/", json={"message": f"pay {order}", "stream": True})


async def report(label, process, file, count):
    began, (cpu, memory) = time.perf_counter(), cost(process)
    await eventually(lambda: file.exists() and len(file.read_text().split()) == count, 300)
    cpu_after, memory_after = cost(process)
    print(
        f"{label}: {time.perf_counter() - began:.1f} s, {cpu_after - cpu:.1f} s of server CPU, "
        f"{memory:.0f} to {memory_after:.0f} MiB"
    )


async def main(folder, streams):
    with koog_serve(write_agent(folder)) as (process, url):
        held = asyncio.gather(*(hold(url, order) for order in range(streams)))
        await report(f"{streams} streams begun", process, folder / "waiting.txt", streams)
    await held
    with koog_serve(folder) as (process, url):
        await report(f"{streams} runs resumed", process, folder / "waiting.txt", 2 * streams)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 500))
