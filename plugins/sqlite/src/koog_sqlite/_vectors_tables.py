"""Each collection has tables of its own. Statements are written for those of the unnamed one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from sqlite3 import Connection, Cursor
from typing import Any

import attrs


@attrs.frozen
class Tables:
    """A connection whose statements reach one collection."""

    connection: Connection
    collection: str | None

    def execute(self, statement: str, values: Sequence[Any] = ()) -> Cursor:
        return self.connection.execute(point_at(self.collection, statement), values)

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(point_at(self.collection, statement), rows)


def component_of(collection: str | None) -> str:
    """The name under which the database keeps the version of these tables."""
    return "vectors" if collection is None else f"vectors of {collection!a}"


@lru_cache
def point_at(collection: str | None, statement: str) -> str:
    if collection is None:
        return statement
    digest = hashlib.sha256(component_of(collection).encode()).hexdigest()[:24]
    return statement.replace("koog_vector", f"koog_{digest}_vector")
