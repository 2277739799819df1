"""Fitting thinking to what a model takes. The rules go by its version."""

import re
from typing import Any

from koog import LLMCapability, LLModel, LLMParams
from koog.llm import warn
from koog.provider import nearest_effort, thinking_budget
from koog_google._params import GoogleParams

_LEVELS = "minimal", "low", "medium", "high", "xhigh"
# For a level of thinking: the models that refuse it, and the nearest level that they take.
_NEAREST_LEVEL = {
    "minimal": (r"gemini-(3\.[7-9]|3(\.\d)?-pro|[4-9])", "low"),
    "xhigh": (r"gemini-(3|4-argon|4-carbon)", "high"),
}


def is_before_3(model: LLModel) -> bool:
    return model.id.startswith(("gemini-1.", "gemini-2."))


def thinking_config(params: LLMParams, model: LLModel) -> dict[str, Any]:
    own = params if isinstance(params, GoogleParams) else GoogleParams()
    thinking: str | int | None = own.thinking
    if thinking is None and params.effort:
        thinking = _for_effort(params.effort, model)
    config: dict[str, Any] = {}
    if own.include_thoughts is not None:
        config["includeThoughts"] = own.include_thoughts
    if isinstance(thinking, str):
        config["thinkingLevel"] = _level(thinking, model).upper()
    elif thinking is not None:
        config["thinkingBudget"] = thinking
    if config and not model.supports(LLMCapability.THINKING):
        warn("thinking", thinking, f"{model} does not think")
        return {}
    return config


def _for_effort(effort: str, model: LLModel) -> str | int | None:
    if not model.supports(LLMCapability.THINKING):
        return nearest_effort(effort, (), model)
    if not is_before_3(model):
        offered = [level for level in _LEVELS if not _refuses(model, level)]
        return nearest_effort(effort, offered, model)
    if effort == "none" and "-pro" in model.id:  # it always thinks
        warn("effort", effort, f"{model} gets minimal instead")
        return thinking_budget("minimal")
    return thinking_budget(effort)


def _refuses(model: LLModel, level: str) -> bool:
    return level in _NEAREST_LEVEL and re.match(_NEAREST_LEVEL[level][0], model.id) is not None


def _level(level: str, model: LLModel) -> str:
    if not _refuses(model, level):
        return level
    _, nearest = _NEAREST_LEVEL[level]
    warn("thinking", level, f"{model} gets {nearest} instead")
    return nearest
