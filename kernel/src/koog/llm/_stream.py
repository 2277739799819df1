"""The chunks of a streamed reply, and the accumulator that makes a message of them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TypeAlias

import attrs

from koog._frozen import frozen
from koog.errors import ProviderUnavailable, ResponseError
from koog.prompt import (
    Citation,
    FinishReason,
    Message,
    MessagePart,
    Reasoning,
    Role,
    Text,
    ToolCall,
    Usage,
)


@frozen
class TextDelta:
    """More of the reply's text."""

    token: str


@frozen
class ReasoningDelta:
    """More of the model's reasoning."""

    token: str


@frozen
class ToolCallDelta:
    """More of a tool call. Indexes count from zero, without gaps."""

    index: int
    id: str | None = None
    name: str | None = None
    arguments_delta: str | None = None


@frozen
class Finish:
    """The last chunk. A stream without one was broken off."""

    reason: str
    message: Message | None = attrs.field(default=None, repr=False)
    """The whole reply, from a provider whose parts hold more than deltas can carry."""


StreamChunk: TypeAlias = TextDelta | ReasoningDelta | ToolCallDelta | Citation | Usage | Finish
"""A `Usage` chunk is a running total, so it replaces any earlier one."""


@frozen
class ToolCallSnapshot:
    """A streamed call as far as it has arrived."""

    id: str
    name: str
    arguments_json: str


@attrs.define
class _Call:
    id: str = ""
    name: str = ""
    pieces: list[str] = attrs.Factory(list)


class StreamAccumulator:
    """Collects chunks into a message."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_Call] = []
        self._citations: list[Citation] = []
        self._usage: Usage | None = None
        self._finish: Finish | None = None

    def push(self, chunk: StreamChunk) -> None:
        """Add a chunk, or raise `ResponseError` if it is out of order or impossible."""
        if isinstance(chunk, TextDelta):
            self._text.append(chunk.token)
        elif isinstance(chunk, ReasoningDelta):
            self._reasoning.append(chunk.token)
        elif isinstance(chunk, ToolCallDelta):
            if chunk.index == len(self._calls):
                self._calls.append(_Call())
            elif not 0 <= chunk.index < len(self._calls):
                raise ResponseError(
                    f"The stream sent tool call {chunk.index} when {len(self._calls)} came next."
                )
            call = self._calls[chunk.index]
            call.id, call.name = call.id or chunk.id or "", call.name or chunk.name or ""
            call.pieces.append(chunk.arguments_delta or "")
        elif isinstance(chunk, Citation):
            self._citations.append(chunk)
        elif isinstance(chunk, Usage):
            if min(attrs.astuple(chunk)) < 0:
                raise ResponseError(f"The stream reported a negative token count: {chunk}.")
            self._usage = chunk
        else:
            self._finish = chunk

    @property
    def text(self) -> str:
        """The text so far."""
        return "".join(self._text)

    @property
    def reasoning(self) -> str:
        """The reasoning so far."""
        return "".join(self._reasoning)

    @property
    def tool_calls(self) -> list[ToolCallSnapshot]:
        """The calls so far. Later chunks do not change what this returned."""
        return [ToolCallSnapshot(c.id, c.name, "".join(c.pieces)) for c in self._calls]

    def to_message(self) -> Message:
        """Return the finished reply. A call with malformed arguments carries a `problem`."""
        if self._finish is None:
            raise ProviderUnavailable("The stream ended before the reply was finished.")
        return self._finish.message or self._assemble()

    def to_completion(self) -> Message:
        """Return the reply so far, or raise `ResponseError` if a call's arguments are malformed."""
        message = (self._finish and self._finish.message) or self._assemble()
        for call in message.tool_calls:
            if call.problem:
                raise ResponseError(f"The call to {call.tool!r} is malformed. {call.problem}")
        return message

    def _assemble(self) -> Message:
        parts: list[MessagePart] = [Reasoning(self.reasoning)] if self.reasoning else []
        parts += [Text(self.text)] if self.text else []
        parts += self._citations
        parts += [ToolCall.parse(c.id, c.name, c.arguments_json) for c in self.tool_calls]
        reason = self._finish.reason if self._finish else None
        return Message(Role.ASSISTANT, parts, reason, self._usage)


def chunks_of(reply: Message) -> Iterator[StreamChunk]:
    """Tell a finished reply as a stream."""
    for part in reply.parts:
        if isinstance(part, Text | Reasoning) and part.text:
            yield TextDelta(part.text) if isinstance(part, Text) else ReasoningDelta(part.text)
    yield from reply.citations
    for index, call in enumerate(reply.tool_calls):
        yield ToolCallDelta(index, call.id, call.tool, json.dumps(call.arguments))
    if reply.usage:
        yield reply.usage
    usual = FinishReason.TOOL_CALLS if reply.tool_calls else FinishReason.STOP
    yield Finish(reply.finish_reason or usual, reply)
