"""How OpenRouter departs from Chat Completions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from koog.llm import LLMProvider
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


client = client_factory(
    LLMProvider("openrouter", "OpenRouter"),
    Quirks(
        default_url="https://openrouter.ai/api/v1",
        schemas="strict",
        params=OpenRouterParams,
        lacks=("number_of_choices",),
        moderation=False,
    ),
    Path(__file__).with_name("models.toml"),
)
