"""Turning `effort`, `cache` and `provider_tools` into one service's own fields."""

from collections.abc import Collection
from typing import Any

import attrs

from koog.errors import UnsupportedError
from koog.llm import LLMCapability, LLModel
from koog.prompt import LLMParams
from koog.provider import nearest_effort
from koog_openai._generations import generation_of
from koog_openai._params import tuning_of
from koog_openai._quirks import Quirks

_ABOUT_REASONING = {
    "effort",
    "reasoning_effort",
    "reasoning",
    "thinking",
    "enable_thinking",
    "thinking_budget",
}


def in_own_terms(params: LLMParams, model: LLModel, quirks: Quirks, api: str) -> LLMParams:
    """Move the portable settings to `additional_properties`. The service's own settings win."""
    if not (params.effort or params.cache or params.provider_tools):
        return params
    tuning = tuning_of(params, quirks.params)
    own = {**tuning, **params.additional_properties}
    fields: dict[str, Any] = {}
    if params.effort and not own.keys() & _ABOUT_REASONING:
        offered = quirks.efforts(model) if model.supports(LLMCapability.THINKING) else ()
        if level := nearest_effort(params.effort, _usable(offered, model, api), model):
            fields |= quirks.ask_for_effort(level)
    if params.cache and "cache" not in tuning and quirks.ask_for_cache:
        fields |= quirks.ask_for_cache(params.cache, model)
    extras = {**fields, **params.additional_properties}
    if params.provider_tools:
        declared = [_own_tool(name, model, quirks, api) for name in params.provider_tools]
        extras["tools"] = [*declared, *extras.get("tools", ())]
    return attrs.evolve(
        params,
        effort=tuning.get("effort"),
        cache=tuning.get("cache"),
        provider_tools=(),
        additional_properties=extras,
    )


def _usable(offered: Collection[str], model: LLModel, api: str) -> Collection[str]:
    """OpenAI's models take `max` only through Responses."""
    if api == "chat" and generation_of(model) > (0, 0):
        return [level for level in offered if level != "max"]
    return offered


def _own_tool(name: str, model: LLModel, quirks: Quirks, api: str) -> Any:
    if name not in quirks.provider_tools:
        raise UnsupportedError(
            f"{model} has no tool {name!r} of its own. Choose another model, or take it out of "
            "provider_tools."
        )
    if api != quirks.provider_tools_api:
        raise UnsupportedError(
            f'{model} has the tool {name!r} only with api="{quirks.provider_tools_api}".'
        )
    return quirks.provider_tools[name]
