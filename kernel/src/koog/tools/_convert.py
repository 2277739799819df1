"""From JSON to typed values. The schema check makes this strict; cattrs builds the objects."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin, overload

from koog.errors import ValidationError
from koog.tools import _hints
from koog.tools._check import check_json
from koog.tools._marks import apply_marks
from koog.tools._schema import DATES, MAPPINGS, json_schema

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

_SCALARS = (str, int, float, bool)
_schema_of = lru_cache(512)(json_schema)
_fields_of = lru_cache(512)(_hints.fields_of)


@overload
def from_json(value: Any, hint: type[T]) -> T: ...
@overload
def from_json(value: Any, hint: Any) -> Any: ...
def from_json(value: Any, hint: Any) -> Any:
    """Build a `hint` from JSON, or raise `ValidationError`. Nothing is coerced."""
    try:
        hash(hint)
    except TypeError:
        check_json(value, json_schema(hint))
    else:
        check_json(value, _schema_of(hint))
    return build(value, hint)


def build(value: Any, hint: Any) -> Any:
    """Build a `hint` from JSON that is known to fit its schema."""
    plain, marks = _hints.unwrap(hint)
    try:
        if plain not in (Any, object) and not (type(value) is plain and plain in _SCALARS):
            value = _converter().structure(value, plain)
        return apply_marks(value, marks) if marks else value
    except (ValueError, TypeError, ArithmeticError, AssertionError, RecursionError) as error:
        raise ValidationError(str(error)) from error


def _record(value: Mapping[str, Any], record: Any) -> Any:
    given = [field for field in _fields_of(record) if field.name in value]
    return record(**{field.name: build(value[field.name], field.hint) for field in given})


def _union(value: Any, union: Any) -> Any:
    members = sorted(get_args(union), key=lambda member: member is not type(value))
    for member in members[:-1]:
        with suppress(ValidationError):
            return from_json(value, member)
    return from_json(value, members[-1])


def _textual(value: Any, kind: Any) -> Any:
    try:
        built = kind(str(value))
        if not hasattr(built, "is_finite") or built.is_finite():
            return built
    except ArithmeticError:
        pass
    raise ValueError(f"{value!r} is not a number")


def _origin(hint: Any) -> Any:
    return get_origin(hint) or hint


def _mapping(value: Mapping[str, Any], hint: Any) -> Any:
    keys, items = get_args(hint) or (Any, Any)
    return {_key(key, keys): build(item, items) for key, item in value.items()}


def _key(text: str, hint: Any) -> Any:
    """JSON's keys are text, so a key of another type is that type's JSON inside the text."""
    try:
        return from_json(text, hint)
    except ValidationError as error:
        with suppress(ValueError):
            return from_json(json.loads(text), hint)
        raise ValidationError(f"The key {text!r} is invalid. {error}") from error


def _items(value: list[Any], hint: Any) -> Any:
    return [build(item, (get_args(hint) or [Any])[0]) for item in value]


def _literal(value: Any, literal: Any) -> Any:
    return next(each for each in get_args(literal) if getattr(each, "value", each) == value)


@cache
def _converter() -> Converter:
    import cattrs

    converter = cattrs.Converter(detailed_validation=False)
    when = converter.register_structure_hook_func
    when(lambda hint: hint in (type(None), object), lambda value, _: value)
    when(lambda hint: _origin(hint) in MAPPINGS, _mapping)
    when(lambda hint: _origin(hint) in (Iterable, Collection), _items)
    when(lambda hint: hint in DATES, lambda value, hint: hint.fromisoformat(value))
    when(_hints.is_textual, _textual)
    when(_hints.is_literal, _literal)
    when(_hints.is_union, _union)
    when(_hints.is_record, _record)
    when(_hints.is_pydantic, lambda value, hint: hint.model_validate_json(json.dumps(value)))
    when(lambda hint: _hints.unwrap(hint)[0] is not hint, build)
    return converter
