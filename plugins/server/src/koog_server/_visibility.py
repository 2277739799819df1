"""Which tools' arguments and results clients see."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TypeAlias, TypeVar

import attrs

from koog import Message, PendingCall, ToolCall, ToolResult, TurnEvent
from koog import run as events
from koog.llm import Finish, ToolCallDelta
from koog.prompt import MessagePart
from koog_server._caller import as_set

Shown: TypeAlias = bool | str | Collection[str]
"""Every tool, none, or those with these names."""

_Part = TypeVar("_Part", bound=MessagePart)


class Visibility:
    """Makes copies for a client, in which what it may not see is empty.

    That a tool was called, and how the call ended, always shows.

    Args:
        arguments: The tools whose arguments show: `True` for all, `False` for none, or names.
        results: The same for their results.
    """

    def __init__(self, *, arguments: Shown = True, results: Shown = True) -> None:
        self._arguments = arguments if isinstance(arguments, bool) else as_set(arguments)
        self._results = results if isinstance(results, bool) else as_set(results)
        self._shows_all = arguments is True and results is True

    def shows_arguments(self, tool: str) -> bool:
        """Whether a client sees what this tool is called with."""
        return self._arguments if isinstance(self._arguments, bool) else tool in self._arguments

    def shows_result(self, tool: str) -> bool:
        """Whether a client sees what this tool gives."""
        return self._results if isinstance(self._results, bool) else tool in self._results

    def of_part(self, part: _Part) -> _Part:
        """Empty a `ToolCall` or a `ToolResult` if it is hidden. Other parts stay as they are."""
        if isinstance(part, ToolCall) and not self.shows_arguments(part.tool):
            problem = part.problem and "The reason is hidden."  # it may quote the arguments
            return attrs.evolve(part, arguments={}, problem=problem, provider_data=None)
        if isinstance(part, ToolResult) and not self.shows_result(part.tool):
            return attrs.evolve(part, output="", attachments=(), provider_data=None)
        return part

    def of_pending(self, calls: Iterable[PendingCall]) -> tuple[PendingCall, ...]:
        """Empty hidden arguments, and a prompt that may quote them. A question stays."""
        shown = []
        for call in calls:
            if not self.shows_arguments(call.tool):
                prompt = "" if call.kind == "approval" or call.approver else call.prompt
                call = attrs.evolve(call, arguments={}, prompt=prompt)
            shown.append(call)
        return tuple(shown)

    def of_message(self, message: Message) -> Message:
        """Empty its hidden calls and results."""
        if self._shows_all:
            return message
        parts = [self.of_part(part) for part in message.parts]
        others = tuple([self.of_message(each) for each in message.alternatives])
        return attrs.evolve(message, parts=parts, alternatives=others)

    def of_events(self, batch: list[TurnEvent]) -> list[TurnEvent]:
        """Return as many events, so that each keeps its place in the stream."""
        return batch if self._shows_all else [self._of_event(event) for event in batch]

    def _of_event(self, event: TurnEvent) -> TurnEvent:
        match event:
            case events.ToolCallPending(call) | events.ToolCallDeferred(call):
                return attrs.evolve(event, call=self.of_part(call))
            case events.ToolCallResult(call, result):
                return attrs.evolve(event, call=self.of_part(call), result=self.of_part(result))
            case events.ModelResponseReceived(message):
                return attrs.evolve(event, message=self.of_message(message))
            case events.TurnStarted(input) if input.is_note:  # it may quote a background result
                return attrs.evolve(event, input=attrs.evolve(input, parts=()))
            case events.StreamChunkReceived(Finish(_, Message() as message) as chunk):
                finish = attrs.evolve(chunk, message=self.of_message(message))
                return attrs.evolve(event, chunk=finish)
            # These two need not name their tool.
            case events.StreamChunkReceived(ToolCallDelta() as more) if self._arguments is not True:
                return attrs.evolve(event, chunk=attrs.evolve(more, arguments_delta=None))
            case events.UserRequestStarted() if self._arguments is not True:
                return attrs.evolve(event, prompt="")
        return event
