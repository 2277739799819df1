"""Taking type hints apart: wrappers, type variables, and the fields of a record."""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping
from typing import (
    Annotated,
    Any,
    NamedTuple,
    NotRequired,
    Required,
    TypeVar,
    get_args,
    get_origin,
)

import attrs

from koog._annotations import class_hints
from koog.errors import ConfigError
from koog.tools._marks import is_field_info
from koog.tools._pydantic import is_pydantic


class Field(NamedTuple):
    """A parameter of a function, or a field of a record."""

    name: str
    hint: Any
    required: bool
    default: Any
    key: str
    """Its name in JSON."""
    make_default: Callable[[], Any] | None = None
    """For a default that its function or class does not know of."""


def field(name: str, hint: Any, *, required: bool, default: Any = ...) -> Field:
    """Describe a field, with the alias and default of any `Field(…)` in its annotation."""
    found = Field(name, hint, required, default, name)
    inner = get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint
    for info in filter(is_field_info, getattr(inner, "__metadata__", ())):
        alias = info.validation_alias or info.alias or found.key
        if not isinstance(alias, str):
            raise ConfigError(f"The alias of {name} works only inside a Pydantic model. Use one.")
        found = found._replace(key=alias)
        if required and not info.is_required():
            make = info.default_factory or info.get_default
            found = found._replace(required=False, default=info.default, make_default=make)
    return found


def unwrap(hint: Any) -> tuple[Any, list[Any]]:
    """Strip `Annotated`, `NewType` and other wrappers that add no shape, and return their marks."""
    marks: list[Any] = []
    while not is_pydantic(hint):
        if get_origin(hint) in (Annotated, Required, NotRequired):
            hint, *more = get_args(hint)
            marks += more
        elif isinstance(hint, TypeVar):
            hint = hint.__bound__ or Any
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        elif is_alias(hint):
            hint = aliased(hint)
        else:
            break
    return type(None) if hint is None else hint, marks


def origin_of(hint: Any) -> Any:
    """Return `Page` for `Page[int]`, and for `Page`."""
    return get_origin(hint) or hint


def is_alias(hint: Any) -> bool:
    return type(origin_of(hint)).__name__ == "TypeAliasType"


def aliased(alias: Any) -> Any:
    """Return what `type Name = …` stands for."""
    origin = origin_of(alias)
    chosen = dict(zip(origin.__type_params__, get_args(alias), strict=False))
    return _substitute(origin.__value__, chosen)


def is_literal(hint: Any) -> bool:
    return get_origin(hint) is typing.Literal


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (typing.Union, types.UnionType)


def is_record(hint: Any) -> bool:
    """Whether `hint` is an attrs class, a dataclass, a TypedDict or a NamedTuple."""
    kind = origin_of(hint)
    return isinstance(kind, type) and (
        attrs.has(kind)
        or dataclasses.is_dataclass(kind)
        or hasattr(kind, "__required_keys__")
        or hasattr(kind, "_field_defaults")
    )


def fields_of(record: Any) -> list[Field]:
    kind = origin_of(record)
    chosen = _type_arguments(record)
    hints = {name: _substitute(hint, chosen) for name, hint in class_hints(kind).items()}
    if attrs.has(kind):
        return [_attrs_field(each, hints) for each in attrs.fields(kind) if each.init]
    if dataclasses.is_dataclass(kind):
        return [_dataclass_field(each, hints) for each in dataclasses.fields(kind) if each.init]
    if hasattr(kind, "_field_defaults"):
        return [
            field(name, hints.get(name, Any), required=name not in kind._field_defaults)
            for name in kind._fields
        ]
    # Under postponed annotations, a TypedDict's own list of required keys misses these markers.
    marked = {Required: True, NotRequired: False}
    return [
        field(name, hint, required=marked.get(get_origin(hint), name in kind.__required_keys__))
        for name, hint in hints.items()
    ]


def _attrs_field(each: Any, hints: Mapping[str, Any]) -> Field:
    required = each.default is attrs.NOTHING
    return field(each.alias, hints.get(each.name, Any), required=required, default=each.default)


def _dataclass_field(each: Any, hints: Mapping[str, Any]) -> Field:
    if is_field_info(each.default):
        return field(each.name, Annotated[hints[each.name], each.default], required=True)
    required = each.default is dataclasses.MISSING and each.default_factory is dataclasses.MISSING
    return field(each.name, hints[each.name], required=required, default=each.default)


def _type_arguments(record: Any) -> dict[Any, Any]:
    """Map the type variables of `Page[int]`, and of its bases, to what was chosen for them."""
    kind = origin_of(record)
    chosen = dict(zip(getattr(kind, "__parameters__", ()), get_args(record), strict=False))
    inherited: dict[Any, Any] = {}
    for base in getattr(kind, "__orig_bases__", ()):
        if is_record(base):
            inherited |= _type_arguments(_substitute(base, chosen))
    return inherited | chosen


def _substitute(hint: Any, chosen: Mapping[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return chosen.get(hint, hint)
    variables = getattr(hint, "__parameters__", ())
    if not (chosen and variables and get_origin(hint)):
        return hint
    return hint[tuple(chosen.get(each, each) for each in variables)]
