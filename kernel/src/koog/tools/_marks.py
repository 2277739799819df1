"""What `Annotated` adds to a type: a description, bounds and checks.

The common marks of annotated-types and Pydantic are known by their shape, so neither is a
dependency. A type with any other of Pydantic's marks is left to Pydantic.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from koog.errors import ConfigError, ValidationError


def is_multiple(value: Any, step: Any) -> bool:
    """Judge numbers by their digits. In binary, 19.99 is no multiple of 0.01."""
    import decimal  # slow to import, and few tools have such a bound

    if not isinstance(value, int | float | decimal.Decimal):
        return not value % step
    exact = decimal.Context(prec=1000)
    try:
        return not exact.remainder(decimal.Decimal(str(value)), decimal.Decimal(str(step)))
    except decimal.InvalidOperation:
        return False


# attribute: its keyword in a schema, the test, and its wording
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], object], str]] = {
    "gt": ("exclusiveMinimum", operator.gt, "be above"),
    "ge": ("minimum", operator.ge, "be at least"),
    "lt": ("exclusiveMaximum", operator.lt, "be below"),
    "le": ("maximum", operator.le, "be at most"),
    "multiple_of": ("multipleOf", is_multiple, "be a multiple of"),
    "min_length": ("minLength", lambda value, n: len(value) >= n, "have a length of at least"),
    "max_length": ("maxLength", lambda value, n: len(value) <= n, "have a length of at most"),
}
_CHECKS = ("Predicate", "AfterValidator")


def _flatten(marks: Iterable[Any]) -> Iterator[Any]:
    for mark in marks:
        yield mark
        yield from _flatten(getattr(mark, "metadata", ()))


def is_field_info(mark: Any) -> bool:
    """Whether `mark` came from Pydantic's `Field(…)`."""
    return type(mark).__name__ == "FieldInfo"


def needs_pydantic(marks: Iterable[Any]) -> bool:
    """Whether one of the marks asks for something that only Pydantic can do."""
    return any(_is_beyond_us(mark) for mark in _flatten(marks))


def _is_beyond_us(mark: Any) -> bool:
    kind = type(mark)
    if is_field_info(mark):  # its constraints are marks of their own
        return mark.discriminator is not None
    if kind.__name__ == "AfterValidator":
        return False
    if kind.__name__ == "_PydanticGeneralMetadata":  # what is left of a `Field(…)`
        return list(vars(mark)) != ["pattern"] or not isinstance(mark.pattern, str)
    return kind.__module__.startswith("pydantic") or hasattr(mark, "__get_pydantic_core_schema__")


def description_in(marks: Iterable[Any]) -> dict[str, str]:
    """Return the last description among the marks, as a piece of a schema."""
    found = {}
    for mark in _flatten(marks):
        text = mark if isinstance(mark, str) else getattr(mark, "description", None)
        if isinstance(text, str):
            found["description"] = text
    return found


def describe_marks(schema: dict[str, Any], marks: Iterable[Any]) -> dict[str, Any]:
    """Tell the model of the marks, as far as JSON Schema can."""
    for mark in _flatten(marks):
        name = type(mark).__name__
        if name == "Timezone" or (hasattr(mark, "func") and name not in _CHECKS):
            raise ConfigError(f"{name} would not be enforced. Check that with a Predicate.")
        for member in schema.get("anyOf", [schema]):
            member.update(_keywords(mark, member.get("type")))
    return schema | description_in(marks)


def _keywords(mark: Any, kind: object) -> Iterator[tuple[str, Any]]:
    if kind == "string" and isinstance(getattr(mark, "pattern", None), str):
        yield "pattern", mark.pattern
    for attribute, (keyword, _, _) in _BOUNDS.items():
        bound = getattr(mark, attribute, None)
        kinds = ("string", "array") if "Length" in keyword else ("integer", "number")
        if kind in kinds and type(bound) in (int, float):
            yield keyword.replace("Length", "Items") if kind == "array" else keyword, bound


def apply_marks(value: Any, marks: Iterable[Any]) -> Any:
    """Enforce the marks on the finished value, which may be a date or a `Decimal`."""
    if value is None:
        return None
    for mark in _flatten(marks):
        for attribute, (_, test, wording) in _BOUNDS.items():
            bound = getattr(mark, attribute, None)
            if bound is not None and not test(value, bound):
                raise ValidationError(f"It must {wording} {bound}.")
        if type(mark).__name__ == "AfterValidator":
            value = mark.func(value)
        elif type(mark).__name__ == "Predicate" and not mark.func(value):
            raise ValidationError(f"It must satisfy {getattr(mark.func, '__name__', 'its check')}.")
    return value
