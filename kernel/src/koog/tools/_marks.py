"""What `Annotated` adds to a type: a description, bounds and checks.

The marks of annotated-types and Pydantic are known by their shape, so neither is a dependency.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from koog.errors import ConfigError, ValidationError

# attribute: its keyword in a schema, the test, and its wording
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], object], str]] = {
    "gt": ("exclusiveMinimum", operator.gt, "be above"),
    "ge": ("minimum", operator.ge, "be at least"),
    "lt": ("exclusiveMaximum", operator.lt, "be below"),
    "le": ("maximum", operator.le, "be at most"),
    "multiple_of": ("multipleOf", lambda value, step: not value % step, "be a multiple of"),
    "min_length": ("minLength", lambda value, n: len(value) >= n, "have a length of at least"),
    "max_length": ("maxLength", lambda value, n: len(value) <= n, "have a length of at most"),
}
_CHECKS = ("Predicate", "AfterValidator")


def _flatten(marks: Iterable[Any]) -> Iterator[Any]:
    for mark in marks:
        yield mark
        yield from _flatten(getattr(mark, "metadata", ()))


def describe_marks(schema: dict[str, Any], marks: Iterable[Any]) -> dict[str, Any]:
    """Tell the model of the marks, as far as JSON Schema can."""
    for mark in _flatten(marks):
        if hasattr(mark, "func") and type(mark).__name__ not in _CHECKS:
            raise ConfigError(f"{type(mark).__name__} works only inside a Pydantic model. Use one.")
        text = mark if isinstance(mark, str) else getattr(mark, "description", None)
        if isinstance(text, str):
            schema["description"] = text
        for member in schema.get("anyOf", [schema]):
            kind = member.get("type")
            if kind == "string" and isinstance(getattr(mark, "pattern", None), str):
                member["pattern"] = mark.pattern
            for attribute, (keyword, _, _) in _BOUNDS.items():
                kinds = ("string", "array") if "Length" in keyword else ("integer", "number")
                if kind in kinds and type(bound := getattr(mark, attribute, None)) in (int, float):
                    member[keyword.replace("Length", "Items") if kind == "array" else keyword] = (
                        bound
                    )
    return schema


def apply_marks(value: Any, marks: Iterable[Any]) -> Any:
    """Enforce the marks on the finished value, which may be a date or a `Decimal`."""
    for mark in _flatten(marks) if value is not None else ():
        for attribute, (_, test, wording) in _BOUNDS.items():
            if (bound := getattr(mark, attribute, None)) is not None and not test(value, bound):
                raise ValidationError(f"It must {wording} {bound}.")
        if type(mark).__name__ == "AfterValidator":
            value = mark.func(value)
        elif type(mark).__name__ == "Predicate" and not mark.func(value):
            raise ValidationError(f"It must satisfy {getattr(mark.func, '__name__', 'its check')}.")
    return value
