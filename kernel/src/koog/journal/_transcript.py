"""The conversation that entries add up to, and how much of the context window it fills."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import attrs

from koog._frozen import frozen
from koog._support import require
from koog.prompt import (
    Message,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
    pair_calls,
)

_ATTACHMENT_TOKENS = 1000
_PARED_LENGTH = 2000


class ContextReadingSource(StrEnum):
    """Where a token count comes from."""

    MEASURED = "measured"
    ESTIMATED = "estimated"
    UNKNOWN = "unknown"


@frozen
class ContextState:
    """How full the context window is."""

    session_id: str
    model_id: str
    context_version: int
    """Goes up each time the transcript is replaced."""
    last_measured_tokens: int | None
    """What the provider counted for the first `reading_message_count` messages."""
    estimated_added_tokens: int
    """A rough count of the messages after those."""
    window_tokens: int | None
    source: ContextReadingSource
    reading_message_count: int

    @property
    def tokens(self) -> int:
        """The best figure that there is."""
        return (self.last_measured_tokens or 0) + self.estimated_added_tokens


def estimate_tokens(messages: Iterable[Message]) -> int:
    """Guess at four bytes to a token and a thousand tokens to an attachment."""
    return sum([message.encoded("koog.tokens", _estimate) for message in messages])


def _estimate(message: Message) -> int:
    size = 0
    for part in message.parts:
        if isinstance(part, Text | Reasoning | ToolResult):
            text = part.output if isinstance(part, ToolResult) else part.text
            size += len(text.encode(errors="replace"))
        elif isinstance(part, ToolCall):
            size += len(f"{part.tool}{part.arguments}")
    return 4 + size // 4 + _ATTACHMENT_TOKENS * len(message.attachments)


def as_messages(given: Iterable[Message]) -> list[Message]:
    messages = list(given)
    for each in messages:
        require(each, Message, "Each of the messages")
    return messages


@frozen
class _Exchange:
    """Where the results of one reply stand. It is kept, so that each result costs little."""

    ranks: dict[str, int]
    start: int
    later_messages: int
    """How many there are from the next reply on."""

    def rank_of(self, message: Message) -> int:
        first = message.parts[0] if message.parts else None
        return self.ranks.get(first.id, -1) if isinstance(first, ToolResult) else len(self.ranks)


class Transcript:
    """A list of messages. Only `apply_edit` and the session's state change one."""

    def __init__(self, messages: Iterable[Message] = (), thread: str = "") -> None:
        self.messages = list(messages)
        self.thread = thread
        """Empty for the session's own conversation; else the path of a branch or a sub-agent."""
        self.seeded_call_ids: frozenset[str] = frozenset()
        """Those of the messages that a private transcript began with, which no entry holds."""
        self.version = 0
        self._measured: int | None = None
        self._measured_count = 0
        self._request: list[Message] = []
        self._requested = 0
        self._max_output = 0
        self._unanswered: list[Message] = []
        self._exchange: _Exchange | None = None

    @classmethod
    def seeded(cls, messages: list[Message], thread: str) -> Transcript:
        transcript = cls(messages, thread)
        ids = [call.id for message in messages for call in message.tool_calls]
        transcript.seeded_call_ids = frozenset(ids)
        return transcript

    def to_json(self) -> dict[str, Any]:
        unanswered = {message.id for message in self._unanswered}
        return {
            "messages": [dump_message(message) for message in self.messages],
            "unanswered": [message.id for message in self.messages if message.id in unanswered],
            "version": self.version,
            "measured": [self._measured, self._measured_count],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Transcript:
        transcript = cls(map(load_message, data["messages"]))
        unanswered = set(data["unanswered"])
        transcript._unanswered = [each for each in transcript.messages if each.id in unanswered]
        transcript.version = data["version"]
        transcript._measured, transcript._measured_count = data["measured"]
        return transcript

    def copy(self, thread: str) -> Transcript:
        other = Transcript(self.messages, thread)
        other.seeded_call_ids = self.seeded_call_ids
        other._measured = self._measured
        other._measured_count = self._measured_count
        return other

    def accept(self) -> None:
        """Keep the last message out of any later retraction."""
        self._unanswered = [each for each in self._unanswered if each is not self.messages[-1]]

    def append(self, message: Message) -> None:
        if message.tool_results:
            self._forget_request()  # it may answer a call that was closed
        elif message.role is Role.USER:
            self._unanswered.append(message)
        elif message.role is Role.ASSISTANT:
            self._unanswered = []
        self.messages.append(message)
        self._exchange = None

    def append_reply(self, reply: Message) -> None:
        self.messages.append(reply)
        self._exchange = None
        self._unanswered = []
        if reply.usage and reply.usage.total_tokens:
            self._measured = reply.usage.context_tokens or reply.usage.total_tokens
            self._measured_count = len(self.messages)

    def add_result(self, message: Message, *, overwrite: bool) -> None:
        """Put a result after its call, in call order, in place of any earlier one."""
        [result] = message.tool_results
        exchange = self._exchange_of(result.id)
        if exchange is None:
            return  # the call was made in an aside, or has been compacted away
        rank = exchange.ranks[result.id]
        end = len(self.messages) - exchange.later_messages
        at = bisect_left(self.messages, rank, exchange.start, end, key=exchange.rank_of)
        replaces = at < end and exchange.rank_of(self.messages[at]) == rank
        if replaces and not overwrite:
            return
        self.messages[at : at + replaces] = [message]
        if at <= self._requested:
            self._forget_request()

    def _exchange_of(self, call_id: str) -> _Exchange | None:
        if self._exchange and call_id in self._exchange.ranks:
            return self._exchange
        end = len(self.messages)
        for at in reversed(range(end)):
            if self.messages[at].role is Role.ASSISTANT:
                ranks = {call.id: rank for rank, call in enumerate(self.messages[at].tool_calls)}
                if call_id in ranks:
                    self._exchange = _Exchange(ranks, at + 1, len(self.messages) - end)
                    return self._exchange
                end = at
        return None

    def replace(self, messages: Iterable[Message]) -> None:
        self.messages = list(messages)
        self._exchange = None
        self.version += 1
        self._measured = None
        self._measured_count = 0
        self._forget_request()

    def retract(self) -> None:
        """Do what format 1 did after a refusal: drop new input, and the bulk of results."""
        unanswered = {id(message) for message in self._unanswered}
        messages = [message for message in self.messages if id(message) not in unanswered]
        for at in range(len(messages) - 1, -1, -1):
            if messages[at].role is Role.ASSISTANT:
                break
            if results := messages[at].tool_results:
                messages[at] = attrs.evolve(messages[at], parts=map(_pared, results))
        self.replace(messages)

    def open_calls(self) -> list[ToolCall]:
        answered = {result.id for message in self.messages for result in message.tool_results}
        return [call for m in self.messages for call in m.tool_calls if call.id not in answered]

    def for_request(self, max_output: int) -> list[Message]:
        """Return the messages paired, and with oversized results cut. Only new ones cost work."""
        if max_output != self._max_output:  # another agent has taken over
            self._max_output = max_output
            self._forget_request()
        for message in pair_calls(self.messages[self._requested :]):
            self._request.append(cut_result(message, max_output))
        self._requested = len(self.messages)
        return self._request

    def _forget_request(self) -> None:
        self._request = []
        self._requested = 0

    def state(self, session: str, model: str, window: int | None) -> ContextState:
        added = estimate_tokens(self.messages[self._measured_count :])
        source = ContextReadingSource.ESTIMATED
        if not added:
            measured = self._measured is not None
            source = ContextReadingSource.MEASURED if measured else ContextReadingSource.UNKNOWN
        return ContextState(
            session,
            model,
            self.version,
            self._measured,
            added,
            window,
            source,
            self._measured_count,
        )


def _pared(result: ToolResult) -> ToolResult:
    if not result.attachments and len(result.output) <= _PARED_LENGTH:
        return result
    note = (
        "\n[The provider refused this result, so its attachments and any more text are left out.]"
    )
    return ToolResult(
        result.id, result.tool, result.output[: _PARED_LENGTH // 2] + note, result.outcome
    )


def cut_result(message: Message, limit: int) -> Message:
    result = message.parts[0]
    if not isinstance(result, ToolResult) or len(result.output) <= limit:
        return message
    note = f"\n[Cut: these are the first {limit:,} of {len(result.output):,} characters.]"
    return attrs.evolve(message, parts=[attrs.evolve(result, output=result.output[:limit] + note)])


def dump_message(message: Message) -> list[Any]:
    """Unlike an entry, a snapshot has to say what a message's id and time are."""
    return [message.id, message.time, message.to_json()]


def load_message(data: list[Any]) -> Message:
    id, time, message = data
    return Message.from_json(message)._stamped(id, time)
