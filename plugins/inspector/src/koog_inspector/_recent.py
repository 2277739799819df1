"""A small cache, for a page that asks again every second."""

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the last `size` values that were put."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, T] = {}

    def get(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def forget(self, key: Hashable) -> None:
        self._values.pop(key, None)

    def put(self, key: Hashable, value: T) -> T:
        self.forget(key)
        self._values[key] = value
        if len(self._values) > self._size:
            self.forget(next(iter(self._values)))
        return value
