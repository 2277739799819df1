import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from support.clouds import NO_METADATA_SERVICE, isolated
from support.wire import WireServer

os.environ.update(NO_METADATA_SERVICE)  # google-auth reads its switch when it is imported

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all the SDKs that the tests have imported


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def no_cloud(monkeypatch, tmp_path):
    """A machine with no cloud's credentials, on which a test fails if it looks beyond loopback."""
    with isolated(monkeypatch, tmp_path):
        yield monkeypatch


@pytest.fixture
def clock(koog_clock):
    return koog_clock


@pytest.fixture(params=["memory", "sqlite"])
async def indexed_store(request, tmp_path):
    from koog import default_host

    url = (
        "memory:" if request.param == "memory" else f"sqlite:///{tmp_path}/s.db?synchronous=normal"
    )
    async with default_host().open_store(url) as store:
        yield store
