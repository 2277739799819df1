import pytest
from temporalio.client import Client

from support.postgres import PostgresServer
from support.temporal import temporal_server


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
