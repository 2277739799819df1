"""A case, once it has been read and found sound."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import attrs

from koog import Message, StructuredSchema, ToolCall, ToolResult
from koog_cost import Cost


@attrs.frozen
class Outcome:
    """What an agent did in one turn, or in all the turns of a case. Your own check is given one."""

    text: str
    """The last answer."""
    output: Any
    """That answer as an instance of the case's `output` type, or else its text."""
    calls: tuple[ToolCall, ...]
    """The calls that were answered from the record or ran, with those of sub-agents."""
    refused: tuple[ToolCall, ...]
    """The calls that got no further than being asked for, such as those with bad arguments."""
    steps: int
    """The number of model calls."""
    cost: Cost
    seconds: float


@attrs.frozen
class CallPattern:
    tool: str
    arguments: Mapping[str, Any]
    """Those that matter. A call may have more."""


@attrs.frozen(kw_only=True)
class Checks:
    """Each field has the name of its key in a case. `None` or nothing means no such check."""

    contains: tuple[str, ...] = ()
    not_contains: tuple[str, ...] = ()
    equals: str | None = None
    matches: re.Pattern[str] | None = None
    value: tuple[Any, ...] = ()
    """One value or none, since null is a value too."""
    calls: tuple[CallPattern, ...] | None = None
    """Empty if no tool may be called."""
    not_calls: tuple[CallPattern, ...] = ()
    max_steps: int | None = None
    max_cost: Decimal | None = None
    check: Callable[[Outcome], Any] | None = None
    judge: str | None = None


@attrs.frozen
class RecordedCall:
    arguments: Mapping[str, Any] | None
    """`None` stands for any."""
    result: ToolResult
    turn: int | None
    """The index of the turn that it was recorded in, or `None` if it is the whole case's."""


@attrs.frozen
class Turn:
    input: Message
    output: StructuredSchema[Any] | None
    reference: str | None
    """A good answer, for the judge to see."""
    checks: Checks


@attrs.frozen(repr=False)
class Case:
    """A conversation and its checks. `load_cases` makes them."""

    name: str
    _where: str
    """Its file and line, for errors."""
    _turns: tuple[Turn, ...]
    _checks: Checks
    """Those of the whole conversation."""
    _recorded: tuple[RecordedCall, ...]
    _metadata: Mapping[str, Any]
    _digest: str
    """It changes when anything in the case does."""

    def _all_checks(self) -> list[Checks]:
        return [*[turn.checks for turn in self._turns], self._checks]

    def __repr__(self) -> str:
        return self.name
