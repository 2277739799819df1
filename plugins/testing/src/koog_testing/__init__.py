"""Mock clients, replay and crash tests. The contract suites are in `clients` and `stores`."""

from koog_testing._clock import Clock
from koog_testing._crashes import Effects, RepeatedEffect, crash_at_every_write
from koog_testing._mock import MockClient, MockRequest, call
from koog_testing._recording import Recording
from koog_testing._replay import Divergence, replay

__all__ = [
    "Clock",
    "Divergence",
    "Effects",
    "MockClient",
    "MockRequest",
    "Recording",
    "RepeatedEffect",
    "call",
    "crash_at_every_write",
    "replay",
]
