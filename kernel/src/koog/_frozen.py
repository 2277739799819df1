"""`attrs.frozen`, in half the time.

attrs compiles `__eq__`, `__hash__` and `__repr__` anew for each class, and with over a hundred
classes that was a tenth of a program's start. These do the same, and are compiled once.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import attrs

__all__ = ["frozen"]


def _frozen(cls: Any = None, **options: Any) -> Any:
    if cls is None:
        return partial(_frozen, **options)
    is_compared = options.pop("eq", True)
    cls = attrs.frozen(cls, eq=False, repr=False, **options)
    if "__repr__" not in vars(cls):
        cls.__repr__ = _repr
    if is_compared and "__eq__" not in vars(cls):
        key = attrgetter("__class__", *[field.name for field in attrs.fields(cls) if field.eq])
        cls.__eq__, cls.__hash__ = _compared_by(key)
    return cls


def _compared_by(key: Callable[[Any], Any]) -> tuple[Callable[..., Any], Callable[..., int]]:
    def equals(self: object, other: object) -> Any:
        return key(self) == key(other) if other.__class__ is self.__class__ else NotImplemented

    return equals, lambda self: hash(key(self))


def _repr(self: Any) -> str:
    shown = []
    for field in attrs.fields(type(self)):
        if field.repr:
            show = field.repr if callable(field.repr) else repr
            shown.append(f"{field.name}={show(getattr(self, field.name))}")
    return f"{type(self).__name__}({', '.join(shown)})"


if TYPE_CHECKING:
    from attrs import frozen
else:
    frozen = _frozen
