"""Whether one agent did better than another, or only had more luck."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import attrs

from koog_evals._result import Result, Tally, by_case

SIGNIFICANCE = 0.05
_NEGLIGIBLE = 1e-18
"""Leaving out chances below this keeps the test quick for many thousands of cases."""


@attrs.frozen
class Comparison:
    """How the agent did against the other, on the cases in which neither had an error."""

    verdict: Literal["better", "worse", "within the noise"]
    p_value: float
    """The chance of a difference this large, either way, between two agents that are as good."""
    compared: int
    """The number of those cases."""
    better: tuple[int, ...]
    """The cases that it passed more often, by their numbers."""
    worse: tuple[int, ...]


def compare(results: Sequence[Result]) -> Comparison | None:
    """Return `None` if no case has a whole score from both agents."""
    others = by_case(results, "against")
    gains = {}
    for case, own in by_case(results, "agent").items():
        ours = Tally.of(own)
        theirs = Tally.of(others.get(case, ()))
        if ours.scored == theirs.scored == len(own):
            gains[case] = ours.passed - theirs.passed
    if not gains:
        return None

    p_value = sign_flip_p_value(gains.values())
    comparison = Comparison(
        verdict="within the noise",
        p_value=p_value,
        compared=len(gains),
        better=tuple(case for case, gain in gains.items() if gain > 0),
        worse=tuple(case for case, gain in gains.items() if gain < 0),
    )
    if p_value >= SIGNIFICANCE:
        return comparison
    return attrs.evolve(comparison, verdict="better" if sum(gains.values()) > 0 else "worse")


def sign_flip_p_value(differences: Iterable[int]) -> float:
    """The exact two-sided paired permutation test. With one repeat, it is McNemar's exact test.

    If the agents are as good, each case's difference was as likely to have the other sign. So this
    works out how the total would fall over all choices of signs. The unit is the case, because the
    repeats of one case are not independent evidence about the others.
    """
    changed = [each for each in differences if each]
    chances = {0: 1.0}
    for size, count in Counter(map(abs, changed)).items():
        combined: dict[int, float] = defaultdict(float)
        for heads, chance in _coin_tosses(count).items():
            for total, earlier in chances.items():
                combined[total + size * (2 * heads - count)] += chance * earlier
        chances = {total: chance for total, chance in combined.items() if chance > _NEGLIGIBLE}
    seen = abs(sum(changed))
    return min(1.0, math.fsum(chance for total, chance in chances.items() if abs(total) >= seen))


def _coin_tosses(count: int) -> dict[int, float]:
    """Return the chance of each number of heads."""
    chances = {}
    ways = 1
    for heads in range(count + 1):
        chance = ways / (1 << count)
        if chance > _NEGLIGIBLE:
            chances[heads] = chance
        ways = ways * (count - heads) // (heads + 1)
    return chances
