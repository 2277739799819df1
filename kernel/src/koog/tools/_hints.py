"""Reading type hints and docstrings."""

import dataclasses
import inspect
import re
import types
import typing
from typing import Annotated, Any, NamedTuple, NotRequired, Required, cast, get_args, get_origin

import attrs

from koog.errors import ConfigError

_HEADINGS = "args arguments parameters attributes returns raises optional type rtype"


class Field(NamedTuple):
    name: str
    hint: Any
    required: bool
    default: Any = ...


def hints_of(owner: Any) -> dict[str, Any]:
    """Resolve the annotations of a function or class, which may refer to itself."""
    try:
        if isinstance(owner, type):
            return typing.get_type_hints(owner, None, {owner.__name__: owner}, include_extras=True)
        # The return type is of no use to us, and is often imported only for type checkers.
        parameters = {k: v for k, v in inspect.get_annotations(owner).items() if k != "return"}
        holder = types.SimpleNamespace(__annotations__=parameters)
        return typing.get_type_hints(holder, getattr(owner, "__globals__", {}), include_extras=True)
    except (NameError, TypeError) as error:
        raise ConfigError(
            f"Cannot read the type hints of {owner.__name__}: {error}. "
            "Define the types that it uses at module level."
        ) from error


def unwrap(hint: Any) -> tuple[Any, list[Any]]:
    """Strip `Annotated`, `NewType` and other wrappers that add no shape, and return their marks."""
    marks: list[Any] = []
    while True:
        if get_origin(hint) in (Annotated, Required, NotRequired):
            hint, *more = get_args(hint)
            marks += more
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        elif is_alias(hint):
            hint = hint.__value__
        else:
            return type(None) if hint is None else hint, marks


def is_alias(hint: Any) -> bool:
    return type(hint).__name__ == "TypeAliasType"


def is_literal(hint: Any) -> bool:
    return get_origin(hint) is typing.Literal


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (typing.Union, types.UnionType)


def is_textual(hint: Any) -> bool:
    """Whether `hint` is a standard class that is made from, and prints as, one string."""
    package = hint.__module__.partition(".")[0] if isinstance(hint, type) else ""
    return package in ("uuid", "pathlib", "decimal")


def is_pydantic(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "model_json_schema")


def is_record(hint: Any) -> bool:
    """Whether `hint` is an attrs class, a dataclass, a TypedDict or a NamedTuple."""
    return isinstance(hint, type) and (
        attrs.has(hint)
        or dataclasses.is_dataclass(hint)
        or hasattr(hint, "__required_keys__")
        or hasattr(hint, "_field_defaults")
    )


def fields_of(record: Any) -> list[Field]:
    hints = hints_of(record)
    if attrs.has(record):
        return [
            Field(f.alias, hints.get(f.name, Any), f.default is attrs.NOTHING, f.default)
            for f in attrs.fields(record)
            if f.init
        ]
    if dataclasses.is_dataclass(record):
        unset = dataclasses.MISSING
        return [
            Field(f.name, Annotated[hints[f.name], f.default], cast(Any, f.default).is_required())
            if type(f.default).__name__ == "FieldInfo"  # in one of Pydantic's dataclasses
            else Field(f.name, hints[f.name], f.default is f.default_factory is unset, f.default)
            for f in dataclasses.fields(record)
            if f.init
        ]
    if hasattr(record, "_field_defaults"):
        defaults = record._field_defaults
        return [Field(n, hints.get(n, Any), n not in defaults) for n in record._fields]
    # Under postponed annotations, a TypedDict's own list of required keys misses these markers.
    marked = {Required: True, NotRequired: False}
    return [
        Field(name, hint, marked.get(get_origin(hint), name in record.__required_keys__))
        for name, hint in hints.items()
    ]


def describe(owner: Any) -> tuple[str, dict[str, str]]:
    """Split a Google, NumPy or Sphinx docstring into its prose and its parameters' notes."""
    text = inspect.cleandoc(owner.__doc__ or "")
    if isinstance(owner, type) and text.startswith(f"{owner.__name__}("):
        return "", {}  # the signature that dataclasses write when there is no docstring
    if "\n" not in text:
        return text, {}
    import docstring_parser

    parsed = docstring_parser.parse(text)
    notes = {each.arg_name: each.description for each in parsed.params if each.description}
    prose = (parsed.description or "").strip()
    sections = [
        vars(each).values() for each in (*parsed.params, *parsed.many_returns, *parsed.raises)
    ]
    placed = _words(" ".join([prose, _HEADINGS, *[str(v) for values in sections for v in values]]))
    # A warning or an example after the parameters must reach the model too.
    return prose if _words(text) <= placed else text, notes


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
