"""Fitting thinking and effort to what a model takes. The rules go by its family and version."""

import re
from typing import NamedTuple

import attrs

from koog import LLMCapability, LLModel
from koog.llm import warn
from koog_anthropic._params import AnthropicParams

_USUAL_BUDGET = 4096
_OFF = "disabled", "between_tools"


class _Claude(NamedTuple):
    family: str
    version: tuple[int, int]


def fit_thinking(params: AnthropicParams, model: LLModel) -> AnthropicParams:
    """Replace what the model would refuse by the nearest setting, with a warning."""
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


def _identify(id: str) -> _Claude | None:
    """Read `claude-opus-4-7` or, as ids went up to version 3, `claude-3-7-sonnet`."""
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
