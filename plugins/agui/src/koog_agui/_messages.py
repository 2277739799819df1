"""A conversation as AG-UI's messages."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

from koog import Attachment, Message, Role, ToolCall, ToolResult
from koog.prompt import Reasoning, Text

View = dict[str, Any]


def show(messages: Iterable[Message]) -> list[View]:
    return [each for message in messages for each in _show(message)]


def show_result(result: ToolResult) -> str:
    if result.is_error:
        return f"The call did not succeed: {result.outcome.value}."
    return result.output


def _show(message: Message) -> Iterator[View]:
    for result in message.tool_results:
        shown = {"id": message.id, "role": "tool", "toolCallId": result.id}
        error = {"error": result.outcome.value} if result.is_error else {}
        yield {**shown, "content": show_result(result), **error}
    if message.role is Role.ASSISTANT:
        thoughts = "".join(part.text for part in message.parts if isinstance(part, Reasoning))
        if thoughts:
            yield {"id": f"reasoning-{message.id}", "role": "reasoning", "content": thoughts}
        calls = {"toolCalls": list(map(_call, message.tool_calls))} if message.tool_calls else {}
        yield {"id": message.id, "role": "assistant", "content": message.text, **calls}
    elif not message.tool_results:
        parts = [_part(part) for part in message.parts if isinstance(part, Text | Attachment)]
        content = parts if message.attachments else message.text
        yield {"id": message.id, "role": "user", "content": content}


def _call(call: ToolCall) -> View:
    function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _part(part: Text | Attachment) -> View:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    source = {"type": "url", "value": part.url}
    if part.data is not None:
        source = {"type": "data", "value": base64.b64encode(part.data).decode()}
    name = {"metadata": {"filename": part.name}} if part.name else {}
    return {"type": part.kind, "source": {**source, "mimeType": part.media_type}, **name}
