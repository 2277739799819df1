"""The entry point of koog-mcp. It imports nothing but the kernel."""

from koog import hookimpl


@hookimpl
def koog_tools() -> dict[str, str]:
    """`use = "mcp"`: the tools of one MCP server, or of all in an `mcpServers` file."""
    return {"mcp": "koog_mcp._config:create"}


@hookimpl
def koog_interceptors() -> dict[str, str]:
    """`use = "mcp_instructions"`: the servers' instructions, in the system prompt."""
    return {"mcp_instructions": "koog_mcp._instructions:create"}


@hookimpl
def koog_protocols() -> dict[str, str]:
    """`koog serve --protocol mcp`."""
    return {"mcp": "koog_mcp._server:create"}
