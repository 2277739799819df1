"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from koog import KoogError
from koog_evals._comparison import Comparison, compare
from koog_evals._junit import as_junit
from koog_evals._result import Result, Side, Status, Tally
from koog_evals._terminal import as_text


class EvaluationError(KoogError):
    """Some cases could not be run or judged, so the evaluation says neither yes nor no."""


@attrs.frozen(repr=False)
class Report:
    """The results of an evaluation. Print it to see them as `koog eval` shows them."""

    id: str
    results: Sequence[Result]
    """By case, then repeat, then side."""
    _labels: Mapping[Side, str]
    _pass_rate: float
    comparison: Comparison | None = attrs.field(init=False)
    """`None` without another agent, or if no case has a score from both."""

    @comparison.default
    def _compare(self) -> Comparison | None:
        return compare(self.results)

    @property
    def status(self) -> Status:
        """`"error"` if any run had one. Else whether enough passed, and the agent is not worse."""
        if any(each.status == "error" for each in self.results):
            return "error"
        tally = self._tally("agent")
        is_worse = self.comparison is not None and self.comparison.verdict == "worse"
        return "failed" if is_worse or tally.passed / tally.scored < self._pass_rate else "passed"

    def assert_passed(self) -> None:
        """Raise `AssertionError` if it failed, or `EvaluationError` if it could not run."""
        __tracebackhide__ = True  # pytest then shows the test's own line
        if self.status == "error":
            raise EvaluationError(str(self))
        if self.status == "failed":
            raise AssertionError(str(self))

    def to_json(self) -> dict[str, Any]:
        """Return the totals, the comparison and every result."""
        return {"id": self.id, **self._summary(), "results": [r._to_json() for r in self.results]}

    def to_junit(self) -> str:
        """Return JUnit XML, with a test for each case and one for the comparison."""
        return as_junit(self.results, self._labels["agent"], self.comparison)

    def __str__(self) -> str:
        return as_text(self.results, self._labels, self.comparison)

    def __repr__(self) -> str:
        return f"<Report {self.id}: {self.status}>"

    def _tally(self, side: Side) -> Tally:
        return Tally.of(each for each in self.results if each.side == side)

    def _summary(self) -> dict[str, Any]:
        comparison = None
        if self.comparison:
            changed = {"better": [*self.comparison.better], "worse": [*self.comparison.worse]}
            comparison = attrs.asdict(self.comparison) | changed
        totals = {side: self._tally(side).to_json() for side in self._labels}
        return {"status": self.status, "totals": totals, "comparison": comparison}
