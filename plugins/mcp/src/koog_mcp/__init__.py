"""Model Context Protocol client and server."""

from koog_mcp._client import McpClient, McpTool, mcp_tool_registry
from koog_mcp._config import McpConfig
from koog_mcp._content import parse_tool
from koog_mcp._errors import McpError
from koog_mcp._instructions import McpInstructions
from koog_mcp._server import McpServer

__all__ = [
    "McpClient",
    "McpConfig",
    "McpError",
    "McpInstructions",
    "McpServer",
    "McpTool",
    "mcp_tool_registry",
    "parse_tool",
]
