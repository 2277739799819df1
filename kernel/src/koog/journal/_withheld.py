"""Putting notes in the place of what a provider refuses. `run/_refusals.py` decides what."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from koog.journal._changes import ContentWithheld
from koog.prompt import Attachment, Message, MessagePart, Opaque, Reasoning, Role, Text, ToolResult

_MESSAGE = "[A message is left out here, because the provider refused it.]"
_RESULT = "[The call ran, but its result is left out, because the provider refused it.]"
_CALLS = " [It made tool calls, which may have taken effect.]"
_ATTACHMENT = "[An attachment is left out here, because the provider refused it.]"


def withhold(messages: Iterable[Message], what: ContentWithheld) -> list[Message]:
    """Return a transcript, or a request's messages, without that content. The ids stay."""
    kept = []
    lost_calls: set[str] = set()
    for message in messages:
        if any(result.id in lost_calls for result in message.tool_results):
            continue
        if message.id in what.messages:
            if message.role is Role.USER and not message.tool_results and not what.lasting:
                continue  # its sender got the error, and the model has never seen it
            lost_calls.update([call.id for call in message.tool_calls])
            message = _as_note(message)
        if message.id in what.attachments:
            message = attrs.evolve(message, parts=map(_without_attachment, message.parts))
        if message.id in what.reasoning:
            parts = [part for part in message.parts if not isinstance(part, Reasoning | Opaque)]
            message = attrs.evolve(message, parts=map(_without_provider_data, parts))
        kept.append(message)
    return kept


def _as_note(message: Message) -> Message:
    if message.role is Role.USER and message.tool_results:
        results = [ToolResult(r.id, r.tool, _RESULT, r.outcome) for r in message.tool_results]
        return attrs.evolve(message, parts=results)
    text = _MESSAGE + _CALLS if message.tool_calls else _MESSAGE
    return Message(message.role, (text,), id=message.id, time=message.time, is_note=True)


def _without_attachment(part: MessagePart) -> MessagePart:
    if isinstance(part, ToolResult) and part.attachments:
        return attrs.evolve(part, output=f"{part.output}\n{_ATTACHMENT}", attachments=())
    return Text(_ATTACHMENT) if isinstance(part, Attachment) else part


def _without_provider_data(part: MessagePart) -> MessagePart:
    return attrs.evolve(part, provider_data=None)
