"""What ends a run before it has an answer."""

from typing import Annotated

from koog._frozen import frozen
from koog.errors import LimitExceeded
from koog.plugins import Bounds, checked

_Count = Annotated[int, Bounds(ge=0)]


@checked
@frozen(kw_only=True)
class Limits:
    """Bounds on one run, across its resumes, branches and sub-agents. `None` is no bound."""

    tokens: _Count | None = None
    """No model call starts once this many are used."""
    tool_calls: _Count | None = None
    seconds: Annotated[float, Bounds(ge=0)] | None = None
    """Time spent running. Pauses and downtime do not count."""
    depth: _Count = 8
    """How deeply agents may delegate."""
    tool_output: _Count = 100_000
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
