"""An MCP server on stdio that knows the team's conventions."""

import asyncio

from koog_mcp import McpServer


def conventions() -> str:
    """Give the team's coding conventions."""
    return "Never ship with debug on."


if __name__ == "__main__":
    asyncio.run(McpServer([conventions]).serve())
