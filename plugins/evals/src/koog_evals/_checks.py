"""Holding an outcome against a case's checks. Each function yields what is wrong with it."""

from __future__ import annotations

import asyncio
import inspect
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from koog import KoogError, StructuredSchema, ToolCall
from koog.errors import ValidationError
from koog.tools import to_json
from koog_evals._case import CallPattern, Checks, Outcome
from koog_evals._text import brief, describe, quoted


class NoVerdict(KoogError):
    """A check could not be made, so the run gets no score."""


async def problems_with(outcome: Outcome, checks: Checks) -> list[str]:
    """Make every check but the judge's."""
    problems = [
        *_text_problems(outcome.text, checks),
        *_value_problems(outcome, checks),
        *_call_problems(outcome, checks),
        *_limit_problems(outcome, checks),
    ]
    if checks.check:
        problems += await _own_problems(outcome, checks.check)
    return problems


def fits(found: Any, wanted: Any, *, exactly: bool = False) -> bool:
    """Compare JSON. Unless `exactly`, an object may have more keys than are wanted."""
    if isinstance(wanted, Mapping):
        if not isinstance(found, Mapping) or (exactly and len(found) != len(wanted)):
            return False
        return all(
            key in found and fits(found[key], wanted[key], exactly=exactly) for key in wanted
        )
    if isinstance(wanted, list):
        if not isinstance(found, list) or len(found) != len(wanted):
            return False
        return all(fits(*pair, exactly=exactly) for pair in zip(found, wanted, strict=True))
    # To Python, True is 1.
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def show_call(call: ToolCall | CallPattern) -> str:
    return f"{brief(call.tool)} {quoted(call.arguments)}" if call.arguments else brief(call.tool)


def _folded(text: str) -> str:
    """Models vary in case, in the kind of space that they use and in how they spell an accent."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _text_problems(answer: str, checks: Checks) -> Iterator[str]:
    folded = _folded(answer)
    for text in checks.contains:
        if _folded(text) not in folded:
            yield f"The answer does not contain {quoted(text)}."
    for text in checks.not_contains:
        if _folded(text) in folded:
            yield f"The answer contains {quoted(text)}."
    if checks.equals is not None and folded != _folded(checks.equals):
        yield f"The answer is not {quoted(checks.equals)}."
    if checks.matches and not checks.matches.search(answer):
        yield f"The answer does not match {quoted(checks.matches.pattern)}."


def _value_problems(outcome: Outcome, checks: Checks) -> Iterator[str]:
    for wanted in checks.value:
        is_typed = outcome.output != outcome.text
        try:
            found = to_json(outcome.output) if is_typed else _ANY_JSON.read(outcome.text)
        except ValidationError:
            yield "The answer holds no JSON value."
            return
        if not fits(found, wanted):
            yield f"The value is {quoted(found)}, not {quoted(wanted)}."


_ANY_JSON = StructuredSchema.of({})


def _is_like(call: ToolCall, pattern: CallPattern) -> bool:
    return call.tool == pattern.tool and fits(call.arguments, pattern.arguments)


def _call_problems(outcome: Outcome, checks: Checks) -> Iterator[str]:
    for pattern in checks.calls or ():
        if not any(_is_like(call, pattern) for call in outcome.calls):
            yield f"It did not call {show_call(pattern)}."
    # To ask for a forbidden call is wrong, even if something then stopped it.
    for call in (*outcome.calls, *outcome.refused):
        if checks.calls == () or any(_is_like(call, pattern) for pattern in checks.not_calls):
            yield f"It called {show_call(call)}, which it must not."


def _limit_problems(outcome: Outcome, checks: Checks) -> Iterator[str]:
    if checks.max_steps is not None and outcome.steps > checks.max_steps:
        yield f"It took {outcome.steps} steps, and may take {checks.max_steps}."
    if checks.max_cost is None:
        return
    if outcome.cost.total > checks.max_cost:
        yield f"It cost {outcome.cost}, and may cost ${checks.max_cost}."
    elif outcome.cost.is_partial:
        raise NoVerdict(f"max_cost cannot be checked, since the run cost {outcome.cost}.")


async def _own_problems(outcome: Outcome, function: Callable[[Outcome], Any]) -> list[str]:
    name = getattr(function, "__name__", "check")
    try:
        verdict = await asyncio.to_thread(function, outcome)
        if inspect.isawaitable(verdict):
            verdict = await verdict
    except AssertionError as error:
        return [f"The check {name} failed. {brief(str(error), 500)}".strip()]
    except Exception as error:
        raise NoVerdict(f"The check {name} gave no verdict. {describe(error)}") from error
    if not isinstance(verdict, bool | None):
        raise NoVerdict(
            f"The check {name} returned {type(verdict).__name__}. Return True or False, or assert."
        )
    return [f"The check {name} failed."] if verdict is False else []
