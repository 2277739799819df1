"""From JSON to typed values. The schema check makes this strict; cattrs builds the objects."""

from __future__ import annotations

import enum
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, get_args, overload

from koog._support import shorten
from koog.errors import ValidationError
from koog.tools import _hints, _pydantic
from koog.tools._check import check_common, fits
from koog.tools._forms import form_of
from koog.tools._marks import apply_marks
from koog.tools._schema import MAPPINGS, SEQUENCES, SETS, checking_schema, json_schema
from koog.tools._validate import check_json

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")

_SCALARS = (str, int, float, bool)
_checking_schema = lru_cache(512)(checking_schema)
_told_schema = lru_cache(512)(json_schema)
_fields_of = lru_cache(512)(_hints.fields_of)


@overload
def from_json(value: Any, hint: type[T]) -> T: ...
@overload
def from_json(value: Any, hint: Any) -> Any: ...
def from_json(value: Any, hint: Any) -> Any:
    """Build a `hint` from JSON, or raise `ValidationError`.

    Nothing is coerced, except by one of Pydantic's types, which judges its values itself.
    """
    try:
        hash(hint)
    except TypeError:
        check_common(value, checking_schema(hint))
    else:
        check_common(value, _checking_schema(hint))
    return build(value, hint)


def build(value: Any, hint: Any) -> Any:
    """Build a `hint` from JSON that is known to fit its checking schema."""
    plain, marks = _hints.unwrap(hint)
    try:
        if _pydantic.is_pydantic(plain):
            value = _pydantic.load(value, plain)
        elif plain not in (Any, object) and not (type(value) is plain and plain in _SCALARS):
            value = _converter().structure(value, plain)
        return apply_marks(value, marks) if marks else value
    except (ValueError, TypeError, ArithmeticError, AssertionError, RecursionError) as error:
        raise ValidationError(str(error)) from error


def build_fields(given: Mapping[str, Any], fields: Iterable[_hints.Field]) -> dict[str, Any]:
    """Build the arguments of a function or a record. Those left out have defaults there."""
    built = {}
    for field in fields:
        key = field.key if field.key in given else field.name
        if key in given:
            try:
                built[field.name] = build(given[key], field.hint)
            except ValidationError as error:
                raise ValidationError(f"{key}: {error}") from error
        elif field.make_default:
            built[field.name] = field.make_default()
        elif field.required:
            raise ValidationError(f"{field.key} is required.")
    return built


def _record(value: Mapping[str, Any], record: Any) -> Any:
    return _hints.origin_of(record)(**build_fields(value, _fields_of(record)))


def _union(value: Any, union: Any) -> Any:
    if value is None and type(None) in get_args(union):
        return None
    members = [member for member in get_args(union) if member is not type(None)]
    if len(members) > 1:
        members.sort(key=lambda member: _distance(value, member))
    reasons = []
    for member in members:
        try:
            return from_json(value, member)
        except ValidationError as error:
            reasons.append(str(error))
    raise ValidationError(shorten(" Or: ".join(dict.fromkeys(reasons)), 600))


def _distance(value: Any, member: Any) -> int:
    """Rank a union's members. One that Pydantic would have to coerce the value for comes last."""
    if member is type(value):
        return 0
    is_model = isinstance(member, type) and _pydantic.is_pydantic(member)
    return 2 if is_model and not fits(value, _told_schema(member)) else 1


def _has_form(hint: Any) -> bool:
    if not isinstance(hint, type) or issubclass(hint, enum.Enum):
        return False
    return hint not in (*_SCALARS, *SEQUENCES, *SETS) and form_of(hint) is not None


def _by_form(value: Any, kind: type) -> Any:
    form = form_of(kind)
    assert form
    check_json(value, form.schema)  # a plugin's may use any keyword
    return form.load(value)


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
    # cattrs tries these from the last to the first.
    when = converter.register_structure_hook_func
    when(_has_form, _by_form)
    when(lambda hint: hint in (type(None), object), lambda value, _: value)
    when(lambda hint: _hints.origin_of(hint) in MAPPINGS, _mapping)
    when(lambda hint: _hints.origin_of(hint) in (Iterable, Collection), _items)
    when(_hints.is_literal, _literal)
    when(_hints.is_union, _union)
    when(_hints.is_record, _record)
    when(_pydantic.is_pydantic, build)
    when(lambda hint: _hints.unwrap(hint)[0] is not hint, build)
    return converter
