"""Fitting an option's value to its annotation, and saying in words what would fit.

Nothing is guessed: "false" is no boolean, and "6" no number. A value is converted only where a
file or a command line has no other way to write it, such as text for a path or an enum.
"""

from __future__ import annotations

import collections.abc as abc
import datetime
import enum
import operator
import os
import pathlib
import types
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

import attrs

from koog._errors import ConfigError
from koog._frozen import frozen
from koog._support import shorten

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    type(None): "None",
    datetime.timedelta: "a number of seconds",
    abc.Callable: "a function",
}
_LISTS = (list, tuple, set, frozenset)
_LIST_KINDS = (*_LISTS, abc.Iterable, abc.Collection, abc.Sequence, abc.MutableSequence, abc.Set)
_TABLE_KINDS = (dict, abc.Mapping, abc.MutableMapping)
# a mark's attribute: the test, and its wording
_BOUNDS: dict[str, tuple[Callable[[Any, Any], object], str]] = {
    "gt": (operator.gt, "above {}"),
    "ge": (operator.ge, "from {}"),
    "lt": (operator.lt, "below {}"),
    "le": (operator.le, "up to {}"),
    "min_length": (lambda value, least: len(value) >= least, "of length {} or more"),
    "max_length": (lambda value, most: len(value) <= most, "of length {} or less"),
}


@frozen(kw_only=True)
class Bounds:
    """Limits on an option, as in `Annotated[int, Bounds(ge=1)]`. annotated-types' work too."""

    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None
    min_length: int | None = None
    max_length: int | None = None


class Misfit(Exception):
    """`value`, which is the option's or a part of it, does not fit."""

    def __init__(self, value: Any) -> None:
        self.value = value


FromTable = Callable[[type, abc.Mapping[str, Any]], Any]
"""Builds a dataclass or an attrs class from a table of its options."""


def fit(value: Any, hint: Any, from_table: FromTable) -> Any:
    """Return `value` as `hint` wants it, or raise `Misfit`."""
    kind = get_origin(hint) or hint
    arguments = get_args(hint)
    if kind is Annotated:
        return _within_bounds(fit(value, arguments[0], from_table), arguments[1:])
    if kind in (typing.Union, types.UnionType):
        return _fit_one_of(value, arguments, from_table)
    if kind is Literal:
        return _choose(value, {each: each for each in arguments})
    if kind is Any or not isinstance(kind, type):
        return value
    if kind in _LIST_KINDS:
        return _fit_list(value, kind, arguments, from_table)
    if kind in _TABLE_KINDS:
        return _fit_table(value, kind, arguments, from_table)
    if _is_a(value, kind):
        return value
    return _convert(value, kind, from_table)


def _is_a(value: Any, kind: type) -> bool:
    if kind in (int, float) and isinstance(value, bool):
        return False
    if kind is int:
        return hasattr(value, "__index__")  # NumPy's integers too
    if kind is float:
        return hasattr(value, "__float__")
    if typing.is_typeddict(kind):
        return isinstance(value, abc.Mapping)
    try:
        return isinstance(value, kind)
    except TypeError:  # a protocol cannot be checked, but plain data is no object of its own
        return not isinstance(value, str | int | float | list | dict | None)


def _convert(value: Any, kind: Any, from_table: FromTable) -> Any:
    if issubclass(kind, enum.Enum):
        return _choose(value, {member.value: member for member in kind})
    if isinstance(value, str) and issubclass(kind, pathlib.PurePath):
        return kind(value)
    if isinstance(value, os.PathLike) and kind is str:
        return os.fspath(value)
    if kind is datetime.timedelta and type(value) in (int, float) and abs(value) < 1e13:
        return datetime.timedelta(seconds=value)
    if isinstance(value, abc.Mapping) and _is_record(kind):
        return from_table(kind, value)
    raise Misfit(value)


def _is_record(kind: type) -> bool:
    return attrs.has(kind) or hasattr(kind, "__dataclass_fields__")


def _choose(value: Any, choices: dict[Any, Any]) -> Any:
    for written, meant in choices.items():
        if written == value and isinstance(written, bool) == isinstance(value, bool):
            return meant
    raise Misfit(value)


def _fit_one_of(value: Any, members: tuple[Any, ...], from_table: FromTable) -> Any:
    """A member that takes the value as it is goes before one that would convert it."""
    if type(value) in members:
        return value
    converted = []
    misfit: Exception = Misfit(value)
    for member in members:
        try:
            fitted = fit(value, member, from_table)
        except Misfit as error:
            misfit = misfit if error.value is value else error  # a part says more than the whole
            continue
        except ConfigError as error:  # from a table's own options, and another member may take it
            misfit = error
            continue
        if fitted is value:
            return value
        converted.append(fitted)
    if not converted:
        raise misfit
    return converted[0]


def _fit_list(value: Any, kind: Any, arguments: tuple[Any, ...], from_table: FromTable) -> Any:
    if not isinstance(value, _LISTS):
        # An iterator may be read only once, so its items go unchecked.
        if isinstance(value, kind) and not isinstance(value, str | bytes):
            return value
        raise Misfit(value)
    is_fixed = kind is tuple and len(arguments) > 0 and arguments[-1] is not ...
    hints = arguments if is_fixed else [arguments[0] if arguments else Any] * len(value)
    if len(hints) != len(value):
        raise Misfit(value)
    items = [fit(item, hint, from_table) for item, hint in zip(value, hints, strict=True)]
    if isinstance(value, kind) and all(map(operator.is_, items, value)):
        return value
    if kind in _LISTS:
        return kind(items)
    return set(items) if kind is abc.Set else items


def _fit_table(value: Any, kind: Any, arguments: tuple[Any, ...], from_table: FromTable) -> Any:
    if not isinstance(value, abc.Mapping):
        raise Misfit(value)
    keys, items = arguments or (Any, Any)
    fitted = {fit(k, keys, from_table): fit(v, items, from_table) for k, v in value.items()}
    is_same = all(k in value and value[k] is v for k, v in fitted.items())
    return value if is_same and isinstance(value, kind) else fitted


def _bounds_in(marks: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    for mark in marks:
        for name in _BOUNDS:
            if getattr(mark, name, None) is not None:
                yield name, getattr(mark, name)


def _within_bounds(value: Any, marks: tuple[Any, ...]) -> Any:
    for name, bound in _bounds_in(marks):
        test, _ = _BOUNDS[name]
        if value is not None and not test(value, bound):
            raise Misfit(value)
    return value


def wanted(hint: Any) -> str:
    """Say what fits `hint`, for someone who may be writing TOML and not Python."""
    kind: Any = get_origin(hint) or hint
    arguments = get_args(hint)
    if kind is Annotated:
        bounds = [_BOUNDS[name][1].format(bound) for name, bound in _bounds_in(arguments[1:])]
        return " ".join([wanted(arguments[0]), *bounds])
    if kind in (typing.Union, types.UnionType):
        members = [wanted(each) for each in arguments if each is not type(None)]
        return " or ".join(dict.fromkeys(members))
    if kind is Literal or (isinstance(kind, type) and issubclass(kind, enum.Enum)):
        choices = arguments or [member.value for member in hint]
        return f"one of {', '.join(map(repr, choices))}"
    if kind in (*_LIST_KINDS, *_TABLE_KINDS):
        whole = "a table" if kind in _TABLE_KINDS else "a list"
        parts = [each for each in arguments if each is not ...]
        is_plain = not parts or parts[-1] in (Any, object) or not _is_simple(parts[-1])
        return whole if is_plain else f"{whole} in which each is {wanted(parts[-1])}"
    if kind in _WORDS:
        return _WORDS[kind]
    if isinstance(kind, type) and issubclass(kind, os.PathLike):
        return "a path"
    return f"an instance of {getattr(kind, '__name__', kind)}"


def _is_simple(hint: Any) -> bool:
    return get_origin(hint) not in (*_LIST_KINDS, *_TABLE_KINDS)


def given(value: Any, words: str) -> str:
    """Say what was given. Text may be a secret, so it is repeated only where it is a choice."""
    if isinstance(value, str):
        is_shown = words.startswith("one of") or not value.strip()
        return shorten(repr(value), 60) if is_shown else "text"
    if type(value) is int and abs(value) > 10**9 and words.startswith("text"):
        return "a number"  # a key that was left without its quotes
    if isinstance(value, int | float | None) or (isinstance(value, _LISTS) and not value):
        return repr(value)
    if isinstance(value, _LISTS):
        return "a list"
    return "a table" if isinstance(value, abc.Mapping) else type(value).__name__
