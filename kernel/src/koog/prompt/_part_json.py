"""The stored form of parts. It is a promise to users, so it is spelt out by hand."""

import base64
from collections.abc import Mapping
from typing import Any

from koog.prompt._parts import (
    Attachment,
    Citation,
    MessagePart,
    Opaque,
    ProviderData,
    Reasoning,
    Text,
    ToolCall,
    ToolOutcome,
    ToolResult,
)

_CITATION = {"url": str, "title": str, "quote": str, "start": int, "end": int}


def part_to_json(part: MessagePart) -> dict[str, Any]:
    data: dict[str, Any]
    match part:
        case Text():
            data = {"type": "text", "text": part.text}
        case ToolCall():
            data = {"type": "call", "id": part.id, "tool": part.tool, "arguments": part.arguments}
            if part.problem is not None:
                data["problem"] = part.problem
        case ToolResult():
            data = {"type": "result", "id": part.id, "tool": part.tool, "output": part.output}
            if part.is_error:
                data["outcome"] = part.outcome.value
            if part.attachments:
                data["attachments"] = [part_to_json(each) for each in part.attachments]
        case Reasoning():
            data = {"type": "reasoning", "text": part.text}
        case Attachment():
            data = {"type": "attachment", "media_type": part.media_type}
            if part.data is None:
                data["url"] = part.url
            else:
                data["data"] = base64.b64encode(part.data).decode()
            if part.name is not None:
                data["name"] = part.name
        case Citation():
            known = {name: getattr(part, name) for name in _CITATION}
            data = {"type": "citation", **{k: v for k, v in known.items() if v is not None}}
        case Opaque():
            data = {"type": "opaque"}
    if held := part.provider_data:
        data["provider"], data["provider_data"] = held.provider, held.data
    return data


def part_from_json(data: Mapping[str, Any]) -> MessagePart:
    held = None
    if "provider" in data:
        held = ProviderData(field(data, "provider", str), field(data, "provider_data", dict))
    match data["type"]:
        case "text":
            return Text(field(data, "text", str), provider_data=held)
        case "call":
            return ToolCall(
                field(data, "id", str),
                field(data, "tool", str),
                field(data, "arguments", dict),
                field(data, "problem", str, None),
                provider_data=held,
            )
        case "result":
            attachments = [part_from_json(each) for each in field(data, "attachments", list, ())]
            return ToolResult(
                field(data, "id", str),
                field(data, "tool", str),
                field(data, "output", str),
                ToolOutcome(data.get("outcome", "ok")),
                [expect(each, Attachment) for each in attachments],
                provider_data=held,
            )
        case "reasoning":
            return Reasoning(field(data, "text", str), provider_data=held)
        case "attachment":
            return Attachment(
                field(data, "media_type", str),
                base64.b64decode(data["data"], validate=True) if "data" in data else None,
                None if "data" in data else field(data, "url", str),
                field(data, "name", str, None),
                provider_data=held,
            )
        case "citation":
            known = {name: field(data, name, kind, None) for name, kind in _CITATION.items()}
            return Citation(**known, provider_data=held)
        case "opaque":
            return Opaque(provider_data=held)
    raise ValueError(f"unknown part type {data['type']!r}")


def field(data: Mapping[str, Any], key: str, kind: Any, default: Any = ...) -> Any:
    """Return `data[key]`, which must be a `kind`; or `default`, if there is one, when absent."""
    if default is not ... and data.get(key) is None:
        return default
    return expect(data[key], kind)


def expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {getattr(kind, '__name__', kind)}, not {type(value).__name__}")
    return value


DAMAGE = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""What reading JSON of the wrong shape raises."""
