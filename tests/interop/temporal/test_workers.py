"""`koog worker` as real processes, which are killed, frozen and shut down."""

import asyncio
import signal
from collections import Counter

import pytest

from koog import AgentError, RunPaused
from koog_temporal import Fleet
from support.kills import Log
from support.temporal import until
from support.wire import Reply

RUNS = 200


def has_unknown_outcome(session):
    return any(r.outcome == "unknown" for m in session.messages for r in m.tool_results)


async def test_200_runs_finish_while_workers_are_killed_and_frozen(
    client, postgres, spawn, tmp_path
):
    url, log = postgres.database(lease=1), Log(tmp_path / "log")
    options = ["--agent", "support.fleet_agent:agent", "--deps", "support.fleet_agent:deps"]
    options += ["--store", url, "--task-queue", "chaos", "--concurrency", "5"]

    async def in_a_tool(worker):
        seen = len(log.values("effect"))
        await until(lambda: any(pid == worker.pid for _, _, pid, _ in log.values("effect")[seen:]))

    async def kill(worker):
        await in_a_tool(worker)
        worker.kill()
        return spawn(*options)

    async def complete(run):
        try:
            return await run.result()
        except RunPaused as paused:
            decisions = {paused.pending[0].id: True}
            return await (await fleet.resume(run.session, decisions=decisions)).result()

    async with Fleet(client, url, task_queue="chaos", heartbeat=2) as fleet:
        runs = [
            await fleet.submit(
                "go" if n % 5 else "ask first", session=f"s{n}", metadata={"tenant": f"of s{n}"}
            )
            for n in range(RUNS)
        ]
        first, second, frozen = [spawn(*options) for _ in range(3)]
        answers = asyncio.gather(*map(complete, runs))

        (tmp_path / f"freeze-{frozen.pid}").touch()
        await until(lambda: log.values("frozen in"))
        for _ in range(2):
            first, second = await asyncio.gather(kill(first), kill(second))
        # It wakes inside a tool, once another worker has taken that session over.
        async with asyncio.timeout(120):
            while not has_unknown_outcome(await fleet.sessions.get(*log.values("frozen in"))):
                await asyncio.sleep(0.1)
        frozen.send_signal(signal.SIGCONT)
        await until(lambda: "ClaimLost" in (tmp_path / "worker-2").read_text())

        answers = dict(zip([run.session for run in runs], await answers, strict=True))
        sessions = {id: await fleet.sessions.get(id) for id in answers}
        assert len((await fleet.sessions.list(limit=1000)).sessions) == RUNS

    effects = log.values("effect")
    assert max(Counter((session, what) for session, what, *_ in effects).values()) == 1
    assert all(deps == f"of {session}" for session, _, _, deps in effects)
    interrupted = 0
    for id, session in sessions.items():
        assert session.status == "completed"
        if has_unknown_outcome(session):
            interrupted += 1
        else:
            assert answers[id] == "did a, did b, did c"
            assert sorted(what for session, what, *_ in effects if session == id) == [*"abc"]
    assert 1 <= interrupted < RUNS / 2
    print(f"{interrupted} of {RUNS} runs had a call whose outcome is unknown")


async def test_a_worker_runs_an_agent_file_and_ends_cleanly(
    client, postgres, spawn, tmp_path, wire
):
    url = postgres.database()
    (tmp_path / "agent.toml").write_text(f'model = "openai:stand-in"\nstore = "{url}"\n')
    message = {"role": "assistant", "content": "Five."}
    wire.add(Reply({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))
    worker = spawn("--agent", "agent.toml", OPENAI_BASE_URL=wire.url, OPENAI_API_KEY="key")
    async with Fleet(client, url) as fleet:
        assert await (await fleet.submit("2 + 3?")).result() == "Five."
    worker.terminate()
    assert await asyncio.to_thread(worker.wait, 60) == 0
    output = (tmp_path / "worker-0").read_text()
    assert "taking runs" in output and "Traceback" not in output
    assert postgres.password not in output


@pytest.mark.parametrize("way", ["submit", "send"])
async def test_a_run_that_kills_its_worker_is_set_aside(client, postgres, spawn, tmp_path, way):
    url = postgres.database(lease=0.5)
    options = ["--agent", "support.fleet_agent:renderer", "--store", url, "--task-queue", way]
    async with Fleet(client, url, task_queue=way, heartbeat=2) as fleet:

        async def statuses():
            return {each.id: each.status for each in (await fleet.sessions.list()).sessions}

        await fleet.send("bystander", "harmless")
        if way == "submit":
            run = await fleet.submit("fatal", session="killer")
        else:
            await fleet.send("killer", "fatal")
        workers = [spawn(*options)]
        async with asyncio.timeout(240):
            while await statuses() != {"killer": "set_aside", "bystander": "completed"}:
                if workers[-1].poll() is not None:
                    workers.append(spawn(*options))
                await asyncio.sleep(0.05)
        if way == "submit":
            with pytest.raises(AgentError, match=r"died 4 times.*set aside"):
                await run.result()
    assert len(workers) == 5
    [line] = [x for x in (tmp_path / "worker-4").read_text().splitlines() if "was set aside" in x]
    assert "killer" in line
