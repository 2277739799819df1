"""A report as plain text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from koog_cost import Cost
from koog_evals._comparison import Comparison
from koog_evals._result import Result, Side, Tally, by_case
from koog_evals._text import brief, counted, quoted

_ERRORS_SHOWN = 10
_FEWEST_CHANGES = 6
"""Five cases that all went the same way give p = 0.0625."""


def as_text(
    results: Sequence[Result], labels: Mapping[Side, str], comparison: Comparison | None
) -> str:
    sections = [_failures(results), _errors(results)]
    if comparison:
        sections += [
            _changes("Better", comparison.better, results),
            _changes("Worse", comparison.worse, results),
        ]
    sections.append(_totals(results, labels))
    if comparison:
        sections.append(iter([verdict_of(comparison)]))
    return "\n\n".join(filter(None, ["\n".join(lines) for lines in sections]))


def verdict_of(comparison: Comparison) -> str:
    better = len(comparison.better)
    worse = len(comparison.worse)
    chance = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    figures = f"{better:,} better and {worse:,} worse of {counted(comparison.compared, 'case')}"
    if comparison.verdict != "within the noise":
        return f"The agent is {comparison.verdict}: {figures} ({chance})."
    text = f"The difference is within the noise: {figures} ({chance})."
    if 0 < better + worse < _FEWEST_CHANGES:
        text += f" It takes at least {_FEWEST_CHANGES} changed cases to tell."
    return text


def details_of(result: Result) -> Iterator[str]:
    yield from (brief(problem, 1000) for problem in result.problems)
    if result.answer is not None:
        yield f"Answer: {quoted(result.answer)}"
    if result.session:
        yield f"Session: {result.session}"


def _failures(results: Sequence[Result]) -> Iterator[str]:
    for repeats in by_case(results, "agent").values():
        failed = [each for each in repeats if each.status == "failed"]
        if failed:
            share = f" ({len(failed)} of {len(repeats)} repeats)" if len(repeats) > 1 else ""
            yield f"FAILED {_title(failed[0])}{share}"
            yield from (f"    {line}" for line in details_of(failed[0]))


def _errors(results: Sequence[Result]) -> Iterator[str]:
    """An outage gives every run the same error, so each is told once."""
    by_cause: dict[str, list[Result]] = defaultdict(list)
    for each in results:
        if each.status == "error":
            by_cause[" ".join(each.problems)].append(each)
    for cause, (first, *others) in list(by_cause.items())[:_ERRORS_SHOWN]:
        more = f", and {counted(len(others), 'other run')}" if others else ""
        yield f"ERROR {_title(first)} ({first.side}){more}"
        yield f"    {brief(cause, 1000)}"
    if len(by_cause) > _ERRORS_SHOWN:
        yield f"And {counted(len(by_cause) - _ERRORS_SHOWN, 'other error')}."


def _changes(heading: str, cases: Sequence[int], results: Sequence[Result]) -> Iterator[str]:
    if cases:
        yield f"{heading} (against -> agent):"
    ours = by_case(results, "agent")
    theirs = by_case(results, "against")
    for case in cases:
        old = Tally.of(theirs[case])
        new = Tally.of(ours[case])
        figures = [f"{old.passed}/{old.scored} -> {new.passed}/{new.scored}"]
        if not (_is_unknown(old.cost) and _is_unknown(new.cost)):
            figures.append(f"{_money(old.cost)} -> {_money(new.cost)}")
        figures.append(f"{old.seconds:.1f} s -> {new.seconds:.1f} s")
        yield f"    {_title(ours[case][0])}: {', '.join(figures)}"


def _totals(results: Sequence[Result], labels: Mapping[Side, str]) -> Iterator[str]:
    for side, label in labels.items():
        tally = Tally.of(each for each in results if each.side == side)
        figures = [f"{tally.passed:,} of {tally.scored:,} passed"]
        if tally.errors:
            figures.append(counted(tally.errors, "error"))
        figures += [_money(tally.cost), f"{tally.seconds:,.1f} s"]
        yield f"{side:<8} {brief(label)}: {', '.join(figures)}"
    judging = sum([each.judge_cost for each in results], Cost())
    if judging != Cost():
        yield f"{'judge':<8} {_money(judging)}"


def _title(result: Result) -> str:
    return f"{result.case}. {result.name}"


def _is_unknown(cost: Cost) -> bool:
    return cost.is_partial and not cost.total


def _money(cost: Cost) -> str:
    return "cost unknown" if _is_unknown(cost) else brief(str(cost))
