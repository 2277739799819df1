"""How the release wrote samples/. It is kept as a record, and is never run again.

cd tests && python -m release.write_samples POSTGRES_URL
"""

import asyncio
import json
import multiprocessing
import signal
import subprocess
import sys
import tempfile

from koog import default_host
from koog.journal import Sessions
from release.stories import SAMPLES, STORIES, knowledge, views


def begin(name, url):
    async def main():
        async with default_host().open_store(url) as store:
            await STORIES[name](store, is_writing=True).begin()

    asyncio.run(main())


def fill(url):
    for name in STORIES:
        process = multiprocessing.get_context("fork").Process(target=begin, args=(name, url))
        process.start()
        process.join()
        is_killed = name.startswith(("Killed", "Served"))
        assert process.exitcode == (-signal.SIGKILL if is_killed else 0), name


async def read(url):
    await knowledge.write_vectors(url)
    await knowledge.write_facts(url)
    async with default_host().open_store(url) as store:
        seen = {name: await views(story(store)) for name, story in STORIES.items()}
        ids = [each.id for each in reversed((await store.list()).sessions)]
        exports = [await Sessions(store).export(id, follow=False) for id in ids]
    return seen, exports


def main(postgres):
    with tempfile.TemporaryDirectory() as folder:
        sqlite = f"sqlite:///{folder}/sample.db"
        fill(sqlite)
        fill(postgres)
        seen, exports = asyncio.run(read(sqlite))
        assert asyncio.run(read(postgres))[0] == seen
        dump = subprocess.check_output(["sqlite3", f"{folder}/sample.db", ".dump"], text=True)
    (SAMPLES / "sqlite.sql").write_text(dump)
    (SAMPLES / "exports.jsonl").write_text("\n".join(exports))
    lines = [f"{json.dumps(name)}: {json.dumps(each)}" for name, each in seen.items()]
    (SAMPLES / "seen.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", postgres], text=True)
    kept = [line for line in dump.splitlines() if not line.startswith(("--", "\\", "SET "))]
    (SAMPLES / "postgres.sql").write_text("".join(f"{line}\n" for line in kept if line))


if __name__ == "__main__":
    main(sys.argv[1])
