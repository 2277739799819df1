"""How OpenRouter departs from Chat Completions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from koog.llm import LLModel, LLMProvider
from koog.prompt import LLMParams
from koog_openai import Quirks, client_factory


@attrs.frozen(kw_only=True)
class OpenRouterParams(LLMParams):
    """`LLMParams` with OpenRouter's own tuning."""

    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    parallel_tool_calls: bool | None = None
    reasoning: Mapping[str, Any] | None = None
    """Such as `{"effort": "low"}`."""
    provider: Mapping[str, Any] | None = None
    """Who may serve the request, such as `{"order": ["anthropic"], "allow_fallbacks": False}`."""


def _ask_for_cache(lifetime: str, model: LLModel) -> dict[str, Any]:
    """Claude caches only when it is asked to."""
    if "anthropic/" not in model.id:
        return {}
    return {"cache_control": {"type": "ephemeral", "ttl": lifetime}}


client = client_factory(
    LLMProvider("openrouter", "OpenRouter"),
    Quirks(
        default_url="https://openrouter.ai/api/v1",
        schemas="strict",
        params=OpenRouterParams,
        lacks=("number_of_choices",),
        moderation=False,
        # OpenRouter itself finds the nearest level that the model takes.
        efforts=lambda _: ("none", "minimal", "low", "medium", "high", "xhigh"),
        ask_for_effort=lambda level: {"reasoning": {"effort": level}},
        ask_for_cache=_ask_for_cache,
        provider_tools={"web_search": {"type": "openrouter:web_search"}},
    ),
    Path(__file__).with_name("models.toml"),
)
