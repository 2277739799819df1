"""Putting a request together from pieces that are already encoded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from koog.errors import ConfigError
from koog.llm import dump_json, warn
from koog.prompt import Attachment, Message, Text, ToolResult
from koog.tools import ToolDescriptor


class ToolCache:
    """Remembers the encoding of the last set of tools, which rarely changes between requests."""

    def __init__(self, encode: Callable[[ToolDescriptor], Mapping[str, Any]]) -> None:
        self._encode = encode
        self._last: tuple[tuple[ToolDescriptor, ...], list[bytes]] = (), []

    def encode(self, tools: Sequence[ToolDescriptor]) -> list[bytes]:
        if not tools:
            return []
        last = self._last
        if last[0] != (wanted := tuple(tools)):
            last = self._last = wanted, [dump_json(self._encode(tool)) for tool in wanted]
        return last[1]


def add_extras(body: dict[str, Any], extras: Mapping[str, Any]) -> None:
    """Add `additional_properties`, which may override anything but the shape of the exchange."""
    for name in extras.keys() & {"messages", "input", "stream"}:
        raise ConfigError(f"Koog sets {name!r} itself. Remove it from additional_properties.")
    body.update(extras)


def assemble(body: dict[str, Any], key: bytes, items: Iterable[bytes], tools: list[bytes]) -> bytes:
    """Return `body` with `items` under `key`. Tools in `body`, the server's own, follow ours."""
    if "tools" in body:
        tools = [*tools, *map(dump_json, body.pop("tools"))]
    listed = b',"tools":[%b]' % b",".join(tools) if tools else b""
    start = b'%b%b,"%b":[' % (dump_json(body)[:-1], listed, key)
    # One join makes the whole body, since each copy of a long conversation costs time.
    pieces = list(items) or [b""]
    pieces[0] = start + pieces[0]
    pieces[-1] += b"]}"
    return b",".join(pieces)


def output_of(result: ToolResult) -> str:
    """Neither API has a flag for a failed call, so the text has to say it."""
    return f"Error: {result.output}" if result.outcome == "error" else result.output


def text_only(message: Message, provider: str) -> str:
    """The text of a system message or a reply, where neither API has a place for attachments."""
    pieces = []
    for part in message.parts:
        if isinstance(part, Text):
            pieces.append(part.text)
        elif isinstance(part, Attachment) and part.data_for(provider) is None:
            warn("attachment", part.media_type, f"{provider} takes none from the {message.role}")
            pieces.append(f"[An attachment of type {part.media_type} is left out.]")
    return ("" if message.role == "assistant" else "\n").join(pieces)
