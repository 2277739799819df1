"""A run's key-value store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar, overload

from koog.errors import ConfigError, ValidationError
from koog.run._step import StorageChanges
from koog.tools import from_json, to_json

T = TypeVar("T")

_UNCHANGED = StorageChanges()


class AgentStorage:
    """Values that nodes share during a run. They are kept as JSON, so `get` returns a copy."""

    def __init__(self, snapshot: Mapping[str, Any] | None = None) -> None:
        self._values: dict[str, Any] = dict(snapshot or {})
        self._changed: set[str] = set()

    def set(self, key: str, value: Any) -> None:
        """Store `value`, which must have a JSON form."""
        if not isinstance(key, str):
            raise ValidationError(f"A storage key is text, not {key!r}.")
        self._values[key] = to_json(value)
        self._changed.add(key)

    @overload
    def get(self, key: str, as_type: type[T]) -> T | None: ...
    @overload
    def get(self, key: str, as_type: Any = None) -> Any: ...
    def get(self, key: str, as_type: Any = None) -> Any:
        """Return the value, or `None` if unset. One that is not an `as_type` is an error."""
        if isinstance(as_type, int | float | str | list | dict):
            raise ConfigError(f"get takes a key and a type, not a default such as {as_type!r}.")
        if key not in self._values:
            return None
        value = to_json(self._values[key])
        try:
            return value if as_type is None else from_json(value, as_type)
        except ValidationError as error:
            raise ValidationError(f"The stored {key!r} is of another type. {error}") from error

    def remove(self, key: str) -> bool:
        """Remove a key, and say whether it was there."""
        self._changed.add(key)
        return self._values.pop(key, self) is not self

    def clear(self) -> None:
        """Remove every key."""
        self.restore({})

    def snapshot(self) -> dict[str, Any]:
        """Return a copy of everything, as JSON."""
        return {key: self.get(key) for key in self}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Replace everything with a snapshot."""
        self._changed.update(self._values, snapshot)
        self._values = to_json(snapshot)

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _take_changes(self) -> StorageChanges:
        """Return what a node boundary stores."""
        if not self._changed:
            return _UNCHANGED
        changes = self._describe(self._changed)
        self._changed = set()
        return changes

    def _watch(self) -> Callable[[], StorageChanges]:
        """Return a function that gives the changes made from now on, for a step to store."""
        old = dict(self._values)
        return lambda: self._describe(
            key for key in {*old, *self} if old.get(key, self) is not self._values.get(key, self)
        )

    def _apply(self, changes: StorageChanges) -> None:
        for key, value in changes.set.items():
            self.set(key, value)
        for key in changes.removed:
            self.remove(key)

    def _describe(self, keys: Iterable[str]) -> StorageChanges:
        changed = sorted(keys)
        return StorageChanges(
            set={key: self._values[key] for key in changed if key in self._values},
            removed=tuple([key for key in changed if key not in self._values]),
        )
