import pytest
from hypothesis import HealthCheck, settings

from support.wire import WireServer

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
