"""What goes wrong with a server."""

from koog import KoogError


class McpError(KoogError):
    """An MCP server could not be reached, refused a request, or broke the protocol."""

    def __init__(self, message: str, *, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        """The JSON-RPC error code, if the server sent one."""


class Unsent(McpError):
    """The connection was gone before the server saw the request, so any request may be repeated."""


class Lost(McpError):
    """The server may have had the request, and no answer of its own could be read."""
