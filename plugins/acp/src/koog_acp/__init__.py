"""Serve an agent to a code editor, over the Agent Client Protocol."""

from koog_acp._server import AcpServer

__all__ = ["AcpServer"]
