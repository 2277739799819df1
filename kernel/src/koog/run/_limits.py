"""What ends a run before it has an answer."""

from typing import Any

import attrs

from koog.errors import ConfigError, LimitExceeded


def _not_negative(_limits: object, attribute: Any, value: Any) -> None:
    kinds = (int, float) if attribute.name == "seconds" else (int,)
    if value is not attribute.default and not (type(value) in kinds and value >= 0):
        number = "number" if float in kinds else "whole number"
        raise ConfigError(f"The limit {attribute.name} is a {number} from 0 up, not {value!r}.")


@attrs.frozen(kw_only=True)
class Limits:
    """Bounds on one run, across its resumes, branches and sub-agents. `None` is no bound."""

    tokens: int | None = attrs.field(default=None, validator=_not_negative)
    """No model call starts once this many are used."""
    tool_calls: int | None = attrs.field(default=None, validator=_not_negative)
    seconds: float | None = attrs.field(default=None, validator=_not_negative)
    """Time spent running. Pauses and downtime do not count."""
    depth: int = attrs.field(default=8, validator=_not_negative)
    """How deeply agents may delegate."""
    tool_output: int = attrs.field(default=100_000, validator=_not_negative)
    """The characters of one tool result that the model is shown, if its window allows."""


def exceeded(limit: str, value: float, setting: str | None = None) -> LimitExceeded:
    setting = setting or f"Limits({limit}=…)"
    text = f"The run reached its limit on {limit.replace('_', ' ')}, which is {value:,}."
    return LimitExceeded(f"{text} To allow more, raise {setting}.", limit=limit)


class RunHandle:
    """Stops runs at their next node boundary, so that a tool call in progress finishes."""

    def __init__(self) -> None:
        self._stopping = False

    def stop(self) -> None:
        """Ask for the stop. This is safe from any thread, and from a signal handler."""
        self._stopping = True

    @property
    def stopping(self) -> bool:
        """Whether a stop has been asked for."""
        return self._stopping
