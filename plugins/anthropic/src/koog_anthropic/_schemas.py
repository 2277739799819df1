"""Fitting JSON Schemas to what the Messages API takes."""

import json
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

_COMBINATORS = ("anyOf", "oneOf", "allOf")
_FORMATS = "date-time time date duration email hostname uri ipv4 ipv6 uuid"
_SCALAR = str | int | float | None
_MAX_UNIONS = 16
_MAX_OPTIONAL = 24


class Inexpressible(Exception):
    """Constrained decoding would forbid answers that the schema allows."""


def tool_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The root must be an object without combinators, so those move to its description."""
    root = {**schema, "type": "object"}
    if moved := {key: root.pop(key) for key in _COMBINATORS if key in root}:
        variants = [each for listed in moved.values() for each in listed if isinstance(each, dict)]
        root["properties"] = {
            name: value
            for each in (*variants, root)
            for name, value in (each.get("properties") or {}).items()
        }
        _describe(root, moved)
    return root


def output_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Close every object, and state in words each constraint that the API would refuse."""
    needs: dict[str, set[str]] = {"#": set()}
    rest = dict(schema)
    groups = {key: rest.pop(key) for key in ("$defs", "definitions") if key in rest}
    closed = _close(rest, needs["#"])
    for key, group in groups.items():
        closed[key] = {
            name: _close(each, needs.setdefault(f"#/{key}/{name}", set()))
            for name, each in group.items()
        }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        raise Inexpressible("a recursive type") from None
    _check_size(closed)
    return closed


def _check_size(closed: Mapping[str, Any]) -> None:
    unions = 0
    optional = 0
    for schema in _walk(closed):
        for name, field in schema.get("properties", {}).items():
            unions += "anyOf" in field or isinstance(field.get("type"), list)
            optional += name not in schema["required"]
    if unions > _MAX_UNIONS:
        raise Inexpressible(f"more than {_MAX_UNIONS} fields that are unions or nullable")
    if optional > _MAX_OPTIONAL:
        raise Inexpressible(f"more than {_MAX_OPTIONAL} optional fields")


def _walk(closed: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield closed
    inner = [*closed.get("anyOf", ()), *closed.get("allOf", ())]
    for key in "properties", "$defs", "definitions":
        inner += closed.get(key, {}).values()
    if "items" in closed:
        inner.append(closed["items"])
    for each in inner:
        yield from _walk(each)


def _close(schema: Any, references: set[str]) -> dict[str, Any]:
    rest = dict(schema) if isinstance(schema, Mapping) else {}
    if "$ref" in rest:
        references.add(rest["$ref"])
        return {key: rest[key] for key in ("$ref", "description") if key in rest}
    rest.pop("$schema", None)
    kept = {key: rest.pop(key) for key in ("type", "title", "description") if key in rest}
    if all(isinstance(each, _SCALAR) for each in rest.get("enum", [[]])):
        kept["enum"] = rest.pop("enum")
    if isinstance(rest.get("const", []), _SCALAR):
        kept["const"] = rest.pop("const")
    if "enum" in kept or "const" in kept:
        kept.pop("type", None)
    for key in _COMBINATORS:
        if key in rest:
            kept[key.replace("one", "any")] = [_close(each, references) for each in rest.pop(key)]
    if not kept.keys() - {"title", "description"}:
        raise Inexpressible("a value of any type")
    types = kept.get("type", ())
    if "object" in types:
        others = rest.pop("additionalProperties", None)
        if others is not False and (others is not None or not rest.get("properties")):
            raise Inexpressible("an object with free keys")
        fields = rest.pop("properties", {})
        kept["properties"] = {name: _close(each, references) for name, each in fields.items()}
        kept |= {"required": rest.pop("required", []), "additionalProperties": False}
    if "array" in types:
        kept["items"] = _close(rest.pop("items", None), references)
    if rest.get("minItems") in (0, 1):
        kept["minItems"] = rest.pop("minItems")
    if rest.get("format") in _FORMATS.split():
        kept["format"] = rest.pop("format")
    if rest:
        _describe(kept, rest)
    return kept


def _describe(schema: dict[str, Any], rules: Mapping[str, Any]) -> None:
    words = f"Must also match: {json.dumps(rules, ensure_ascii=False)}"
    schema["description"] = "\n".join(filter(None, (schema.get("description"), words)))
