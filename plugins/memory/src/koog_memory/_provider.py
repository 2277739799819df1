"""The contract of a store of facts, and the one in memory."""

from __future__ import annotations

import hashlib
import itertools
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self
from uuid import UUID

import attrs

from koog.errors import ConfigError, FormatError
from koog_memory._facts import (
    Concept,
    Fact,
    FactType,
    MemoryScope,
    MemorySubject,
    MultipleFacts,
    SingleFact,
    StoredFact,
    folded,
)

Owner = str | int | UUID


class FactRow(NamedTuple):
    """A value as a provider keeps it, under its owner."""

    slot: str
    """A hexadecimal digest. Values that replace each other share it."""
    timestamp: float
    data: str
    """JSON, in ASCII."""


class MemoryProvider(ABC):
    """Keeps facts, each under an owner. No call reaches across owners.

    Open one with `host.open_store(url, "facts")`. An owner is text, a whole number or a UUID, and
    is compared as text, exactly. A new kind of provider writes the three abstract methods.
    """

    async def save(
        self,
        fact: Fact,
        subject: MemorySubject = MemorySubject.USER,
        scope: MemoryScope = MemoryScope.CROSS_PRODUCT,
        *,
        owner: Owner,
    ) -> None:
        """Store a fact. A single value replaces an older one; multiple values join the others."""
        stored = [StoredFact(fact.concept, v, fact.timestamp, subject, scope) for v in fact.values]
        rows = {row.slot: row for row in map(_row, stored)}
        await self.write_rows(owner_key(owner), [rows[slot] for slot in sorted(rows)])

    async def load(
        self,
        concept: Concept,
        subject: MemorySubject = MemorySubject.USER,
        scope: MemoryScope = MemoryScope.CROSS_PRODUCT,
        *,
        owner: Owner,
    ) -> list[Fact]:
        """Return a concept's facts, newest first."""
        facts = await self.load_all(subject, scope, owner=owner)
        return [fact for fact in facts if fact.concept.keyword == concept.keyword]

    async def load_all(
        self,
        subject: MemorySubject = MemorySubject.USER,
        scope: MemoryScope = MemoryScope.CROSS_PRODUCT,
        *,
        owner: Owner,
    ) -> list[Fact]:
        """Return the facts about a subject in a scope, newest first."""
        found = [
            f for f in await self.list_facts(owner) if (f.subject, f.scope) == (subject, scope)
        ]
        facts: list[Fact] = []
        for (concept, when), told in itertools.groupby(found, lambda f: (f.concept, f.timestamp)):
            values = [each.value for each in told]
            if concept.fact_type is FactType.SINGLE:
                facts.append(SingleFact(concept, values[0], when))
            else:
                facts.append(MultipleFacts(concept, values, when))
        return facts

    async def list_facts(self, owner: Owner) -> list[StoredFact]:
        """Return everything that is kept for an owner, newest first."""
        facts = map(_fact, await self.read_rows(owner_key(owner)))
        return sorted(facts, key=lambda f: (-f.timestamp, f.concept.keyword, f.value))

    async def erase(self, owner: Owner, which: Callable[[StoredFact], bool] | None = None) -> int:
        """Delete all of an owner's facts, or those that `which` picks, and return how many.

        The journals of the conversations in which they were told are not touched.
        """
        key = owner_key(owner)
        if which is None:
            return await self.remove_rows(key, None)
        rows = [row for row in await self.read_rows(key) if which(_fact(row))]
        return await self.remove_rows(key, rows) if rows else 0

    @abstractmethod
    async def write_rows(self, owner: str, rows: Sequence[FactRow]) -> None:
        """In one transaction, put each row in its slot, unless a newer row is there."""

    @abstractmethod
    async def read_rows(self, owner: str) -> list[FactRow]:
        """Return the owner's rows, in any order."""

    @abstractmethod
    async def remove_rows(self, owner: str, rows: Sequence[FactRow] | None) -> int:
        """Delete those with the slot and timestamp of one of `rows`, or all. Return how many."""

    async def aclose(self) -> None:  # noqa: B027
        """Close connections. The provider opens new ones if it is used again."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class InMemoryProvider(MemoryProvider):
    """Facts that last as long as the process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._owners: dict[str, dict[str, FactRow]] = {}

    async def write_rows(self, owner: str, rows: Sequence[FactRow]) -> None:
        with self._lock:
            slots = self._owners.setdefault(owner, {})
            for row in rows:
                if slots.get(row.slot, row).timestamp <= row.timestamp:
                    slots[row.slot] = row

    async def read_rows(self, owner: str) -> list[FactRow]:
        with self._lock:
            return list(self._owners.get(owner, {}).values())

    async def remove_rows(self, owner: str, rows: Sequence[FactRow] | None) -> int:
        with self._lock:
            slots = self._owners.pop(owner, {})
            doomed = {row[:2] for row in (slots.values() if rows is None else rows)}
            if kept := {slot: row for slot, row in slots.items() if row[:2] not in doomed}:
                self._owners[owner] = kept
            return len(slots) - len(kept)


def owner_key(owner: object) -> str:
    # Anything else, such as None or a user object, could give many people the same text.
    key = str(owner) if isinstance(owner, Owner) and not isinstance(owner, bool) else ""
    if not key.strip() or len(key) > 500 or not key.isprintable():
        raise ConfigError(
            "Facts need an owner: the user's id, as printable text of 1 to 500 characters, a whole "
            f"number or a UUID. The {type(owner).__name__} that was given is not one."
        )
    return key


def _row(fact: StoredFact) -> FactRow:
    concept = fact.concept
    which = folded(fact.value) if concept.fact_type is FactType.MULTIPLE else None
    place = json.dumps([str(fact.scope), fact.subject.name, concept.keyword, which])
    data = attrs.asdict(fact)
    del data["timestamp"]
    return FactRow(hashlib.sha256(place.encode()).hexdigest(), fact.timestamp, json.dumps(data))


def _fact(row: FactRow) -> StoredFact:
    try:
        data = json.loads(row.data)
        subject, scope = MemorySubject(**data["subject"]), MemoryScope(**data["scope"])
        return StoredFact(Concept(**data["concept"]), data["value"], row.timestamp, subject, scope)
    except (ValueError, TypeError, KeyError, ConfigError) as error:
        raise FormatError(
            "A stored fact is damaged. Restore a backup, or erase its owner's facts."
        ) from error
