"""nDCG@10 of each search mode on the Cranfield collection, with the default local model.

    python tests/benchmarks/cranfield.py FOLDER [STORE_URL]

FOLDER holds the collection's `cran.all.1400`, `cran.qry` and `cranqrel`, which are not part of this
project. Each abstract is one document, and is relevant if it has a grade from 1 to 4. The targets
are 0.38 by keyword and 0.425 hybrid. The exit status is 1 if one is missed.
"""

import asyncio
import math
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from koog_rag import Document, EmbeddingStorage

TARGETS = {"vector": 0, "keyword": 0.38, "hybrid": 0.425}
BEST = 10


def texts(path):
    """Return each record's `.W` field by its position, which is what the judgements refer to."""
    records = re.split(r"(?m)^\.I \d+\s*\n", path.read_text())[1:]
    return {str(n): " ".join(each.split(".W", 1)[1].split()) for n, each in enumerate(records, 1)}


def judgements(path):
    relevant = defaultdict(set)
    for line in filter(str.strip, path.read_text().splitlines()):
        query, document, grade = line.split()
        if int(grade) > 0:
            relevant[query].add(document)
    return relevant


def ndcg(found, relevant):
    gain = sum(1 / math.log2(rank + 2) for rank, id in enumerate(found) if id in relevant)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(BEST, len(relevant))))


async def main(folder, store="memory:"):
    abstracts = texts(Path(folder, "cran.all.1400"))
    queries = texts(Path(folder, "cran.qry"))
    relevant = judgements(Path(folder, "cranqrel"))
    missed = False
    async with EmbeddingStorage("local:all-minilm-l6-v2", store=store) as storage:
        await storage.add([Document(text, id=id) for id, text in abstracts.items() if text])
        for mode, target in TARGETS.items():
            scores = []
            for number, query in queries.items():
                hits = await storage.search(query, BEST, mode=mode)
                scores.append(ndcg([each.document.id for each in hits], relevant[number]))
            print(f"{mode}: {statistics.mean(scores):.4f}", flush=True)
            missed |= statistics.mean(scores) < target
    return "A target was missed." if missed else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
