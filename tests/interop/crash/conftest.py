import multiprocessing
from pathlib import Path

import pytest

from support.postgres import PostgresServer


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/agent.db"
    return request.getfixturevalue("postgres").database(lease=0.2)


@pytest.fixture
def processes(monkeypatch):
    """Makes real processes, quickly: they are forked from one that has done the imports."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=":")
    context = multiprocessing.get_context("forkserver")
    loaded = ["pytest", "support.story", "koog_sqlite", "koog_postgres", "koog_openai", "httpx"]
    context.set_forkserver_preload([*loaded, "httpcore", "anyio._backends._asyncio"])
    yield context
    for child in multiprocessing.active_children():
        child.kill()
        child.join()
