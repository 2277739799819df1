"""Writing a JSON Schema as a Python type, for a model to read. Nothing runs this text."""

import json
import re
from collections.abc import Mapping
from typing import Any

_SCALARS = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}
_SHOWN_AS_TYPE = {
    *("type", "enum", "const", "anyOf", "oneOf", "$ref", "$defs", "definitions"),
    *("items", "prefixItems", "properties", "required", "additionalProperties"),
}
_OF_NO_USE = {"title", "$schema", "$id", "$comment"}


def type_of(schema: Any) -> str:
    """Return the type. What no type can say, such as a description or a bound, is a note on it."""
    if not isinstance(schema, Mapping):
        return "Any"
    notes = [str(schema["description"])] if schema.get("description") else []
    for keyword, value in schema.items():
        if keyword != "description" and keyword not in _SHOWN_AS_TYPE | _OF_NO_USE:
            notes.append(f"{keyword}: {value!r}")
    if not notes:
        return _bare_type(schema)
    return f"Annotated[{_bare_type(schema)}, {', '.join(map(_quoted, notes))}]"


def aliases_in(schema: Mapping[str, Any]) -> list[str]:
    """Return a `type` statement for each definition that the schema's types may refer to."""
    definitions = {**schema.get("definitions", {}), **schema.get("$defs", {})}
    return [f"type {_alias(name)} = {type_of(each)}" for name, each in definitions.items()]


def _bare_type(schema: Mapping[str, Any]) -> str:
    if "$ref" in schema:
        place, _, name = schema["$ref"].rpartition("/")
        return _alias(name) if place in ("#/$defs", "#/definitions") else "Any"
    if "const" in schema:
        return f"Literal[{schema['const']!r}]"
    if "enum" in schema:
        return f"Literal[{', '.join(map(repr, schema['enum']))}]"
    choices = schema.get("anyOf") or schema.get("oneOf")
    if choices and "properties" not in schema:
        return " | ".join(map(type_of, choices))
    kinds = schema.get("type", "object" if "properties" in schema else "any")
    kinds = [kinds] if isinstance(kinds, str) else kinds
    return " | ".join(_of_kind(kind, schema) for kind in kinds)


def _of_kind(kind: str, schema: Mapping[str, Any]) -> str:
    if kind == "array" and "prefixItems" in schema:
        return f"tuple[{', '.join(map(type_of, schema['prefixItems']))}]"
    if kind == "array":
        return f"list[{type_of(schema.get('items'))}]"
    if kind == "object" and schema.get("properties"):
        return _record(schema)
    if kind == "object":
        return f"dict[str, {type_of(schema.get('additionalProperties'))}]"
    return _SCALARS.get(kind, "Any")


def _record(schema: Mapping[str, Any]) -> str:
    # Inline and nameless, so that the model writes a dict and does not look for a class.
    fields = []
    for name, field in schema["properties"].items():
        is_required = name in schema.get("required", ())
        hint = type_of(field) if is_required else f"NotRequired[{type_of(field)}]"
        fields.append(f"{_quoted(name)}: {hint}")
    return f"TypedDict[{{{', '.join(fields)}}}]"


def _alias(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
