"""The story of `support.story`, whole and under SIGKILL. KOOG_KILLS=200 asks for more kills."""

import asyncio
import itertools
import os
import random
import time

from koog import default_host
from koog.journal import Sessions
from support import story
from support.kills import Log

KILLS = int(os.environ.get("KOOG_KILLS", "15"))


def start(processes, url, session, variables):
    ours, theirs = processes.Pipe()
    process = processes.Process(target=story.live, args=(url, session, variables, theirs))
    process.start()
    assert ours.poll(60)
    return process


def check(url, session, ledger, *, was_killed):
    async def main():
        async with default_host().open_store(url) as store:
            await story.check(Sessions(store), session, Log(ledger), was_killed=was_killed)

    asyncio.run(main())


def test_the_story_survives_kills_at_random_points(url, processes, wire, tmp_path):
    chance = random.Random(16)
    kills = 0
    seconds = 0  # how long a story takes, for which the first is left alone
    for number in itertools.count():
        session = f"story {number}"
        ledger = tmp_path / session
        variables = story.environment(wire, ledger)
        # A fourth death in a row could rightly set a run aside, which is another test's matter.
        most = min(kills + 3, KILLS)
        was_killed = False
        while True:
            process = start(processes, url, session, variables)
            began = time.monotonic()
            process.join(chance.uniform(0, seconds) if number and kills < most else 120)
            if process.exitcode is not None:
                if not was_killed:
                    seconds = time.monotonic() - began
                break
            assert number and kills < most, "the story is stuck"
            process.kill()
            process.join()
            kills += 1
            was_killed = True
        assert process.exitcode == 0
        check(url, session, ledger, was_killed=was_killed)
        if kills == KILLS:
            return
