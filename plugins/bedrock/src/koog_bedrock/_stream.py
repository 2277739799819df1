"""Reading AWS's binary event stream into the reply that a plain request would give."""

import json
from collections import defaultdict
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Any

from botocore.eventstream import EventStreamBuffer, ParserError

from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta, ToolNames
from koog.provider import ReportedError
from koog_bedrock._reply import is_bedrocks_own, string

# The statuses that these would have had, if the stream had not begun.
_STATUSES = {"throttlingException": 429, "validationException": 400}


async def events_in(pieces: AsyncGenerator[bytes, None]) -> AsyncGenerator[tuple[str, Any], None]:
    """Yield the name and the JSON of each event."""
    buffer = EventStreamBuffer()
    async with aclosing(pieces):
        async for piece in pieces:
            buffer.add_data(piece)
            try:
                messages: list[Any] = list(buffer)
            except ParserError as error:
                raise ValueError(f"it is no event stream: {error}") from None
            for message in messages:
                yield _event(message.headers, message.payload)


def _event(headers: Mapping[str, Any], payload: bytes) -> tuple[str, Any]:
    if headers[":message-type"] == "event":
        return headers[":event-type"], json.loads(payload)
    if headers[":message-type"] == "exception":
        code = headers[":exception-type"]
        raise ReportedError({"code": code, **json.loads(payload)}, _STATUSES.get(code))
    raise ReportedError({"code": headers[":error-code"], "message": headers[":error-message"]})


class _Block:
    """A block of the reply, in the pieces that it came in."""

    def __init__(self) -> None:
        self.start: Mapping[str, Any] = {}
        self.call_number: int | None = None
        self.pieces: defaultdict[str, list[Any]] = defaultdict(list)

    def whole(self) -> dict[str, Any]:
        if "toolUse" in self.start:
            arguments: Any = self._joined("input")
            if self.call_number is None:  # Bedrock's own call goes back as it is, so as an object
                arguments = json.loads(arguments or "{}")
            return {"toolUse": {**self.start["toolUse"], "input": arguments}}
        if "toolResult" in self.start:
            return {"toolResult": {**self.start["toolResult"], "content": self.pieces["result"]}}
        if "redactedContent" in self.pieces:
            return {"reasoningContent": {"redactedContent": self._joined("redactedContent")}}
        if self.pieces.keys() & {"thought", "signature"}:
            thought = {"text": self._joined("thought"), "signature": self._joined("signature")}
            return {"reasoningContent": {"reasoningText": thought}}
        text = {"text": self._joined("text")}
        if "citation" in self.pieces:
            return {"citationsContent": {"content": [text], "citations": self.pieces["citation"]}}
        return text

    def _joined(self, name: str) -> str:
        return "".join(self.pieces[name])


class StreamDecoder:
    def __init__(self, names: ToolNames) -> None:
        self._names = names
        self._blocks: defaultdict[int, _Block] = defaultdict(_Block)
        self._calls = 0
        self._reason: str | None = None
        self._usage: Any = None

    def feed(self, name: str, event: Mapping[str, Any]) -> list[StreamChunk]:
        match name:
            case "contentBlockDelta":
                return self._extend(self._blocks[event["contentBlockIndex"]], event["delta"])
            case "contentBlockStart":
                return self._start(self._blocks[event["contentBlockIndex"]], event["start"])
            case "messageStop":
                self._reason = event["stopReason"]
            case "metadata":
                self._usage = event.get("usage")
        return []

    @property
    def is_finished(self) -> bool:
        return self._reason is not None

    def reply(self) -> dict[str, Any]:
        message = {"content": [block.whole() for block in self._blocks.values()]}
        return {"output": {"message": message}, "stopReason": self._reason, "usage": self._usage}

    def _start(self, block: _Block, start: Mapping[str, Any]) -> list[StreamChunk]:
        block.start = start
        if "toolUse" not in start or is_bedrocks_own(start["toolUse"]):
            return []
        call = start["toolUse"]
        block.call_number = self._calls
        self._calls += 1
        name = self._names.real(string(call["name"]))
        return [ToolCallDelta(block.call_number, string(call["toolUseId"]), name)]

    def _extend(self, block: _Block, delta: Mapping[str, Any]) -> list[StreamChunk]:
        if "text" in delta:
            token = string(delta["text"])
            block.pieces["text"].append(token)
            return [TextDelta(token)] if token else []
        if "reasoningContent" in delta:
            for name, piece in delta["reasoningContent"].items():
                block.pieces["thought" if name == "text" else name].append(string(piece))
            thought = delta["reasoningContent"].get("text")
            return [ReasoningDelta(thought)] if thought else []
        if "toolUse" in delta:
            piece = string(delta["toolUse"]["input"])
            block.pieces["input"].append(piece)
            if block.call_number is not None:
                return [ToolCallDelta(block.call_number, arguments_delta=piece)]
        elif "toolResult" in delta:
            block.pieces["result"] += delta["toolResult"]
        elif "citation" in delta:
            block.pieces["citation"].append(delta["citation"])
        return []
