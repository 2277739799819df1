"""Reading an OpenAI Chat Completions request."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from koog import Attachment, ConfigError, Message, Role, StructuredSchema
from koog_server._bodies import TEXT, attachment
from koog_server._refusal import bad_request

_ROLES = {
    "system": Role.SYSTEM,
    "developer": Role.SYSTEM,
    "user": Role.USER,
    "assistant": Role.ASSISTANT,
}
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)[^,]{0,200};base64,", re.IGNORECASE)
_OWN_TOOLS = "The agent runs its own tools, and cannot call the client's."


def _object(*required: str, **properties: Any) -> dict[str, Any]:
    return {"type": ["object", "null"], "properties": properties, "required": list(required)}


_PART = _object(
    "type",
    type=TEXT,
    text=TEXT,
    refusal=TEXT,
    image_url=_object("url", url=TEXT),
    input_audio=_object("data", "format", data=TEXT, format=TEXT),
    file=_object(file_data=TEXT, filename=TEXT),
) | {"type": "object"}
_CONTENT = {"type": ["string", "array", "null"], "items": _PART}
_MESSAGE = _object("role", role=TEXT, content=_CONTENT) | {"type": "object"}

CHAT = _object(
    "messages",
    messages={"type": "array", "minItems": 1, "items": _MESSAGE},
    stream={"type": ["boolean", "null"]},
    stream_options=_object(include_usage={"type": ["boolean", "null"]}),
    n={"enum": [1, None]},
    response_format=_object(
        "type",
        type={"enum": ["text", "json_object", "json_schema"]},
        json_schema=_object(schema={"type": "object"}),
    ),
) | {"type": "object"}


def read_messages(body: Mapping[str, Any]) -> list[Message]:
    """Return the conversation. Its last message is the input."""
    if body.get("tool_choice") not in (None, "auto", "none"):
        raise bad_request(f"{_OWN_TOOLS} Leave tool_choice out.")
    messages = []
    for given in body["messages"]:
        if given["role"] in ("tool", "function") or given.get("tool_calls"):
            raise bad_request(f"{_OWN_TOOLS} Leave their calls and results out of messages.")
        if given["role"] not in _ROLES:
            raise bad_request(f"A message's role is one of: {', '.join(_ROLES)}.")
        content = given.get("content") or ()
        parts = [content] if isinstance(content, str) else [*filter(None, map(_part, content))]
        messages.append(Message(_ROLES[given["role"]], parts))
    if messages[-1].role is not Role.USER or not messages[-1].parts:
        raise bad_request("The last message must be the user's, and not empty.")
    return [message for message in messages if message.parts]


def read_format(body: Mapping[str, Any]) -> StructuredSchema[Any] | None:
    wanted = body.get("response_format") or {"type": "text"}
    if wanted["type"] == "text":
        return None
    schema = (wanted.get("json_schema") or {}).get("schema") or {"type": "object"}
    unread: list[Any] = [schema]
    while unread:
        if isinstance(value := unread.pop(), dict):
            if _has_pattern(value):  # one could keep the server busy for hours
                raise bad_request(
                    "A schema may not use pattern or patternProperties here. "
                    "Check that on your side."
                )
            if isinstance(value.get("$dynamicRef"), str):  # a broken one shows only after the run
                raise bad_request("A schema may not use $dynamicRef here. Use $ref.")
            unread += value.values()
        elif isinstance(value, list):
            unread += value
    try:
        return StructuredSchema("answer", schema)
    except ConfigError as error:
        raise bad_request(str(error)) from error


def _has_pattern(schema: Mapping[str, Any]) -> bool:
    return isinstance(schema.get("pattern"), str) or "patternProperties" in schema


def _part(part: Mapping[str, Any]) -> str | Attachment:
    match part["type"], part.get(part["type"]):
        case "text" | "refusal", str(text):
            return text
        case "image_url", {"url": url}:
            return _inline(url)
        case "input_audio", {"data": data, "format": format}:
            return attachment("audio/mpeg" if format == "mp3" else f"audio/{format}", data)
        case "file", {"file_data": url}:
            return _inline(url, part["file"].get("filename"))
    raise bad_request(
        "A part of a message is text, image_url, input_audio, or file with file_data."
    )


def _inline(url: str, name: str | None = None) -> Attachment:
    if not (match := _DATA_URL.match(url)):
        raise bad_request("Send images and files as base64 data: URLs. No other URL is fetched.")
    return attachment(match[1], url[match.end() :], name)


def forbids_tools(body: Mapping[str, Any], last: Message) -> bool:
    """Open WebUI asks the chat's own model for titles and tags, and only the prompt shows that."""
    is_chore = last.text.startswith("### Task:") and "<chat_history>" in last.text
    return is_chore or body.get("tool_choice") == "none"
