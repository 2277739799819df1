"""What every provider needs in order to write a request."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import attrs

from koog.errors import ConfigError
from koog.prompt import Message, ToolCall
from koog.tools import ToolDescriptor

T = TypeVar("T")

_NEWEST = 16
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def dump_json(value: Any) -> bytes:
    """Encode JSON for a request. A lone surrogate, which servers refuse, is sent as `?`."""
    try:
        return _encoder.encode(value).encode(errors="replace")
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(f"The request holds something that is not JSON: {error}.") from error


def encode_all(
    messages: Sequence[Message], key: Hashable, encode: Callable[[Message], T]
) -> list[T]:
    """Return `message.encoded(key, encode)` for each, and quickly for a long conversation."""
    try:  # all but the newest were in the request before
        known = [message._encodings[key] for message in messages[:-_NEWEST]]
    except KeyError:
        known = []
    return known + [message.encoded(key, encode) for message in messages[len(known) :]]


class ToolNames:
    """Stable aliases, used on the wire alone, for tool names that providers refuse."""

    def __init__(self, tools: Iterable[ToolDescriptor]) -> None:
        self._real = {alias: t.name for t in tools if (alias := self.alias(t.name)) != t.name}

    @staticmethod
    @lru_cache(4096)
    def alias(name: str) -> str:
        """Return `name` if every provider accepts it, and else a distinct name that they do."""
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
            return name
        import hashlib

        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
        legal = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)
        return f"{legal[:55]}_{digest}"

    def real(self, alias: str) -> str:
        """Return the name that `alias` stands for."""
        return self._real.get(alias, alias)

    def restore(self, reply: Message) -> Message:
        """Return the reply with real names in its calls."""
        if not self._real:
            return reply
        parts = [
            attrs.evolve(part, tool=self.real(part.tool)) if isinstance(part, ToolCall) else part
            for part in reply.parts
        ]
        return attrs.evolve(reply, parts=parts)
