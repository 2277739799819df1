"""Mock clients, replay, crash tests and contract suites."""

from koog_testing._mock import MockClient, MockRequest, call

__all__ = ["MockClient", "MockRequest", "call"]
