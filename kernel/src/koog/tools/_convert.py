"""Between JSON and typed values. The schema check makes this strict; cattrs builds the objects."""

from __future__ import annotations

import datetime
import enum
import json
import math
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, overload

from koog.errors import ValidationError
from koog.tools import _hints
from koog.tools._check import check_json
from koog.tools._schema import DATES, is_textual, json_schema

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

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
    hint = _hints.bare(hint)
    if hint is Any or hint is object or (type(value) is hint and hint in (str, int, float, bool)):
        return value
    try:
        return _converter().structure(value, hint)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValidationError(str(error)) from error


def to_json(value: Any) -> Any:
    """Return a copy of `value` made of JSON types alone, or raise `ValidationError`."""
    try:
        return _plain(value)
    except RecursionError:
        raise ValidationError("The value contains itself, or is nested too deeply.") from None


def to_text(value: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    plain = to_json(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _plain(value: Any) -> Any:
    kind: Any = type(value)
    if kind in (str, int, bool, type(None)):
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {to_text(key): _plain(item) for key, item in value.items()}
    if _hints.is_pydantic(kind):
        return value.model_dump(mode="json", by_alias=True)
    if _hints.is_record(kind):
        return {f.name: _plain(getattr(value, f.attribute or f.name)) for f in _fields_of(kind)}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, str) or is_textual(kind):
        return str(value)
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist") and not isinstance(value, memoryview):  # NumPy's arrays and numbers
        return _plain(value.tolist())
    raise ValidationError(f"A value of type {kind.__name__} cannot be written as JSON.")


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
        return kind(str(value))
    except ArithmeticError:
        raise ValueError(f"{value!r} is not a number") from None


def _literal(value: Any, literal: Any) -> Any:
    return next(each for each in get_args(literal) if getattr(each, "value", each) == value)


@cache
def _converter() -> Converter:
    import cattrs

    converter = cattrs.Converter(detailed_validation=False)
    when = converter.register_structure_hook_func
    when(lambda hint: hint is type(None), lambda value, _: value)
    when(lambda hint: hint in DATES, lambda value, hint: hint.fromisoformat(value))
    when(is_textual, _textual)
    when(_hints.is_literal, _literal)
    when(_hints.is_union, _union)
    when(_hints.is_record, _record)
    when(_hints.is_pydantic, lambda value, hint: hint.model_validate_json(json.dumps(value)))
    when(lambda hint: _hints.bare(hint) is not hint, build)
    return converter
