import pytest

from koog import AIAgent
from koog_testing import MockClient
from support.crashing import assert_paired


@pytest.fixture
def make():
    """Make an agent on a script. Every request that it sends must be well paired."""
    clients = []

    def make(script=(), **settings):
        clients.append(MockClient(script))
        agent = AIAgent(clients[-1], **{"model": "mock:m", **settings})
        agent.requests = clients[-1].requests
        return agent

    yield make
    for client in clients:
        for request in client.requests:
            assert_paired(request.messages)
