"""OpenAI's own tuning."""

from collections.abc import Mapping
from typing import Any

import attrs

from koog.prompt import LLMParams

_COMMON = frozenset(attrs.fields_dict(LLMParams))


@attrs.frozen(kw_only=True)
class OpenAIParams(LLMParams):
    """`LLMParams` with OpenAI's own tuning. Fields have their Chat Completions names.

    One that the chosen API has no place for is left out with a warning.
    """

    top_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    """Such as `"low"` or `"high"`. The levels depend on the model."""
    reasoning_summary: str | None = None
    """`"auto"`, `"concise"` or `"detailed"`. Only the Responses API shows reasoning."""
    verbosity: str | None = None
    parallel_tool_calls: bool | None = None
    service_tier: str | None = None
    prompt_cache_key: str | None = None
    store: bool | None = None
    """Whether OpenAI keeps the exchange. It does not unless you ask."""
    audio: Mapping[str, str] | None = None
    """Asks for a spoken reply, such as `{"voice": "alloy", "format": "wav"}`."""


def tuning_of(params: LLMParams, kind: type[LLMParams]) -> dict[str, Any]:
    """Return the fields that `kind` adds to `LLMParams`, if `params` is one and sets them."""
    if not isinstance(params, kind):
        return {}
    values = {name: getattr(params, name) for name in _own_fields(kind)}
    return {name: value for name, value in values.items() if value is not None}


def _own_fields(kind: type[LLMParams]) -> list[str]:
    """A service may have an `effort` or a `cache` of its own, which is then sent as it is."""
    return [
        field.name
        for field in attrs.fields(kind)
        if field.name not in _COMMON or (field.name in ("effort", "cache") and not field.inherited)
    ]
