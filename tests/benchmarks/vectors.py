"""Exact search of 100,000 vectors of 384 dimensions, against a bare numpy product.

    python tests/benchmarks/vectors.py [memory] [sqlite] [postgres]

In memory, the targets are 1.5 times the bare time and 1.3 times the raw vectors' bytes. The exit
status is 1 if one is missed, or if any store's results differ from numpy's.
"""

import asyncio
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from koog import default_host
from koog_rag import Document

sys.path.insert(0, str(Path(__file__).parents[1]))

COUNT, DIMENSION, BEST, BATCH = 100_000, 384, 10, 1000


def bare(vectors, query):
    scores = vectors @ query
    best = np.argpartition(scores, -BEST)[-BEST:]
    return best[np.argsort(-scores[best])]


async def timed(work):
    started = time.perf_counter()
    return await work, (time.perf_counter() - started) * 1000


async def fill(store, vectors):
    for start in range(0, COUNT, BATCH):
        numbers = range(start, start + BATCH)
        documents = [Document(f"passage {n}", {"team": n % 10}) for n in numbers]
        await store.store_all(documents, vectors[start : start + BATCH])


async def measure(kind, url, vectors, queries):
    async with default_host().open_store(url, "vectors") as store:
        _, filling = await timed(fill(store, vectors))
        _, first = await timed(store.search(queries[0], BEST))
        ours, theirs, filtered = [], [], []
        for query in queries:  # in turns, so that both meet the same load
            started = time.perf_counter()
            expected = bare(vectors, query)
            theirs.append((time.perf_counter() - started) * 1000)
            found, elapsed = await timed(store.search(query, BEST))
            ours.append(elapsed)
            if [each.document.id for each in found] != [f"doc-{n}" for n in expected]:
                sys.exit(f"{kind} disagrees with numpy")
        for query in queries[:15]:
            filtered.append((await timed(store.search(query, BEST, where={"team": 3})))[1])
    ours, theirs, filtered = map(statistics.median, (ours, theirs, filtered))
    print(
        f"{kind}: search {ours:.1f} ms, {ours / theirs:.2f} x numpy's {theirs:.1f} ms; "
        f"first {first:.0f} ms; a tenth by filter {filtered:.1f} ms; filling {filling / 1000:.1f} s"
    )
    return ours / theirs


async def peak_memory(vectors, query):
    """All that filling and searching allocate: vectors, texts, ids, metadata and temporaries."""
    tracemalloc.start()
    store = default_host().open_store("memory:", "vectors")
    await fill(store, vectors)
    await store.search(query, BEST)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"memory: peak {peak / 1e6:.0f} MB, {peak / vectors.nbytes:.2f} x the raw vectors")
    return peak / vectors.nbytes


async def main(kinds):
    vectors = np.random.default_rng(0).standard_normal((COUNT + 100, DIMENSION), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors, queries, missed = vectors[:COUNT], vectors[COUNT:], False
    with ExitStack() as stack:
        if "memory" in kinds:
            missed |= await measure("memory", "memory:", vectors, queries) > 1.5
            missed |= await peak_memory(vectors, queries[0]) > 1.3
        if "sqlite" in kinds:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            await measure("sqlite", f"sqlite:///{folder}/index.db", vectors, queries)
        if "postgres" in kinds:
            from support.postgres import PostgresServer

            server = stack.enter_context(PostgresServer(shared_buffers="512MB"))
            await measure("postgres", server.database(), vectors, queries[:20])
    return "A target was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1:] or ["memory", "sqlite", "postgres"])))
