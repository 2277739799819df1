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


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def no_cloud(monkeypatch, tmp_path):
    """A machine with no cloud's credentials, on which a test fails if it looks beyond loopback."""
    with isolated(monkeypatch, tmp_path):
        yield monkeypatch
