"""A conversation as `UIMessage`s. All that follows a user's message is one of the assistant's."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

from koog import Attachment, Message, PendingCall, Role, ToolCall, ToolResult
from koog.prompt import Citation, Reasoning, Text, ToolOutcome

View = dict[str, Any]


def reply_id(first: Message) -> str:
    """Name the assistant's message in the turn that begins with `first`."""
    return f"reply-{first.id}"


def show(messages: Iterable[Message], pending: Iterable[PendingCall]) -> list[View]:
    shown: list[View] = []
    calls: dict[str, View] = {}
    first = None
    for message in messages:
        first = first or message
        if message.tool_results:
            for result in message.tool_results:
                calls.get(result.id, {}).update(_state_of(result))
            continue
        parts = [each for each in map(_part, message.parts) if each]
        if message.role is Role.USER:
            first = message
            shown.append({"id": message.id, "role": "user", "parts": parts})
            continue
        if not shown or shown[-1]["role"] == "user":
            shown.append({"id": reply_id(first), "role": "assistant", "parts": []})
        shown[-1]["parts"] += [{"type": "step-start"}, *parts]
        calls |= {part["toolCallId"]: part for part in parts if "toolCallId" in part}

    for call in pending:
        if call.id not in calls:  # a sub-agent's
            calls[call.id] = _call(call)
            shown[-1]["parts"].append(calls[call.id])
        if calls[call.id]["state"] != "input-available":
            continue  # it was answered between the two reads
        if call.kind == "approval":
            calls[call.id] |= {"state": "approval-requested", "approval": {"id": call.id}}
        else:
            calls[call.id]["providerExecuted"] = False
    return shown


def show_source(citation: Citation) -> View:
    title = {"title": citation.title} if citation.title else {}
    return {"type": "source-url", "sourceId": citation.url, "url": citation.url, **title}


def show_output(result: ToolResult) -> Any:
    """A tool's object or list is stored as JSON, and pages expect it as a value."""
    try:
        is_json = result.output.startswith(("{", "["))
        value = json.loads(result.output) if is_json else result.output
        json.dumps(value, allow_nan=False)  # Python also reads NaN, which a browser refuses
    except (ValueError, RecursionError):
        return result.output
    return value


def show_error(result: ToolResult) -> str:
    return f"The call did not succeed: {result.outcome.value}."


def _part(part: object) -> View | None:
    match part:
        case Text(text) if text:
            return {"type": "text", "text": text, "state": "done"}
        case Reasoning(text) if text:
            return {"type": "reasoning", "text": text, "state": "done"}
        case Citation() if part.url:
            return show_source(part)
        case ToolCall():
            return _call(part)
        case Attachment():
            data = base64.b64encode(part.data or b"").decode()
            url = part.url or f"data:{part.media_type};base64,{data}"
            name = {"filename": part.name} if part.name else {}
            return {"type": "file", "mediaType": part.media_type, "url": url, **name}
    return None


def _call(call: ToolCall | PendingCall) -> View:
    return {
        "type": f"tool-{call.tool}",
        "toolCallId": call.id,
        "state": "input-available",
        "input": dict(call.arguments),
        "providerExecuted": True,
    }


def _state_of(result: ToolResult) -> Mapping[str, Any]:
    if result.outcome is ToolOutcome.OK:
        return {"state": "output-available", "output": show_output(result)}
    if result.outcome is ToolOutcome.DENIED:
        return {"state": "output-denied", "approval": {"id": result.id, "approved": False}}
    return {"state": "output-error", "errorText": show_error(result)}
