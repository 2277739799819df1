"""Models that run on your own machine, with no key and no server to set up."""

from koog_local._client import LocalClient

__all__ = ["LocalClient"]
