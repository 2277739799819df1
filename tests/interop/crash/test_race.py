import asyncio

from koog import default_host
from koog.journal import Sessions
from support import kills
from support.crashing import assert_paired

RACERS, TURNS = 8, 5


def test_eight_processes_race_for_one_session(url, processes, tmp_path):
    url = url.replace("lease=0.2", "lease=60")  # nobody dies here, however busy the machine is
    log, barrier = kills.Log(tmp_path / "log"), processes.Barrier(RACERS)
    racers = [
        processes.Process(target=kills.race, args=(url, racer, TURNS, log, barrier))
        for racer in range(RACERS)
    ]
    for racer in racers:  # the database is empty, so they race to make its tables too
        racer.start()
    for racer in racers:
        racer.join(200)
    assert [racer.exitcode for racer in racers] == [0] * RACERS
    assert log.values("busy")

    async def read():
        async with default_host().open_store(url) as store:
            return await Sessions(store).get("contested"), await store.read("contested")

    session, entries = asyncio.run(read())
    assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
    assert_paired(session.messages)
    jobs = [message.text for message in session.messages[::4]]
    expected = ["shared", *[f"{racer}.{turn}" for racer in range(RACERS) for turn in range(TURNS)]]
    assert sorted(jobs) == sorted(expected)
    assert [message.text for message in session.messages[3::4]] == jobs
    assert log.values("tool") == [[way, job] for job in jobs for way in ("in", "out")]
