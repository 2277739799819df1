"""The story of `support.story` on `koog worker`. KOOG_FLEET_KILLS=9 asks for more kills."""

import asyncio
import itertools
import os
import random
import time

from koog import AIAgent
from support import story
from support.kills import Log
from support.temporal import Rig, until

KILLS = int(os.environ.get("KOOG_FLEET_KILLS", "1"))


async def test_the_story_sleeps_on_a_timer_and_survives_kills(
    client, postgres, spawn, wire, tmp_path, monkeypatch
):
    url = postgres.database(lease=1)
    rig, ledger = Rig(client, url), tmp_path / "ledger"
    for name, value in story.environment(wire, ledger).items():
        monkeypatch.setenv(name, value)
    options = ["--agent", str(story.AGENT_FILE), "--store", url, "--task-queue", rig.queue]
    options += ["--heartbeat", "2"]
    chance = random.Random(16)

    async def until_the_story_moves(session, telling):
        """Four kills at one place would rightly have the run set aside."""
        before = await rig.said(session)
        while await rig.said(session) == before and not telling.done():
            await asyncio.sleep(0.01)

    async def assert_sleep_holds_no_worker(session):
        await until(lambda: rig.is_on_a_timer(session))
        info = await rig.fleet.sessions.info(session)
        assert (info.status, info.signals) == ("paused", ())
        assert info.wake_at > time.time()

    worker = spawn(*options, STORY_SLEEP="4")
    kills = 0
    async with rig.fleet, AIAgent.from_file(story.AGENT_FILE, store=url) as agent:
        for number in itertools.count():
            session, kills_before = f"story {number}", kills
            ledger.write_text("")
            telling = asyncio.create_task(story.tell(agent, session, Log(ledger)))
            if number == 0:
                await assert_sleep_holds_no_worker(session)
                await rig.until_said(session, "Noted: Paid 500.")
            while kills < KILLS and not telling.done():
                await asyncio.wait_for(until_the_story_moves(session, telling), 120)
                await asyncio.sleep(chance.uniform(0, 0.3 if kills else 0.05))
                if not telling.done():
                    worker.kill()
                    worker = spawn(*options)
                    kills += 1
            await asyncio.wait_for(telling, 120)
            await story.check(agent.sessions, session, Log(ledger), was_killed=kills > kills_before)
            if kills == KILLS:
                break
    print(f"{kills} kills in {number + 1} stories")
