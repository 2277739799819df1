"""A run that kills its process is set aside, and the others go on."""

import asyncio
import subprocess
import sys
from pathlib import Path

from koog import AIAgent
from koog_testing import MockClient

AGENT = """
import asyncio, os, signal
from koog import tool
from support.reaching import agent_with

async def poison() -> str:
    await asyncio.sleep(0.1)
    os.kill(os.getpid(), signal.SIGKILL)

async def slow() -> str:
    await asyncio.sleep(0.4)  # so it is in progress whenever the other run kills the process
    return "done"

agent = agent_with(tool(poison, idempotent=True), tool(slow, idempotent=True))
"""


async def test_only_the_run_that_kills_is_set_aside(url, tmp_path, monkeypatch):
    (tmp_path / "poisoned.py").write_text(AGENT)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[2]}")
    koog = Path(sys.executable).with_name("koog")
    command = [koog, "supervise", "--agent", "poisoned:agent", "--store", url, "--once"]
    names = [*"abc", "poison", *"defg"]
    async with AIAgent(MockClient(), model="mock:m", store=url) as agent:
        for name in names:
            await agent.sessions.send(name, "do poison" if name == "poison" else "do slow")
        starts = []
        while not starts or starts[-1].returncode:
            assert len(starts) < 5
            starts.append(subprocess.run(command, capture_output=True, text=True, timeout=100))
            await asyncio.sleep(0.25)  # for the leases to lapse
        found = {info.id: info.status for info in (await agent.sessions.list()).sessions}
    assert found == dict.fromkeys(names, "completed") | {"poison": "set_aside"}
    [line] = [line for line in starts[-1].stderr.splitlines() if "set aside" in line]
    assert "poison" in line
