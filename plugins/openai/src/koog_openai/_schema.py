"""JSON Schemas as OpenAI wants them."""

import re
from collections.abc import Mapping
from typing import Any

from koog.prompt import Schema

_STRICT_KEYWORDS = frozenset(
    [
        "type",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "anyOf",
        "enum",
        "const",
        "$ref",
        "$defs",
        "title",
        "description",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
    ]
)
_STRICT_FORMATS = (
    None,
    *["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
)
_LOOKAROUND = re.compile(r"\(\?<?[=!]")


class _NotStrict(Exception):
    """Strict mode cannot express the schema."""


def parameters_of(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A tool's schema. OpenAI refuses one that lacks either of these keys."""
    return {"type": "object", "properties": {}, **schema}


def format_of(schema: Schema, *, strict: bool) -> dict[str, Any]:
    """A reply's schema, in strict form if that allows every answer that the original does."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.name)[:64] or "answer"
    if strict and schema.schema.get("type") == "object" and "anyOf" not in schema.schema:
        try:
            return {"name": name, "schema": _tighten(schema.schema), "strict": True}
        except (_NotStrict, RecursionError):
            pass
    return {"name": name, "schema": dict(schema.schema)}


def _tighten(schema: Any) -> dict[str, Any]:
    if not isinstance(schema, Mapping):
        raise _NotStrict
    tight = {key: value for key, value in schema.items() if key not in ("default", "$schema")}
    kinds = tight.get("type", ())  # a name or a list of names
    if (
        not tight.keys() <= _STRICT_KEYWORDS
        or not tight.keys() & {"type", "anyOf", "$ref"}
        or tight.get("format") not in _STRICT_FORMATS
        or _LOOKAROUND.search(tight.get("pattern", ""))
    ):
        raise _NotStrict
    if "$ref" in tight:
        if tight.keys() - {"$ref", "title", "description"}:
            raise _NotStrict
        reference = {"$ref": tight.pop("$ref")}  # nothing may stand beside it
        return {**tight, "anyOf": [reference]} if tight else reference
    if "object" in kinds:
        _close(tight)
    if "array" in kinds:
        tight["items"] = _tighten(tight.get("items"))
    if "anyOf" in tight:
        tight["anyOf"] = [_tighten(each) for each in tight["anyOf"]]
    if "$defs" in tight:
        tight["$defs"] = {name: _tighten(each) for name, each in tight["$defs"].items()}
    return tight


def _close(schema: dict[str, Any]) -> None:
    """Require every property, if the model can still say of each optional one that it has none."""
    properties = schema.get("properties", {})
    if schema.get("additionalProperties", not properties) is not False:
        raise _NotStrict
    schema["properties"] = {name: _tighten(each) for name, each in properties.items()}
    required = set(schema.get("required", ()))
    if any(name not in required and not _has_a_blank(each) for name, each in properties.items()):
        raise _NotStrict
    schema |= {"required": list(properties), "additionalProperties": False}


def _has_a_blank(schema: Mapping[str, Any]) -> bool:
    """Whether a default or null can stand for a value that is left out."""
    if "default" in schema or "null" in schema.get("type", ()):
        return True
    return any(each.get("type") == "null" for each in schema.get("anyOf", ()))
