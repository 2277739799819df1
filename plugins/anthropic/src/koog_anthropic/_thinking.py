"""Fitting thinking and effort to what a model takes. The rules go by its family and version."""

import re
from typing import Any, NamedTuple

import attrs

from koog import LLMCapability, LLModel, LLMParams
from koog.llm import warn
from koog.provider import nearest_effort, thinking_budget
from koog_anthropic._params import AnthropicParams

_USUAL_BUDGET = 4096
_OFF = "disabled", "between_tools"


class _Claude(NamedTuple):
    family: str
    version: tuple[int, int]


_UNKNOWN = _Claude("", (5, 0))


def fit_thinking(params: LLMParams, model: LLModel) -> AnthropicParams:
    """Replace what the model would refuse by the nearest setting, with a warning."""
    if not isinstance(params, AnthropicParams):
        portable = AnthropicParams(cache=params.cache, max_tokens=params.max_tokens)
        return _for_effort(portable, params.effort, model) if params.effort else portable
    if params.thinking and not model.supports(LLMCapability.THINKING):
        warn("thinking", params.thinking, f"{model} does not think")
        params = attrs.evolve(params, thinking=None, thinking_display=None)
    claude = _identify(model.id)
    if claude is None:
        return params
    fitted = _with_effort(_with_mode(params, claude), claude)
    for name in "thinking", "effort":
        asked = getattr(params, name)
        nearest = getattr(fitted, name)
        if nearest != asked:
            instead = f"gets {nearest} instead" if nearest else "does not take it"
            warn(name, asked, f"{model} {instead}")
    return fitted


def _for_effort(params: AnthropicParams, effort: str, model: LLModel) -> AnthropicParams:
    """Anywhere else, to ask for effort is to ask for thinking. Claude has a setting for each."""
    claude = _identify(model.id) or _UNKNOWN
    if not model.supports(LLMCapability.THINKING):
        nearest_effort(effort, (), model)
        return params
    if effort == "none" and not _always_thinks(claude):
        return fit_thinking(attrs.evolve(params, thinking="disabled"), model)
    if claude.version < (4, 6):
        return _with_budget(params, effort)
    offered: list[Any] = ["low", "medium", "high", "max"]
    if claude.version >= (4, 7):
        offered.append("xhigh")
    return attrs.evolve(params, thinking="adaptive", effort=nearest_effort(effort, offered, model))


def _with_budget(params: AnthropicParams, effort: str) -> AnthropicParams:
    budget = thinking_budget(effort)
    if params.max_tokens is None or budget < params.max_tokens:
        return attrs.evolve(params, thinking=budget)
    half = params.max_tokens // 2  # the answer needs room too
    if half < thinking_budget("minimal"):
        warn("effort", effort, "max_tokens leaves no room to think")
        return params
    warn("effort", effort, f"max_tokens leaves room for only {half} tokens of thinking")
    return attrs.evolve(params, thinking=half)


def _identify(id: str) -> _Claude | None:
    """Read `claude-opus-4-7` or, as ids went up to version 3, `claude-3-7-sonnet`."""
    id = id[max(id.find("claude-"), 0) :]  # a cloud may put its own words in front
    family = re.match(r"claude-(?:\d-)*([a-z]+)", id)
    version = re.search(r"-(\d)(?:-(\d))?(?!\d)", id)
    if not (family and version):
        return None
    return _Claude(family[1], (int(version[1]), int(version[2] or 0)))


def _with_mode(params: AnthropicParams, claude: _Claude) -> AnthropicParams:
    mode = params.thinking
    if isinstance(mode, int) and claude.version >= (4, 7):
        return attrs.evolve(params, thinking="adaptive")
    if mode == "adaptive" and claude.version < (4, 6):
        if params.max_tokens and params.max_tokens <= _USUAL_BUDGET:
            return attrs.evolve(params, thinking=None, thinking_display=None)
        return attrs.evolve(params, thinking=_USUAL_BUDGET)
    if mode in _OFF and _always_thinks(claude):
        return attrs.evolve(params, thinking=None)
    if mode == "disabled" and claude.family == "sonnet" and claude.version >= (5, 5):
        return attrs.evolve(params, thinking="between_tools")
    return params


def _always_thinks(claude: _Claude) -> bool:
    if claude.family == "opus":
        return claude.version >= (5, 5)
    return claude.family in ("fable", "mythos")


def _with_effort(params: AnthropicParams, claude: _Claude) -> AnthropicParams:
    first_with_effort = (4, 5) if claude.family == "opus" else (4, 6)
    if claude.version < first_with_effort:
        return attrs.evolve(params, effort=None)
    first_to_cap = (5, 0) if claude.family == "opus" else (5, 5)
    is_capped = params.thinking in _OFF and claude.version >= first_to_cap
    if params.effort == "xhigh" and (is_capped or claude.version < (4, 7)):
        return attrs.evolve(params, effort="high")
    if params.effort == "max" and (is_capped or claude.version < (4, 6)):
        return attrs.evolve(params, effort="high")
    return params
