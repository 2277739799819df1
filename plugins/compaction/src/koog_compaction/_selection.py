"""Which messages are summarised, and which stay as they are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

import attrs

from koog import ConfigError, Message, Role
from koog.prompt import exchanges, keep_last

HEADING = (
    "This is a summary of the conversation so far, including any work that is already done on the "
    "request that follows it.\n\n"
)


@attrs.frozen
class HistoryCompression:
    """Which part of a history is summarised. A call and its results always go together."""

    WHOLE_HISTORY: ClassVar[HistoryCompression]
    """One summary of everything."""

    kind: Literal["keep_last", "summarize_last", "chunked"]
    count: int

    def __attrs_post_init__(self) -> None:
        least = 0 if self.kind == "keep_last" else 1
        if type(self.count) is not int or self.count < least:
            raise ConfigError(
                f"{self.kind} takes a whole number of messages from {least} up, not {self.count!r}."
            )

    @classmethod
    def keep_last(cls, count: int) -> HistoryCompression:
        """Keep at most the last `count` messages as they are, and summarise those before them."""
        return cls("keep_last", count)

    @classmethod
    def summarize_last(cls, count: int) -> HistoryCompression:
        """Summarise the last `count` messages, and drop those before them."""
        return cls("summarize_last", count)

    @classmethod
    def chunked(cls, size: int) -> HistoryCompression:
        """Summarise every `size` messages apart, which keeps more detail."""
        return cls("chunked", size)


HistoryCompression.WHOLE_HISTORY = HistoryCompression.keep_last(0)


@attrs.frozen
class Selection:
    kept: list[int]
    """The places of the messages that stay."""
    batches: list[list[Message]]
    """Each gets a summary. There is none if nothing would go."""


def select(
    messages: Sequence[Message], compression: HistoryCompression, input: Message | None = None
) -> Selection:
    """Split `messages`. System messages, the newest input and calls that are still open stay."""
    talk = [at for at, message in enumerate(messages) if message.role is not Role.SYSTEM]
    spoken = [messages[at] for at in talk]
    tail = _open_calls(spoken)
    if compression.kind == "keep_last":
        tail = max(tail, len(keep_last(spoken, compression.count)))
    older = spoken[: len(spoken) - tail]
    gone = set(talk[: len(older)]).difference(talk[at] for at in _inputs(spoken, input))
    kept = [at for at in range(len(messages)) if at not in gone]
    if all(is_summary(messages[at]) for at in gone):
        return Selection(list(range(len(messages))), [])
    # The summariser reads an input that stays, too: without it the work makes no sense.
    if compression.kind == "chunked":
        return Selection(kept, _batches(exchanges(older), compression.count))
    if compression.kind == "summarize_last":
        older = keep_last(older, compression.count) or exchanges(older)[-1]
    return Selection(kept, [older])


def with_summary(kept: Sequence[Message], summary: str) -> list[Message]:
    """Put the summary before everything but the leading system messages."""
    at = next((at for at, m in enumerate(kept) if m.role is not Role.SYSTEM), len(kept))
    return [*kept[:at], Message.note(HEADING + summary), *kept[at:]]


def is_summary(message: Message) -> bool:
    return message.role is Role.USER and message.text.startswith(HEADING)


def _open_calls(spoken: Sequence[Message]) -> int:
    """Return the length of the last exchange, if its calls still wait for results."""
    last = exchanges(spoken)[-1] if spoken else []
    calls, results = sum(len(m.tool_calls) for m in last), sum(len(m.tool_results) for m in last)
    return len(last) if calls > results else 0


def _inputs(spoken: Sequence[Message], input: Message | None) -> list[int]:
    """Find the run's input, and the user's newest message unless it has its answer."""
    asked = [
        at
        for at, message in enumerate(spoken)
        if message.role is Role.USER and not message.tool_results and not is_summary(message)
    ]
    answered = spoken and spoken[-1].role is Role.ASSISTANT and not spoken[-1].tool_calls
    return [at for at in asked if spoken[at] == input][-1:] + ([] if answered else asked[-1:])


def _batches(groups: Iterable[list[Message]], size: int) -> list[list[Message]]:
    batches: list[list[Message]] = []
    for group in groups:
        if not batches or len(batches[-1]) + len(group) > size:
            batches.append([])
        batches[-1] += group
    return batches
