"""From Python values to JSON."""

import dataclasses
import datetime
import enum
import json
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import attrs

from koog.errors import ValidationError
from koog.tools import _pydantic
from koog.tools._forms import form_of
from koog.tools._tables import NOT_A_TABLE, read_table

_BINARY = (bytes, bytearray, memoryview)
_SHOWN_BYTES = 64


def to_json(value: Any) -> Any:
    """Return a copy of `value` made of JSON types alone, or raise `ValidationError`."""
    return _convert(value, for_reader=False)


def to_text(value: Any, *, for_reader: bool = False) -> str:
    """Return text as it is, and anything else as JSON.

    What is only read, by a model or a person, need not convert back. So it also has computed
    fields, the items of any iterable, and the text of any object that has one.
    """
    plain = _convert(value, for_reader)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def _convert(value: Any, for_reader: bool) -> Any:
    try:
        return _plain(value, for_reader)
    except RecursionError:
        raise ValidationError("The value contains itself, or is nested too deeply.") from None


class _NoForm(ValidationError):
    """This very value has no JSON form."""


def _plain(value: Any, for_reader: bool) -> Any:
    kind = type(value)
    if kind in (str, int, bool, type(None)):
        return value
    if kind in (list, tuple):
        return [_member(item, for_reader) for item in value]
    if isinstance(value, float) and not isinstance(value, enum.Enum):
        return float(value) if math.isfinite(value) else str(value)
    members = value if kind is dict else None
    if members is None:
        if isinstance(value, enum.Enum):
            return _plain(value.value, for_reader)
        if hasattr(kind, "__pydantic_fields__"):
            return _pydantic.dump(value)
        members = _members(value, for_reader)
    if members is not None:
        return {_key(key, for_reader): _member(item, for_reader) for key, item in members.items()}
    return _plain(_simpler(value, for_reader), for_reader)


def _member(value: Any, for_reader: bool) -> Any:
    """One part that cannot be shown must not hide the rest from a reader."""
    try:
        return _plain(value, for_reader)
    except _NoForm:
        if not for_reader:
            raise
    if isinstance(value, _BINARY):
        return _show_bytes(bytes(value))
    return f"<{type(value).__name__}, which cannot be shown>"


def _key(key: Any, for_reader: bool) -> str:
    return key if type(key) is str else to_text(_member(key, for_reader))


def _members(value: Any, computed: bool) -> Mapping[Any, Any] | None:
    kind = type(value)
    if isinstance(value, Mapping):
        return value
    if attrs.has(kind):
        return {f.alias: getattr(value, f.name) for f in attrs.fields(kind) if f.init or computed}
    if dataclasses.is_dataclass(kind):
        names = [each.name for each in dataclasses.fields(kind) if each.init or computed]
        return {name: getattr(value, name) for name in names}
    return value._asdict() if hasattr(kind, "_asdict") else None


def _simpler(value: Any, for_reader: bool) -> Any:
    """Return the same thing in simpler types, or raise `_NoForm`."""
    kind: Any = type(value)
    if isinstance(value, str):
        return "".join(str(value))  # `str` alone may give the subclass back
    if not isinstance(value, _BINARY):
        table = read_table(value)
        if table is not NOT_A_TABLE:
            return table
        if for_reader and kind is datetime.timedelta:  # "1 day, 2:00:00" is the easier to read
            return str(value)
        if form := form_of(kind):
            return form.dump(value)
        # A secret would be written as stars, and come back as stars.
        if _pydantic.is_pydantic(kind) and not hasattr(value, "get_secret_value"):
            return _pydantic.dump(value)
        if isinstance(value, Sequence | Set):
            return list(value)
        if for_reader and kind.__str__ is not object.__str__:
            return str(value)
        if for_reader and isinstance(value, Iterable) and not hasattr(value, "shape"):
            return list(value)
    raise _NoForm(f"A value of type {kind.__name__} cannot be written as JSON.")


def _show_bytes(data: bytes) -> str:
    if len(data) <= _SHOWN_BYTES:
        return repr(data)
    return f"{data[:_SHOWN_BYTES]!r}… ({len(data):,} bytes)"
