"""What a caller passes to a run."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, Literal, TypeAlias, TypedDict, get_args

from koog._support import check_keys, require, suggest
from koog.errors import ConfigError
from koog.journal import Decision
from koog.prompt._pending import PendingCall
from koog.run import RunHandle
from koog.tools._deps import DepsT

WhenBusy: TypeAlias = Literal["reject", "queue", "steer", "interrupt"]

_KINDS = {
    "request_id": str | None,
    "stop": RunHandle | None,
    "decisions": Mapping | None,
    "metadata": Mapping | None,
    "supervisor": str | None,
    "session_prefix": str | None,
}


class RunOptions(TypedDict, Generic[DepsT], total=False):
    """The keyword arguments that every way of running an agent takes."""

    session: str | None
    """The conversation to continue or begin. Without one, a finished run leaves nothing behind."""
    deps: DepsT
    """Your own object, for tools and the system prompt. It is never stored."""
    request_id: str | None
    """Repeating it in a session returns or resumes that run, whatever the input."""
    stop: RunHandle | None
    """Stops the run at its next node boundary."""
    decisions: Mapping[str, Decision] | None
    """By call id, when resuming."""
    may_decide: Callable[[PendingCall], bool] | None
    """Asked of each call as its decision is about to be stored. False is a `DecisionError`."""
    metadata: Mapping[str, Any] | None
    """JSON to merge into the session's metadata."""
    discard_pending: bool
    """Take new input although the run is paused; the model is told which calls did not run."""
    when_busy: WhenBusy
    """If another run holds the session: raise `SessionBusy`, or wait, stop it, or cancel it."""
    supervisor: str | None
    """A supervisor passes its name, which may be empty, to find the run again after a crash."""
    session_prefix: str | None
    """What the id starts with if a run without a session is kept, because it waits."""


def check_options(options: RunOptions, *, has_input: bool) -> None:
    check_keys(options, RunOptions.__optional_keys__, "the run's arguments")
    for name, kind in _KINDS.items():
        require(options.get(name), kind, name)
    when_busy = options.get("when_busy", "reject")
    if when_busy not in get_args(WhenBusy):
        advice = suggest(str(when_busy), get_args(WhenBusy))
        raise ConfigError(f"when_busy cannot be {when_busy!r}. {advice}")
    if when_busy in ("steer", "interrupt") and not has_input:
        raise ConfigError(f'when_busy={when_busy!r} needs new input. A resume can "queue".')
    if options.get("session") is None:
        if not has_input:
            raise ConfigError("Give the agent some input, or a session to resume.")
        if options.get("request_id") is not None:
            raise ConfigError("A request_id is remembered by a session. Pass session= too.")
    if has_input and options.get("decisions"):
        raise ConfigError("Pass decisions without new input, to resume the run that waits.")
