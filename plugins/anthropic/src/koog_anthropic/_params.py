"""Claude's own tuning."""

from typing import Literal

import attrs

from koog import ConfigError, LLMParams

_MIN_BUDGET = 1024
_CHOICES = {
    "thinking_display": ("summarized", "omitted"),
    "effort": ("low", "medium", "high", "xhigh", "max"),
    "cache": ("5m", "1h"),
}


@attrs.frozen(kw_only=True)
class AnthropicParams(LLMParams):
    """`LLMParams` with thinking and prompt caching. `None` leaves the model's default."""

    thinking: Literal["adaptive", "between_tools", "disabled"] | int | None = None
    """A mode, or a budget in tokens for the models that take one."""
    thinking_display: Literal["summarized", "omitted"] | None = None
    """Whether the reply shows the thinking. It needs `"adaptive"` or a budget."""
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    """How much work the model puts into a reply."""
    cache: Literal["5m", "1h"] | None = None
    """Cache the tools, the system prompt and the conversation for this long."""

    def __attrs_post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise ConfigError(f"{name} is one of {', '.join(choices)}, not {value!r}.")
        if type(self.thinking) is int:
            if not _MIN_BUDGET <= self.thinking < (self.max_tokens or float("inf")):
                raise ConfigError(
                    f"A thinking budget is at least {_MIN_BUDGET} tokens and below max_tokens, "
                    f"not {self.thinking}."
                )
        elif self.thinking not in (None, "adaptive", "between_tools", "disabled"):
            raise ConfigError(
                "thinking is adaptive, between_tools, disabled or a number of tokens, "
                f"not {self.thinking!r}."
            )
        elif self.thinking_display and self.thinking != "adaptive":
            raise ConfigError('thinking_display needs thinking="adaptive" or a budget.')
