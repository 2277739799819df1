"""Reading a stream of events into the reply that a plain request would give."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from koog.errors import ProviderUnavailable
from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta, ToolNames
from koog_anthropic._decode import string

_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
    "compaction_delta": "content",
}


class StreamDecoder:
    """Feed it one request's events. Calls are numbered from `first_call`."""

    def __init__(self, names: ToolNames, first_call: int = 0) -> None:
        self._names, self._first_call = names, first_call
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._calls: dict[int, int] = {}
        self._usage: dict[str, Any] = {}
        self._reason: str | None = None
        self._container: Any = None

    def feed(self, event: Mapping[str, Any]) -> Iterator[StreamChunk]:
        match event.get("type"):
            case "content_block_delta":
                yield from self._extend(event["index"], event["delta"])
            case "content_block_start":
                yield from self._start(event["index"], dict(event["content_block"]))
            case "message_start":
                self._count(event["message"].get("usage"))
                self._container = event["message"].get("container")
            case "message_delta":
                self._count(event.get("usage"))
                self._container = event["delta"].get("container") or self._container
                self._reason = event["delta"].get("stop_reason") or self._reason
            case "message_stop":
                self._reason = self._reason or "end_turn"

    @property
    def is_finished(self) -> bool:
        return self._reason is not None

    def reply(self) -> dict[str, Any]:
        if self._reason is None:
            raise ProviderUnavailable("The stream ended before Claude's reply was finished.")
        for (at, field), pieces in self._pieces.items():
            block, whole = self._blocks[at], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + whole
            elif at in self._calls:  # `ToolCall.parse` reads it, and reports what is wrong
                block["input"] = whole or block.get("input")
            else:
                try:
                    block["input"] = json.loads(whole or "{}")
                except ValueError:  # a server's own call that was cut off cannot be sent back
                    del self._blocks[at]
        content = list(self._blocks.values())
        return {
            "content": content,
            "stop_reason": self._reason,
            "usage": self._usage,
            "container": self._container,
        }

    def _start(self, at: int, block: dict[str, Any]) -> Iterator[StreamChunk]:
        if at in self._blocks:
            raise ValueError(f"block {at} starts twice")
        self._blocks[at] = block
        if block["type"] == "tool_use":
            self._calls[at] = self._first_call + len(self._calls)
            name = self._names.real(block.get("name") or "")
            whole = json.dumps(block["input"]) if block.get("input") else None
            yield ToolCallDelta(self._calls[at], block.get("id"), name, whole)
        elif block["type"] in ("text", "thinking"):
            yield from self._tell(at, block["type"], string(block.setdefault(block["type"], "")))

    def _extend(self, at: int, delta: Mapping[str, Any]) -> Iterator[StreamChunk]:
        block = self._blocks[at]
        if field := _FIELDS.get(delta["type"]):
            piece = string(delta[field] or "")
            self._pieces[at, field].append(piece)
            yield from self._tell(at, field, piece)
        elif delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def _tell(self, at: int, field: str, piece: str) -> Iterator[StreamChunk]:
        if piece and field in ("text", "thinking"):
            yield TextDelta(piece) if field == "text" else ReasoningDelta(piece)
        elif piece and at in self._calls:
            yield ToolCallDelta(self._calls[at], arguments_delta=piece)

    def _count(self, usage: Mapping[str, Any] | None) -> None:
        """The figures are running totals, and a later event may leave some out."""
        self._usage |= {key: value for key, value in (usage or {}).items() if value is not None}
