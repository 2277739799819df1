"""The inspector's first page, on a store of 100,000 sessions over one of 1,000.

PYTHONPATH=tests python tests/benchmarks/inspector.py
"""

import asyncio
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing

from koog_inspector import Inspector
from support.inspecting import Shop, get, page

SIZES = 1000, 100_000
TARGET = 3
# Each copy is older than the one before, as the sessions of a store that has grown are.
COPIED = {
    "koog_sessions": "number + shift, CAST(id || shift AS BLOB), token, entries,"
    " created - shift, updated - shift, appends, summary",
    "koog_entries": "session + shift, seq, line",
    "koog_labels": "session + shift, label, time - shift",
    "koog_marks": "session + shift, mark, seq",
}


async def fill(path, count):
    """Run ten sessions, one of which waits for approval, and copy their rows up to `count`."""
    async with (shop := Shop(store=f"sqlite:///{path}")).agent:
        await shop.pause("paused")
        for number in range(9):
            session = f"done{number}"
            await shop.agent.resume(session, decisions={await shop.pause(session): True})
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TEMP TABLE copies (shift INTEGER PRIMARY KEY)")
        database.executemany("INSERT INTO copies VALUES (?)", zip(range(10, count, 10)))
        for table, columns in COPIED.items():
            original = "number" if table == "koog_sessions" else "session"
            rows = f"SELECT {columns} FROM copies CROSS JOIN {table} WHERE {original} <= 10"
            database.execute(f"INSERT INTO {table} {rows}")
        assert database.execute("SELECT count(*) FROM koog_sessions").fetchone() == (count,)


async def first_page_ms(url):
    """Time all that the page asks as it opens, of a new inspector that has nothing cached."""
    inspector = Inspector(url)
    client = page(inspector)
    start = time.perf_counter()
    listed = (await get(client, "sessions"))["sessions"]
    waiting = await get(client, "approval-count")
    opened = await get(client, "session", key=listed[0]["key"])
    await get(client, "step", key=listed[0]["key"], step=opened["steps"][-1]["id"])
    seconds = time.perf_counter() - start
    await inspector.aclose()
    assert len(listed) == waiting["count"] == 50
    return 1000 * seconds


async def main():
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            await fill(f"{folder}/{size}.db", size)
        urls = [f"sqlite:///{folder}/{size}.db" for size in SIZES]
        samples = [[await first_page_ms(url) for url in urls] for _ in range(21)]
    small, large = (statistics.median(each) for each in zip(*samples, strict=True))
    print(f"{large / small:.2f} ({large:.1f} ms over {small:.1f} ms); the target is {TARGET}")
    return large / small <= TARGET


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
