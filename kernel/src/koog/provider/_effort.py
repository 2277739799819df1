"""Turning `LLMParams.effort` into what a model takes."""

from collections.abc import Collection
from typing import TypeVar

from koog.errors import ConfigError
from koog.llm import LLModel, warn

Level = TypeVar("Level", bound=str)

_BUDGETS = {
    "none": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 20_480,
    "max": 24_576,  # the most that every model with a budget takes
}
_LEVELS = list(_BUDGETS)


def nearest_effort(effort: str, offered: Collection[Level], model: LLModel) -> Level | None:
    """Return the offered level that is nearest to `effort`, with a warning if it is another.

    Of two that are as near, it is the higher. Some effort never becomes `"none"`. A model that
    offers nothing gets `None`.
    """
    wanted = _LEVELS.index(_checked(effort))
    candidates = [level for level in offered if level != "none" or effort == "none"]
    if not candidates:
        if effort != "none":
            warn("effort", effort, f"{model} has no such setting")
        return None
    candidates.sort(key=_LEVELS.index, reverse=True)
    nearest = min(candidates, key=lambda level: abs(_LEVELS.index(level) - wanted))
    if nearest != effort:
        warn("effort", effort, f"{model} gets {nearest} instead")
    return nearest


def thinking_budget(effort: str) -> int:
    """Return the tokens that stand for `effort`, for a model that takes a budget."""
    return _BUDGETS[_checked(effort)]


def _checked(effort: str) -> str:
    if effort not in _BUDGETS:
        raise ConfigError(f"effort is one of {', '.join(_LEVELS)}, not {effort!r}.")
    return effort
