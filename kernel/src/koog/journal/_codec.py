"""How a typed entry becomes JSON and back, from the annotations of its class."""

from __future__ import annotations

import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, ClassVar, NamedTuple, Self

import attrs

from koog._frozen import frozen
from koog.prompt import ToolResult
from koog.prompt._part_json import expect, part_from_json, part_to_json

KINDS: dict[str, type[Change]] = {}
"""Each of the kernel's entry types, by the name that it is stored under."""


@frozen
class Change:
    """What an entry says. A subclass is a frozen value that sets `TYPE`.

    Each field is stored under its name, unless it equals its default. A field that an older release
    did not write needs a default.
    """

    TYPE: ClassVar[str]
    _FIELDS: ClassVar[list[tuple[str, Any, _Codec]]]

    @classmethod
    def __attrs_init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            KINDS[cls.TYPE] = cls
            cls._FIELDS = _fields(cls)

    def to_json(self) -> dict[str, Any]:
        data = {}
        for name, default, codec in self._FIELDS:
            value = getattr(self, name)
            if default is attrs.NOTHING or value != default:
                data[name] = codec.dump(value)
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Build one, or raise what `DAMAGE` lists. Unknown keys are skipped."""
        values = {}
        for name, default, codec in cls._FIELDS:
            if default is attrs.NOTHING or name in data:
                values[name] = codec.load(data.get(name))
        return cls(**values)


class _Codec(NamedTuple):
    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


def _as_it_is(value: Any) -> Any:
    return value


def _fields(kind: type[Change]) -> list[tuple[str, Any, _Codec]]:
    # Annotations are read as they stand, so `_changes` must not postpone them.
    return [(each.name, each.default, _codec(each.type)) for each in attrs.fields(kind)]


def _codec(hint: Any) -> _Codec:
    origin = typing.get_origin(hint) or hint
    arguments = typing.get_args(hint)
    if hint is Any:
        return _Codec(_as_it_is, _as_it_is)
    if origin in (types.UnionType, typing.Union):
        return _union(arguments)
    if origin is tuple:
        item = _codec(arguments[0])
        return _Codec(
            lambda values: [item.dump(each) for each in values],
            lambda data: tuple([item.load(each) for each in expect(data, list)]),
        )
    if hint is ToolResult:
        return _Codec(part_to_json, lambda data: expect(part_from_json(data), ToolResult))
    if hasattr(origin, "from_json"):
        return _Codec(origin.to_json, origin.from_json)
    if issubclass(origin, Enum):
        return _Codec(lambda member: member.value, origin)
    kind = {Mapping: dict, float: int | float}.get(origin, origin)
    return _Codec(_as_it_is, lambda data: expect(data, kind))


def _union(members: tuple[Any, ...]) -> _Codec:
    """A union is of scalars and at most one other type, such as `str | Message | None`."""
    scalars = tuple(each for each in members if each in (str, int, float, type(None)))
    others = [each for each in members if each not in scalars]
    if float in scalars:
        scalars += (int,)
    if not others:
        return _Codec(_as_it_is, lambda data: expect(data, scalars))
    other = _codec(others[0])
    return _Codec(
        lambda value: value if isinstance(value, scalars) else other.dump(value),
        lambda data: data if isinstance(data, scalars) else other.load(data),
    )
