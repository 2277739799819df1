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
from koog.tools._hints import is_pydantic, is_textual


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


def _plain(value: Any, for_reader: bool) -> Any:
    kind: Any = type(value)
    if kind in (str, int, bool, type(None)):
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value, for_reader)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if is_pydantic(kind):
        return value.model_dump(mode="json", by_alias=True)
    if (members := _members(value, for_reader)) is not None:
        return {to_text(key): _plain(item, for_reader) for key, item in members.items()}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, str) or is_textual(kind):
        return str(value)
    if not isinstance(value, bytes | bytearray | memoryview):
        if hasattr(value, "tolist"):  # NumPy's arrays and numbers
            return _plain(value.tolist(), for_reader)
        if isinstance(value, Sequence | Set):
            return [_plain(item, for_reader) for item in value]
        if for_reader and kind.__str__ is not object.__str__:
            return str(value)
        if for_reader and isinstance(value, Iterable) and not hasattr(value, "shape"):
            return [_plain(item, for_reader) for item in value]
    raise ValidationError(f"A value of type {kind.__name__} cannot be written as JSON.")


def _members(value: Any, computed: bool) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if attrs.has(kind := type(value)):
        return {f.alias: getattr(value, f.name) for f in attrs.fields(kind) if f.init or computed}
    if dataclasses.is_dataclass(kind):
        return {
            f.name: getattr(value, f.name) for f in dataclasses.fields(kind) if f.init or computed
        }
    return value._asdict() if hasattr(value, "_asdict") else None
