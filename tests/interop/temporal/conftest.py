import os
import subprocess
import sys
from pathlib import Path

import pytest
from temporalio.client import Client

from support.postgres import PostgresServer
from support.temporal import Rig, temporal_server


@pytest.fixture(scope="session")
def temporal():
    with temporal_server() as address:
        yield address


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
async def client(temporal):
    return await Client.connect(temporal)


@pytest.fixture
async def rig(client, postgres):
    rig = Rig(client, postgres.database())
    async with rig.fleet:
        yield rig


@pytest.fixture
def spawn(temporal, tmp_path):
    started = []

    def spawn(*options, **environment):
        with (tmp_path / f"worker-{len(started)}").open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "koog_cli", "worker", "--address", temporal, *options],
                cwd=tmp_path,
                env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), **environment},
                stdout=output,
                stderr=output,
            )
        started.append(process)
        return process

    yield spawn
    for process in started:
        process.kill()
        process.wait()
