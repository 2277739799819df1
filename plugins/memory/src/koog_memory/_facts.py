"""Facts, and what they are filed under."""

from __future__ import annotations

import math
import time
import unicodedata
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any, ClassVar, TypeAlias

import attrs

from koog.errors import ConfigError, ValidationError

MAX_VALUE = 2000


def folded(text: str) -> str:
    """The form in which two spellings of a value are the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def _name(owner: object, field: Any, value: str) -> None:
    if not isinstance(value, str) or not value.strip():
        raise ConfigError(f"A {type(owner).__name__}'s {field.name} is text, not {value!r}.")


def _value(value: str) -> str:
    if not isinstance(value, str) or not value.strip() or len(value) > MAX_VALUE:
        raise ValidationError(f"A fact's value is text of 1 to {MAX_VALUE:,} characters.")
    return value.strip()


def _values(values: Iterable[str]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise ValidationError("MultipleFacts takes a list of values. Write [value] for one.")
    return tuple(map(_value, values))


def _seconds(value: float) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or not 0 <= value < 1e11:
        raise ValidationError(f"A timestamp is seconds since 1970, as time.time(), not {value!r}.")
    return float(value)


class FactType(StrEnum):
    """Whether a concept has one value, the newest, or gathers many."""

    SINGLE = auto()
    MULTIPLE = auto()


def _fact_type(value: FactType | str) -> FactType:
    try:
        return FactType(str(value).lower())
    except ValueError:
        raise ConfigError(f"fact_type is 'single' or 'multiple', not {value!r}.") from None


@attrs.frozen
class Concept:
    """Something to remember. The keyword identifies it, and the model is shown the description."""

    keyword: str = attrs.field(validator=_name)
    description: str = attrs.field(validator=_name)
    fact_type: FactType = attrs.field(default=FactType.SINGLE, converter=_fact_type)


def _of_type(fact_type: FactType, other: str) -> Any:
    def check(_fact: object, _field: object, concept: Concept) -> None:
        if concept.fact_type is not fact_type:
            raise ValidationError(f"{concept.keyword!r} is {concept.fact_type}. Use {other}.")

    return check


@attrs.frozen
class SingleFact:
    """The value of a concept that has one."""

    concept: Concept = attrs.field(validator=_of_type(FactType.SINGLE, "MultipleFacts"))
    value: str = attrs.field(converter=_value)
    timestamp: float = attrs.field(factory=time.time, converter=_seconds)
    """When it was told, in seconds since 1970."""

    @property
    def values(self) -> tuple[str, ...]:
        """The value alone, so that both kinds of fact read alike."""
        return (self.value,)


@attrs.frozen
class MultipleFacts:
    """Values of a concept that gathers many."""

    concept: Concept = attrs.field(validator=_of_type(FactType.MULTIPLE, "SingleFact"))
    values: tuple[str, ...] = attrs.field(converter=_values)
    timestamp: float = attrs.field(factory=time.time, converter=_seconds)
    """When they were told, in seconds since 1970."""


Fact: TypeAlias = SingleFact | MultipleFacts
"""What was told about a concept at one time."""


def fact_of(concept: Concept, value: str, timestamp: float) -> Fact:
    if concept.fact_type is FactType.SINGLE:
        return SingleFact(concept, value, timestamp)
    return MultipleFacts(concept, [value], timestamp)


@attrs.frozen
class MemorySubject:
    """Who or what a fact is about. A lower priority is more specific, and is recalled first."""

    MACHINE: ClassVar[MemorySubject]
    USER: ClassVar[MemorySubject]
    ORGANIZATION: ClassVar[MemorySubject]
    EVERYTHING: ClassVar[MemorySubject]

    name: str = attrs.field(validator=_name)
    priority: int = attrs.field(default=100, eq=False)


MemorySubject.MACHINE = MemorySubject("machine", 1)
MemorySubject.USER = MemorySubject("user", 2)
MemorySubject.ORGANIZATION = MemorySubject("organization", 4)
MemorySubject.EVERYTHING = MemorySubject("everything", 2**31 - 1)


@attrs.frozen
class MemoryScope:
    """Which of an owner's agents share a fact: those that name the same scope."""

    CROSS_PRODUCT: ClassVar[MemoryScope]

    kind: str
    name: str = ""

    def __attrs_post_init__(self) -> None:
        is_named = self.kind in ("agent", "feature", "product") and isinstance(self.name, str)
        if not (is_named and self.name) and (self.kind, self.name) != ("cross_product", ""):
            raise ConfigError(
                "A scope is 'agent:NAME', 'feature:NAME', 'product:NAME' or 'cross_product', "
                f"not {str(self)!r}."
            )

    @classmethod
    def agent(cls, name: str) -> MemoryScope:
        """One agent's facts."""
        return cls("agent", name)

    @classmethod
    def feature(cls, name: str) -> MemoryScope:
        """One feature's facts."""
        return cls("feature", name)

    @classmethod
    def product(cls, name: str) -> MemoryScope:
        """One product's facts."""
        return cls("product", name)

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else str(self.kind)


MemoryScope.CROSS_PRODUCT = MemoryScope("cross_product")


@attrs.frozen
class StoredFact:
    """One value in an owner's memory, with all that is kept about it."""

    concept: Concept
    value: str
    timestamp: float
    subject: MemorySubject
    scope: MemoryScope
