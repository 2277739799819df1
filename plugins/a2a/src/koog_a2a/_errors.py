"""The client's error."""

from koog import KoogError


class A2AError(KoogError):
    """A remote agent could not be reached, refused a call, or sent something malformed."""

    def __init__(self, message: str, *, code: int | None = None, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        """The JSON-RPC code, if the agent gave one: -32001 is an unknown task."""
        self.retryable = retryable
        """Whether the agent was unreachable or overloaded, so that it may answer later."""
