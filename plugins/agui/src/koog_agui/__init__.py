"""Serve an agent to AG-UI clients."""

from koog_agui._endpoint import AguiEndpoint

__all__ = ["AguiEndpoint"]
