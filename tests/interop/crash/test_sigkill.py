"""Kill real processes at random moments, and resume their runs in new ones.

KOOG_KILLS sets the kills for each store, KOOG_SCENARIOS the scenarios (with commas), and KOOG_SEED
the seed of the delays. `pytest -rP` shows what the kills hit.
"""

import asyncio
import itertools
import os
import random
import signal
from collections import Counter

import pytest

from koog import default_host
from koog.journal import MemoryStore, Sessions
from support import kills
from support.crashing import assert_paired

KILLS = int(os.environ.get("KOOG_KILLS", 30 if os.environ.get("CI") else 200))
NAMES = os.environ.get("KOOG_SCENARIOS", ",".join(kills.SCENARIOS)).split(",")
SEED = int(os.environ.get("KOOG_SEED", 0))


def live(processes, name, url, session, log, fuse=None):
    """Run one process, kill it `fuse` seconds after it has the session, and say if it finished."""
    ours, theirs = processes.Pipe(duplex=False)
    process = processes.Process(target=kills.live, args=(name, url, session, log, theirs))
    process.start()
    theirs.close()
    with ours:
        assert ours.poll(120)
    process.join(120 if fuse is None else fuse)
    process.kill()
    process.join()
    assert process.exitcode in ((0,) if fuse is None else (0, -signal.SIGKILL)), session
    return bool(log.values("finished"))


async def read(url, session):
    async with default_host().open_store(url) as store:
        return await Sessions(store).get(session), await store.read(session)


def check(name, url, session, log):
    """Assert every promise about a finished run, and return how many replies it stored."""
    expected = kills.SCENARIOS[name](MemoryStore(), None)
    [finished], effects = log.values("finished"), log.values("effect")
    state, entries = asyncio.run(read(url, session))
    assert state.status == "completed", session
    assert_paired(state.messages)
    assert len(effects) == len(set(effects)), session
    assert set(effects) <= set(expected.effects), session
    if not finished["unknown"]:
        assert finished["answer"] == expected.answer, session
        assert sorted(effects) == sorted(expected.effects), session
    replies = [entry.path for entry in entries if entry.type == "model"]
    assert len(replies) == len(set(replies)), session
    assert set(replies) <= set(log.values("asked")), session
    assert log.values("asked again") == [], session
    if url.startswith("sqlite"):
        assert log.values("busy") == [], "a dead owner's claim lapses at once"
    return len(replies)


@pytest.mark.timeout(300 + 5 * KILLS)
def test_every_killed_run_finishes_and_does_nothing_twice(url, processes, tmp_path):
    chance, tally, calm = random.Random(SEED), Counter(), {}
    for number, name in enumerate(itertools.cycle(NAMES)):
        if tally["kills"] >= KILLS and number >= len(NAMES):
            break
        if name not in calm:
            log = kills.Log(tmp_path / name)
            assert live(processes, name, url, name, log)
            [finished] = log.values("finished")
            assert not finished["unknown"]
            calm[name] = finished["seconds"], check(name, url, name, log)
        seconds, replies = calm[name]
        session = f"{name}-{number}"
        log = kills.Log(tmp_path / session)
        for fuse in [*[chance.uniform(0, seconds) for _ in range(3)], None]:
            if live(processes, name, url, session, log, fuse):
                break
            tally["kills"] += 1
        stored, unknown = check(name, url, session, log), log.values("finished")[0]["unknown"]
        assert unknown or stored == replies, session
        tally["runs"] += 1
        tally["runs with an unknown outcome"] += unknown
        tally["replies lost before they were stored"] += len(log.values("asked")) - stored
    print(dict(tally))
