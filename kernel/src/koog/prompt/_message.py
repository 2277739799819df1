"""A message, and what a reply reports about itself."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import StrEnum
from typing import Any, TypeVar

import attrs

from koog._errors import ConfigError, FormatError
from koog._frozen import frozen
from koog._support import typed
from koog.prompt._part_json import DAMAGE, field, part_from_json, part_to_json
from koog.prompt._parts import (
    Attachment,
    Citation,
    MessagePart,
    Text,
    ToolCall,
    ToolOutcome,
    ToolResult,
)

T = TypeVar("T")


class Role(StrEnum):
    """Who speaks. Tool results ride in user messages."""

    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"


class FinishReason(StrEnum):
    """The finish reasons that Koog acts on. Providers map theirs to these, or pass them through."""

    STOP = "stop"
    TOOL_CALLS = "tool_calls"
    LENGTH = "length"
    REFUSAL = "refusal"
    CONTENT_FILTER = "content_filter"


@frozen
class Usage:
    """Token counts. Input includes cache reads and writes, and output includes reasoning."""

    input_tokens: int = attrs.field(default=0, validator=typed(int))
    output_tokens: int = attrs.field(default=0, validator=typed(int))
    cached_input_tokens: int = attrs.field(default=0, validator=typed(int))
    cache_write_tokens: int = attrs.field(default=0, validator=typed(int))
    reasoning_tokens: int = attrs.field(default=0, validator=typed(int))
    long_cache_write_tokens: int = attrs.field(default=0, validator=typed(int), kw_only=True)
    """The part of `cache_write_tokens` that is kept for an hour, which costs more."""
    web_searches: int = attrs.field(default=0, validator=typed(int), kw_only=True)
    code_executions: int = attrs.field(default=0, validator=typed(int), kw_only=True)
    """With `web_searches`, the uses of the provider's own tools."""
    context_tokens: int = attrs.field(default=0, validator=typed(int), kw_only=True)
    """How full the window is after a reply that took the provider several rounds. Else zero."""

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    @property
    def uncached_input_tokens(self) -> int:
        """The input that was not read from a cache."""
        return self.input_tokens - self.cached_input_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_input_tokens + other.cached_input_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            long_cache_write_tokens=self.long_cache_write_tokens + other.long_cache_write_tokens,
            web_searches=self.web_searches + other.web_searches,
            code_executions=self.code_executions + other.code_executions,
        )

    def to_json(self) -> dict[str, int]:
        """Return the five main counts, and any other that is not zero."""
        counts = {name: getattr(self, name) for name in _COUNTS}
        return {name: n for name, n in counts.items() if n or name in _COUNTS[:5]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Usage:
        """Read what `to_json` wrote. A count that is left out is zero."""
        return cls(**{name: field(data, name, int, 0) for name in _COUNTS if name in data})


_COUNTS = tuple(each.name for each in attrs.fields(Usage))


def _as_parts(parts: Iterable[MessagePart | str]) -> tuple[MessagePart, ...]:
    found = tuple([Text(part) if isinstance(part, str) else part for part in parts])
    for part in found:
        if not isinstance(part, MessagePart):
            raise ConfigError(f"A message holds text and parts, not {type(part).__name__}.")
    return found


@frozen
class Message:
    """A role and its ordered parts. A reply also has its finish reason, usage and model."""

    role: Role = attrs.field(converter=Role)
    parts: tuple[MessagePart, ...] = attrs.field(converter=_as_parts)
    finish_reason: str | None = attrs.field(default=None, validator=typed(str | None))
    usage: Usage | None = attrs.field(default=None, validator=typed(Usage | None))
    model: str | None = attrs.field(default=None, validator=typed(str | None))
    """Who replied, as `"provider:id"`."""
    alternatives: tuple[Message, ...] = attrs.field(default=(), repr=False)
    """The other choices, when the request asked for several."""
    is_note: bool = attrs.field(default=False, kw_only=True, eq=False, repr=False)
    """Whether it was written for the model alone, as a summary is. People are not shown it."""
    id: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """Set once the message is in a session."""
    time: float | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """When it came into the session, in seconds since the epoch."""
    attachments: tuple[Attachment, ...] = attrs.field(init=False, eq=False, repr=False)
    """Every attachment, including those in tool results."""
    _encodings: dict[Hashable, Any] = attrs.field(init=False, factory=dict, eq=False, repr=False)

    @attachments.default
    def _find_attachments(self) -> tuple[Attachment, ...]:
        found: list[Attachment] = []
        for part in self.parts:
            if isinstance(part, Attachment):
                found.append(part)
            elif isinstance(part, ToolResult):
                found += part.attachments
        return tuple(found)

    @classmethod
    def system(cls, text: str) -> Message:
        """A system message."""
        return cls(Role.SYSTEM, (text,))

    @classmethod
    def user(cls, *parts: str | Attachment) -> Message:
        """A user message of text and attachments."""
        return cls(Role.USER, parts)

    @classmethod
    def note(cls, text: str) -> Message:
        """A message in the user's role that no user wrote, such as a request to try again."""
        return cls(Role.USER, (text,), is_note=True)

    @classmethod
    def assistant(cls, *parts: str | MessagePart) -> Message:
        """An assistant message of text, tool calls and other parts."""
        return cls(Role.ASSISTANT, parts)

    @classmethod
    def tool_result(
        cls, *, tool: str, output: str, id: str = "", is_error: bool = False
    ) -> Message:
        """A user message that carries one tool result."""
        outcome = ToolOutcome.ERROR if is_error else ToolOutcome.OK
        return cls(Role.USER, (ToolResult(id, tool, output, outcome),))

    def text_content(self, separator: str = "\n") -> str:
        """Join the text parts."""
        return separator.join([p.text for p in self.parts if isinstance(p, Text) and p.text])

    @property
    def text(self) -> str:
        """The text parts run together, exactly as a stream delivers them."""
        return self.text_content("")

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls that this message asks for, in order."""
        return tuple([part for part in self.parts if isinstance(part, ToolCall)])

    @property
    def tool_results(self) -> tuple[ToolResult, ...]:
        """The results that this message carries."""
        return tuple([part for part in self.parts if isinstance(part, ToolResult)])

    @property
    def citations(self) -> tuple[Citation, ...]:
        """The sources that a provider's own tools gave for the text."""
        return tuple([part for part in self.parts if isinstance(part, Citation)])

    def encoded(self, key: Hashable, encode: Callable[[Message], T]) -> T:
        """Return `encode(self)`, computed once for each `key`.

        Providers use this so that a long conversation is not encoded again for every request.
        The key must cover everything that the encoding depends on.
        """
        try:
            return self._encodings[key]  # type: ignore[no-any-return]
        except KeyError:
            value = self._encodings[key] = encode(self)
            return value

    def _stamped(self, id: str, time: float) -> Message:
        """Like `attrs.evolve`, but quick: the copy shares its parts and their encodings."""
        copy = object.__new__(Message)
        for name in _SHARED:
            object.__setattr__(copy, name, getattr(self, name))
        object.__setattr__(copy, "id", id)
        object.__setattr__(copy, "time", time)
        return copy

    def to_json(self) -> dict[str, Any]:
        """Return the form in which the journal stores this message."""
        data: dict[str, Any] = {
            "role": self.role.value,
            "parts": [part_to_json(part) for part in self.parts],
        }
        if self.finish_reason is not None:
            data["finish_reason"] = str(self.finish_reason)
        if self.usage is not None:
            data["usage"] = {name: n for name in _COUNTS if (n := getattr(self.usage, name))}
        if self.model is not None:
            data["model"] = self.model
        if self.alternatives:
            data["alternatives"] = [each.to_json() for each in self.alternatives]
        if self.is_note:
            data["note"] = True
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Message:
        """Read what `to_json` wrote, or raise `FormatError`."""
        try:
            usage = field(data, "usage", dict, None)
            return cls(
                data["role"],
                [part_from_json(part) for part in field(data, "parts", list)],
                field(data, "finish_reason", str, None),
                None if usage is None else Usage.from_json(usage),
                field(data, "model", str, None),
                tuple([cls.from_json(each) for each in field(data, "alternatives", list, ())]),
                is_note=field(data, "note", bool, False),
            )
        except DAMAGE as error:
            raise FormatError(f"A stored message is damaged: {error!r}") from error


_SHARED = [each.name for each in attrs.fields(Message) if each.name not in ("id", "time")]
