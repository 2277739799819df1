"""PostgreSQL's HNSW index on 200,000 vectors of 384 dimensions, against its exact search.

    python tests/benchmarks/hnsw.py [COUNT]

The targets are a recall@10 of 0.95, in a tenth of the exact search's time, and 10 hits under
every filter. The exit status is 1 if one is missed.

The vectors imitate embeddings of text: they gather in overlapping topics, and the variance of
their n-th principal component falls as 1/n. Uniformly random vectors have no near neighbours to
find, and no index helps with them.
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from koog import default_host
from koog_rag import Document

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.postgres import PostgresServer

DIMENSION, TOPICS, QUERIES, BEST, BATCH = 384, 2000, 100, 10, 1000
FILTERS = {"no filter": None, "a tenth": {"tenth": 3}, "a thousandth": {"thousandth": 3}}


def embeddings(count):
    chance = np.random.default_rng(0)
    topics = chance.standard_normal((TOPICS, DIMENSION), np.float32)
    vectors = chance.standard_normal((count, DIMENSION), np.float32)
    vectors += topics[chance.integers(TOPICS, size=count)]
    vectors /= np.sqrt(np.arange(1, DIMENSION + 1, dtype=np.float32))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def fill(store, vectors):
    for start in range(0, len(vectors), BATCH):
        part = vectors[start : start + BATCH]
        numbers = range(start, start + len(part))
        about = [{"tenth": n % 10, "thousandth": n % 1000} for n in numbers]
        await store.store_all([Document("passage", each) for each in about], part)


async def search_all(store, queries, where):
    """Return each query's ids, and the median time in milliseconds."""
    found, times = [], []
    for query in queries:
        started = time.perf_counter()
        hits = await store.search(query, BEST, min_score=-1, where=where)
        times.append((time.perf_counter() - started) * 1000)
        found.append({each.document.id for each in hits})
    return found, statistics.median(times)


async def main(count):
    vectors = embeddings(count + QUERIES)
    queries = vectors[count:]
    missed = False
    with PostgresServer(shared_buffers="1GB") as server:
        url = server.database()
        async with default_host().open_store(url, "vectors") as store:
            await fill(store, vectors[:count])
            server.sql(url, "VACUUM ANALYZE")
            started = time.perf_counter()
            await store.build_approximate_index()
            print(f"building: {time.perf_counter() - started:.0f} s", flush=True)
            near = {name: await search_all(store, queries, FILTERS[name]) for name in FILTERS}
            await store.drop_approximate_index()
            for name, where in FILTERS.items():
                found, fast = near[name]
                exact, slow = await search_all(store, queries, where)
                shared = sum(len(ours & true) for ours, true in zip(found, exact, strict=True))
                recall = shared / (BEST * QUERIES)
                print(f"{name}: recall {recall:.3f}; {fast:.1f} ms against {slow:.1f} ms exact")
                missed |= any(len(each) < BEST for each in found)
                missed |= where is None and (recall < 0.95 or fast > slow / 10)
    return "A target was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 200_000)))
