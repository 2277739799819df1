"""Ollama's own tuning."""

from typing import Literal

import attrs

from koog import ConfigError, LLMParams


@attrs.frozen(kw_only=True)
class OllamaParams(LLMParams):
    """`LLMParams` with Ollama's settings. `None` leaves the server's default."""

    think: bool | Literal["low", "medium", "high"] | None = None
    """Whether, or how hard, a thinking model thinks."""
    num_ctx: int | None = None
    """The context window to load the model with. The default is the model's `context_length`."""
    top_p: float | None = None
    top_k: int | None = None
    seed: int | None = None
    keep_alive: str | float | None = None
    """How long the model stays loaded: seconds, or a duration such as `"10m"`."""

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.think, bool | None) and self.think not in ("low", "medium", "high"):
            raise ConfigError(f"think is True, False, low, medium or high, not {self.think!r}.")
        if self.num_ctx is not None and (type(self.num_ctx) is not int or self.num_ctx < 1):
            raise ConfigError(f"num_ctx is a number of tokens, not {self.num_ctx!r}.")
