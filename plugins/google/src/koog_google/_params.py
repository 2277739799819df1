"""Gemini's own tuning."""

from collections.abc import Mapping
from typing import Literal

import attrs

from koog import ConfigError, LLMParams

_LEVELS = ("minimal", "low", "medium", "high", "xhigh")


@attrs.frozen(kw_only=True)
class GoogleParams(LLMParams):
    """`LLMParams` with thinking, sampling and safety. `None` leaves the model's default."""

    thinking: Literal["minimal", "low", "medium", "high", "xhigh"] | int | None = None
    """A level, from Gemini 3 on. For Gemini 2.5, a budget in tokens: 0 is off, -1 is dynamic."""
    include_thoughts: bool | None = None
    """Whether the reply shows a summary of the thinking."""
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    safety: Mapping[str, str] = attrs.field(factory=dict)
    """Thresholds by category, such as `{"HARM_CATEGORY_HARASSMENT": "BLOCK_ONLY_HIGH"}`."""

    def __attrs_post_init__(self) -> None:
        is_budget = type(self.thinking) is int and self.thinking >= -1
        if not is_budget and self.thinking not in (None, *_LEVELS):
            raise ConfigError(
                f"thinking is {', '.join(_LEVELS)} or a number of tokens, not {self.thinking!r}."
            )
