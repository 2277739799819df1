"""Agent2Agent protocol client and server."""
