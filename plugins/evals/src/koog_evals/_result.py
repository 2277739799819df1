"""How one run of one case went."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import attrs

from koog_cost import Cost

Side: TypeAlias = Literal["agent", "against"]
Status: TypeAlias = Literal["passed", "failed", "error"]


@attrs.frozen(kw_only=True)
class Result:
    """One repeat of one case, by one of the agents."""

    case: int
    """Its place among the cases, from 1."""
    name: str
    side: Side
    repeat: int
    """From 1."""
    session: str | None
    """Where its runs are in the store, unless none was begun."""
    status: Status
    """`"error"` is no score: the case could not be run or judged."""
    problems: tuple[str, ...]
    """Why it did not pass."""
    answer: str | None
    """The last that it gave."""
    steps: int
    seconds: float
    cost: Cost
    judge_cost: Cost

    def _to_json(self) -> dict[str, Any]:
        costs = {"cost": cost_to_json(self.cost), "judge_cost": cost_to_json(self.judge_cost)}
        return attrs.asdict(self, recurse=False) | costs | {"problems": list(self.problems)}

    @classmethod
    def _from_json(cls, data: Mapping[str, Any]) -> Result:
        fields = {name: data[name] for name in attrs.fields_dict(cls)}
        fields["problems"] = tuple(data["problems"])
        for name in "cost", "judge_cost":
            fields[name] = Cost(Decimal(data[name]["usd"]), frozenset(data[name]["unpriced"]))
        return cls(**fields)


@attrs.frozen
class Tally:
    """Results, added up."""

    passed: int
    failed: int
    errors: int
    cost: Cost
    seconds: float

    @classmethod
    def of(cls, results: Iterable[Result]) -> Tally:
        results = list(results)
        statuses = [each.status for each in results]
        return cls(
            passed=statuses.count("passed"),
            failed=statuses.count("failed"),
            errors=statuses.count("error"),
            cost=sum([each.cost for each in results], Cost()),
            seconds=round(sum(each.seconds for each in results), 3),
        )

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False) | {"cost": cost_to_json(self.cost)}


def cost_to_json(cost: Cost) -> dict[str, Any]:
    return {"usd": f"{cost.total:f}", "unpriced": sorted(cost.unpriced)}


def by_case(results: Iterable[Result], side: Side) -> dict[int, list[Result]]:
    found: dict[int, list[Result]] = {}
    for each in results:
        if each.side == side:
            found.setdefault(each.case, []).append(each)
    return found
