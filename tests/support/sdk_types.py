"""A strict check of JSON against the TypedDicts in which the official SDKs describe requests.

Pydantic is too lenient for this: it accepts misspelt keys and never looks inside an `Iterable`.
"""

import types
import typing
from collections import abc
from functools import cache
from itertools import takewhile

import typing_extensions as extensions


def check(value, hint):
    """Raise `AssertionError`, naming the place, unless `value` is a `hint`."""
    if found := problem(value, hint):
        raise AssertionError(found)


def problem(value, hint, path="$"):
    """Return why `value` is not a `hint`, or `None`."""
    origin, arguments = extensions.get_origin(hint), extensions.get_args(hint)
    if isinstance(hint, extensions.TypeAliasType):
        return problem(value, hint.__value__, path)
    if origin in (extensions.Required, extensions.NotRequired, extensions.Annotated):
        return problem(value, arguments[0], path)
    if hint in (object, typing.Any):
        return None
    if origin in (typing.Union, types.UnionType):
        found = list(takewhile(bool, (problem(value, each, path) for each in arguments)))
        return (
            max(found, key=lambda text: text.index(":")) if len(found) == len(arguments) else None
        )
    if origin in (typing.Literal, extensions.Literal):
        return (
            None
            if (type(value), value) in [(type(a), a) for a in arguments]
            else _wrong(value, hint, path)
        )
    if extensions.is_typeddict(hint):
        return (
            _in_record(value, hint, path) if isinstance(value, dict) else _wrong(value, hint, path)
        )
    if origin in (dict, abc.Mapping):
        if not isinstance(value, dict):
            return _wrong(value, hint, path)
        return _first(problem(item, arguments[1], f"{path}.{key}") for key, item in value.items())
    if origin in (list, abc.Iterable, abc.Sequence) or "SequenceNotStr" in str(origin):
        if not isinstance(value, list):
            return _wrong(value, hint, path)
        return _first(problem(item, arguments[0], f"{path}[{n}]") for n, item in enumerate(value))
    return (
        None
        if type(value) is hint or (hint, type(value)) == (float, int)
        else _wrong(value, hint, path)
    )


def _wrong(value, hint, path):
    return f"{path}: {type(value).__name__} does not fit {getattr(hint, '__name__', 'the type')}"


@cache
def _fields(record):
    return extensions.get_type_hints(record, include_extras=True)


def _in_record(value, record, path):
    fields = _fields(record)
    for name, hint in fields.items():
        if name not in value and extensions.get_origin(hint) is extensions.Required:
            return f"{path}: {record.__name__} needs {name!r}"
    if unknown := value.keys() - fields.keys():
        return f"{path}: {record.__name__} has no {sorted(unknown)}"
    return _first(problem(item, fields[name], f"{path}.{name}") for name, item in value.items())


def _first(problems):
    return next(filter(None, problems), None)
