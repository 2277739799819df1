"""Checking JSON against the part of JSON Schema that type hints produce."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any
from urllib.parse import unquote

from koog._support import shorten, suggest
from koog.errors import ValidationError
from koog.tools._marks import is_multiple

MAX_PROBLEMS = 5
JSON_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_NUMBERS = (int, float)


def _matches(value: str, pattern: str) -> bool:
    try:
        return re.search(pattern, value) is not None
    except re.error:  # in a Pydantic model's schema, such as \p{L}: the model checks it
        return True


# keyword: the types that it applies to, the test, and its wording
_BOUNDS: dict[str, tuple[tuple[type, ...], Callable[[Any, Any], object], str]] = {
    "minimum": (_NUMBERS, operator.ge, "be at least {}"),
    "maximum": (_NUMBERS, operator.le, "be at most {}"),
    "exclusiveMinimum": (_NUMBERS, operator.gt, "be above {}"),
    "exclusiveMaximum": (_NUMBERS, operator.lt, "be below {}"),
    "multipleOf": (_NUMBERS, is_multiple, "be a multiple of {}"),
    "minLength": ((str,), lambda value, n: len(value) >= n, "have at least {} characters"),
    "maxLength": ((str,), lambda value, n: len(value) <= n, "have at most {} characters"),
    "minItems": ((list,), lambda value, n: len(value) >= n, "have at least {} items"),
    "maxItems": ((list,), lambda value, n: len(value) <= n, "have at most {} items"),
    "pattern": ((str,), _matches, "match {}"),
}


def check_common(value: Any, schema: Mapping[str, Any]) -> None:
    """Raise `ValidationError`, naming each place, unless `value` fits the keywords known here."""
    try:
        problems = list(islice(_Checker(schema).problems(value, schema, ""), MAX_PROBLEMS))
    except RecursionError:
        raise ValidationError("The value or its schema is nested too deeply.") from None
    if problems:
        raise ValidationError(" ".join(problems))


def fits(value: Any, schema: Mapping[str, Any]) -> bool:
    return next(_Checker(schema).problems(value, schema, ""), None) is None


def follow(root: Any, reference: str) -> Any:
    """Return the part of `root` that a `$ref` points to."""
    document, *steps = unquote(reference).split("/")
    if document != "#":
        raise LookupError(reference)
    found = root
    for step in steps:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found[int(key) if isinstance(found, list) else key]
    return found


class _Checker:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self.root = root
        # Each value meets each union once, or nested unions would take exponential time.
        self.verdicts: dict[tuple[int, int, str], str | None] = {}

    def problems(self, value: Any, schema: Any, at: str) -> Iterator[str]:
        name = at or "The value"
        if isinstance(schema, bool):
            if not schema:
                yield f"{name} is not allowed."
            return
        if "type" in schema and not _has_type(value, schema["type"]):
            kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
            yield f"{name} must be of type {' or '.join(kinds)}, not {_show(value)}."
            return
        for keyword in schema:
            if keyword in ("enum", "const"):
                choices = schema["enum"] if keyword == "enum" else [schema["const"]]
                if not any(_same(value, choice) for choice in choices):
                    yield f"{name} must be one of {_show(choices)}, not {_show(value)}."
            elif bound := _BOUNDS.get(keyword):
                if type(value) in bound[0] and not bound[1](value, schema[keyword]):
                    yield f"{name} must {bound[2].format(schema[keyword])}."
            elif keyword == "$ref":
                yield from self.problems(value, follow(self.root, schema[keyword]), at)
            elif keyword == "allOf":
                for each in schema[keyword]:
                    yield from self.problems(value, each, at)
            elif keyword == "anyOf" and (why := self.union(value, schema[keyword], at)):
                yield why
        if isinstance(value, dict):
            yield from self.members(value, schema, f"{at}." if at else "")
        elif isinstance(value, list):
            leading, rest = schema.get("prefixItems", ()), schema.get("items", True)
            if isinstance(rest, list):  # how drafts before 2020 write a tuple
                leading, rest = rest, schema.get("additionalItems", True)
            for index, item in enumerate(value):
                shape = leading[index] if index < len(leading) else rest
                yield from self.problems(item, shape, f"{at}[{index}]")

    def members(self, value: dict[str, Any], schema: Any, prefix: str) -> Iterator[str]:
        known = schema.get("properties", {})
        others = schema.get("additionalProperties", True)
        for key in schema.get("required", ()):
            if key not in value:
                yield f"{prefix}{key} is required."
        for key, item in value.items():
            if key in known or others is not False:
                yield from self.problems(item, known.get(key, others), f"{prefix}{key}")
            else:
                yield f"{prefix}{shorten(key)} is not expected. {suggest(key, known)}"

    def union(self, value: Any, options: list[Any], at: str) -> str | None:
        key = id(value), id(options), at
        if key not in self.verdicts:
            reasons = []
            for option in options:
                if (reason := next(self.problems(value, option, at), None)) is None:
                    self.verdicts[key] = None
                    return None
                reasons.append(reason)
            self.verdicts[key] = shorten(" Or: ".join(dict.fromkeys(reasons)), 600)
        return self.verdicts[key]


def _has_type(value: Any, wanted: str | list[str]) -> bool:
    if isinstance(wanted, list):
        return any(_has_type(value, each) for each in wanted)
    if type(value) is float:
        return (
            value.is_integer()
            if wanted == "integer"
            else wanted == "number" and math.isfinite(value)
        )
    found = JSON_TYPES.get(type(value))
    return found == wanted or (found == "integer" and wanted == "number")


def _same(one: Any, other: Any) -> bool:
    """Equality as JSON has it, where `true` is not `1` at any depth."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(_same(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return all(map(_same, one, other))
    return isinstance(one, bool) == isinstance(other, bool)


def _show(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=repr))
