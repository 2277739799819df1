"""What callers are shown of events, outcomes and sessions."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import koog.errors as errors
import koog.run as events
from koog import (
    Attachment,
    Message,
    PendingCall,
    Session,
    ToolCall,
    ToolResult,
    TurnEvent,
    TurnResult,
)
from koog.journal import InboxItem, SessionInfo, StoredRequest
from koog.llm import ReasoningDelta, TextDelta
from koog.prompt import Citation, Text, ToolOutcome
from koog.tools import to_json
from koog_server._caller import Caller
from koog_server._refusal import Refusal
from koog_server._visibility import Visibility

View = dict[str, Any]

# A run outlasts an outage of the store. A client that heard "failed" would ask for the work again.
_ENDINGS = {"cancelled": "cancelled", "interrupted": "interrupted", "unavailable": "interrupted"}


def show_event(event: TurnEvent) -> tuple[str, View] | None:
    """Name and show an event of the main conversation. Others stay on the server."""
    if event.scope.thread:
        return None
    match event:
        case events.StreamChunkReceived(TextDelta(token)):
            return "text", {"text": token}
        case events.StreamChunkReceived(ReasoningDelta(token)):
            return "reasoning", {"text": token}
        case events.StreamChunkReceived(Citation() as citation):
            return "citation", _show_citation(citation)
        case events.ToolCallPending(call):
            return "tool_call", show_call(call)
        case events.ToolCallResult(_, result):
            return "tool_result", _show_result(result)
        case events.Custom(source, label, data):
            try:
                return "custom", {"source": source, "label": label, "data": to_json(data)}
            except errors.ValidationError:
                return "custom", {"source": source, "label": label}
    return None


def show_outcome(outcome: TurnResult[Any] | Exception, session: str) -> tuple[str, View]:
    """Name and show the last event of a stream."""
    where = {"session": session} if session else {}
    if isinstance(outcome, TurnResult):
        cited = [_show_citation(each) for each in outcome.message.citations]
        sources = {"citations": cited} if cited else {}
        return "completed", {"output": outcome.text, **sources, **where}
    if isinstance(outcome, errors.RunPaused):
        pending = [show_pending(call) for call in outcome.pending]
        waits = _those_set(wake_at=outcome.wake_at, signals=list(outcome.signals))
        return "paused", {"status": "paused", "pending": pending, **waits, **where}
    refusal = Refusal.of(outcome)
    return _ENDINGS.get(refusal.code, "failed"), {**refusal.to_json(), **where}


def show_pending(call: PendingCall) -> View:
    shown = {"id": call.id, "tool": call.tool, "arguments": to_json(call.arguments)}
    shown |= {"kind": call.kind, "prompt": call.prompt}
    more = _those_set(approver=call.approver, deadline=call.deadline, background=call.background)
    return shown | more


def show_session(
    session: Session, info: SessionInfo, caller: Caller, visibility: Visibility
) -> View:
    return {
        "session": session.id.removeprefix(caller.prefix),
        "status": session.status.value,
        "title": session.title,
        "output": session.answer.text if session.answer else None,
        "pending": [show_pending(call) for call in visibility.of_pending(session.pending)],
        "usage": session.usage.to_json(),
        "messages": show_messages(session.messages, visibility),
        **_show_waits(info),
    }


def show_info(
    info: SessionInfo, caller: Caller, keys: Collection[str], visibility: Visibility
) -> View:
    """Of the metadata, only `keys` are shown. A store without an index gives no status."""
    return {
        "session": info.id.removeprefix(caller.prefix),
        "created": info.created,
        "updated": info.updated,
        "status": info.status and info.status.value,
        "title": info.title,
        "metadata": {key: value for key, value in info.metadata.items() if key in keys},
        "pending": [show_pending(call) for call in visibility.of_pending(info.pending)],
        "usage": info.usage.to_json(),
        "moved_to": info.moved_to and info.moved_to.removeprefix(caller.prefix),
        **_show_waits(info),
    }


def show_item(item: InboxItem) -> View:
    shown: View = {"id": item.id, "kind": item.kind, "time": item.time}
    if item.kind == "signal":
        return shown | {"name": item.name, "value": item.value}
    text = item.value.text if isinstance(item.value, Message) else item.value
    return shown | {"message": text, "at": item.at}


def show_messages(messages: Iterable[Message], visibility: Visibility) -> list[View]:
    """Show what people said and saw."""
    said = [each for each in messages if each.role != "system" and not each.is_note]
    return [_show_message(visibility.of_message(each)) for each in said]


def show_request(
    number: int, request: StoredRequest, visibility: Visibility, *, whole: bool
) -> View:
    shown = {"number": number, "time": request.time, "model": request.model}
    messages = request.prompt.messages
    if not whole:
        # A message without an id is not the conversation's: an interceptor or a node wrote it.
        own = [each for each in messages if each.id]
        return shown | {"messages": show_messages(own, visibility)}
    return shown | {
        "messages": [_show_message(visibility.of_message(each)) for each in messages],
        "tools": to_json(request.tools),
        "params": to_json(request.prompt.params) | dict(request.provider_params),
    }


def show_not_undone(call: ToolCall) -> View:
    return show_call(call) | _those_set(undo_failed=bool(call.problem))  # its text is an error's


def _show_waits(info: SessionInfo) -> View:
    signals = list(info.signals)
    return _those_set(wake_at=info.wake_at, signals=signals, background=list(info.background))


def _those_set(**values: object) -> View:
    """What does not wait keeps its plain shape, for clients that refuse keys they do not know."""
    return {key: value for key, value in values.items() if value}


def _show_message(message: Message) -> View:
    parts = list[View]()
    for part in message.parts:
        if isinstance(part, Text):
            parts.append({"type": "text", "text": part.text})
        elif isinstance(part, Attachment):
            parts.append({"type": "attachment", "media_type": part.media_type, "name": part.name})
        elif isinstance(part, Citation):
            parts.append({"type": "citation", **_show_citation(part)})
        elif isinstance(part, ToolCall):
            parts.append({"type": "tool_call", **show_call(part)})
        elif isinstance(part, ToolResult):
            parts.append({"type": "tool_result", **_show_result(part)})
    role = "note" if message.is_note else message.role.value
    return {"role": role, "parts": parts, "id": message.id, "time": message.time}


def _show_citation(citation: Citation) -> View:
    return {name: getattr(citation, name) for name in ("url", "title", "quote", "start", "end")}


def show_call(call: ToolCall) -> View:
    return {"id": call.id, "tool": call.tool, "arguments": to_json(call.arguments)}


def _show_result(result: ToolResult) -> View:
    shown = {"id": result.id, "tool": result.tool, "outcome": result.outcome.value}
    # The output of a call that failed is the text of an exception.
    return shown | ({"output": result.output} if result.outcome is ToolOutcome.OK else {})
