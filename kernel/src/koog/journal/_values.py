"""The stored form of a value that passes between nodes."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from koog.llm import ModerationResult
from koog.prompt import Message, Role, ToolResult
from koog.tools import from_json, to_json

_SCALARS = (str, int, float, bool, type(None))
_NEARBY = 256


class Unstorable(Exception):
    """The value would not come back as the same type."""


def dump_value(value: Any, messages: Sequence[Message], input: object) -> Any:
    """Return JSON for `value`. What the journal already holds is referred to, not repeated."""
    kind = type(value)
    if value is input:
        return {"input": True}
    if kind in _SCALARS:
        return value
    if kind is list:
        return [dump_value(item, messages, input) for item in value]
    if kind is tuple:
        return {"tuple": [dump_value(item, messages, input) for item in value]}
    if kind is dict and all(type(key) is str for key in value):
        return {"dict": {key: dump_value(item, messages, input) for key, item in value.items()}}
    if kind is Message or kind is ToolResult:
        key = "message" if kind is Message else "result"
        for at in range(len(messages) - 1, max(len(messages) - _NEARBY, 0) - 1, -1):
            # The transcript holds a copy with an id, which shares the original's parts.
            is_it = kind is Message and messages[at].parts is value.parts and messages[at] == value
            if is_it or messages[at].parts[:1] == (value,):
                return {key: at}
        return {key: (value if kind is Message else Message(Role.USER, (value,))).to_json()}
    if kind is ModerationResult:
        return {"moderation": to_json(value)}
    raise Unstorable


def load_value(data: Any, messages: Sequence[Message], input: object) -> Any:
    if isinstance(data, list):
        return [load_value(item, messages, input) for item in data]
    if not isinstance(data, dict):
        return data
    ((key, held),) = data.items()
    match key:
        case "input":
            return input
        case "tuple":
            return tuple(load_value(item, messages, input) for item in held)
        case "dict":
            return {name: load_value(item, messages, input) for name, item in held.items()}
        case "message" | "result":
            message = messages[held] if isinstance(held, int) else Message.from_json(held)
            return message if key == "message" else message.tool_results[0]
        case "moderation":
            return from_json(held, ModerationResult)
    raise ValueError(f"unknown kind of value {key!r}")


def differing(values: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON values that `known` lacks. They are compared as text, since `1 == True`."""
    return {
        key: value
        for key, value in values.items()
        if key not in known or _as_text(known[key]) != _as_text(value)
    }


def _as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
