"""What a provider tells `HttpClient`: how a reply is asked for and read, and where."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from koog.errors import ProviderError
from koog.llm import Endpoint, StreamChunk
from koog.prompt import Message


class ReportedError(Exception):
    """Raise this for an error inside a 200 reply. The endpoint gives `body` its class."""

    def __init__(self, body: Any, status: int | None = None) -> None:
        self.body = body
        self.status = status


class Exchange(ABC):
    """One reply in one wire format: the request for it, and the reading of what comes back.

    A reply of the wrong shape may raise `KeyError`, `TypeError` and the like while it is read.
    The caller gets a `ResponseError`.
    """

    is_streamed: bool = False
    """Whether the body asks for a stream. Then `feed` reads the reply, and otherwise `read`."""

    @abstractmethod
    def body(self) -> bytes:
        """Return the request's JSON."""

    @abstractmethod
    def read(self, reply: Any) -> None:
        """Read the JSON of a whole reply."""

    @abstractmethod
    def feed(self, frame: Any) -> Sequence[StreamChunk]:
        """Read a frame of a stream, and return its deltas."""

    @property
    @abstractmethod
    def is_finished(self) -> bool:
        """Whether the stream has said how the reply ends. If not, it was broken off."""

    @abstractmethod
    def message(self) -> Message:
        """Return the reply, once it has been read."""

    def frames(self, endpoint: Endpoint, path: str) -> AsyncGenerator[Any, None]:
        """Send the request, and yield its stream's frames. By default, server-sent events."""
        return endpoint.events(path, self.body())

    def goes_on(self) -> bool:
        """Whether the reply needs another request. If so, `body` now gives that one."""
        return False

    def mend(self, error: ProviderError) -> bool:
        """Whether a refused request is worth sending in another form, which `body` now gives."""
        return False


class Route(NamedTuple):
    """An exchange, and where to send it."""

    endpoint: Endpoint
    path: str
    exchange: Exchange


class EmbeddingRoute(NamedTuple):
    """Where to send texts for their vectors, and how."""

    endpoint: Endpoint
    path: str
    encode: Callable[[list[str]], Mapping[str, Any]]
    """Turns a batch of texts into a request's JSON."""
    decode: Callable[[Any], Sequence[Any]]
    """Finds the vectors in a reply's JSON, in the order of the texts."""
    max_texts: int
    max_bytes: float = float("inf")
