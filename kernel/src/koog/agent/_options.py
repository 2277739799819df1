"""What a caller passes to a run."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from koog._support import check_keys, require
from koog.errors import ConfigError
from koog.journal import Decision
from koog.prompt import Attachment, Message
from koog.run import RunHandle

Input: TypeAlias = str | Message | Sequence[str | Attachment]

_KINDS = {
    "request_id": str | None,
    "stop": RunHandle | None,
    "decisions": Mapping | None,
    "metadata": Mapping | None,
}


class RunOptions(TypedDict, total=False):
    """The keyword arguments that every way of running an agent takes."""

    session: str | None
    """The conversation to continue or begin. Without one, a finished run leaves nothing behind."""
    deps: Any
    """Your own object, for tools and the system prompt. It is never stored."""
    request_id: str | None
    """Repeating it in a session returns or resumes that run, whatever the input."""
    stop: RunHandle | None
    """Stops the run at its next node boundary."""
    decisions: Mapping[str, Decision] | None
    """By call id, when resuming."""
    metadata: Mapping[str, Any] | None
    """JSON to merge into the session's metadata."""
    discard_pending: bool
    """Take new input although calls are pending; the model is told that they did not run."""


def check_options(options: RunOptions, *, has_input: bool) -> None:
    check_keys(options, RunOptions.__optional_keys__, "the run's arguments")
    for name, kind in _KINDS.items():
        require(options.get(name), kind, name)
    if options.get("session") is None:
        if not has_input:
            raise ConfigError("Give the agent some input, or a session to resume.")
        if options.get("request_id") is not None:
            raise ConfigError("A request_id is remembered by a session. Pass session= too.")
    if has_input and options.get("decisions"):
        raise ConfigError("Pass decisions without new input, to resume the run that waits.")


def as_input(input: Input) -> str | Message:
    if isinstance(input, str | Message):
        return input
    if isinstance(input, list | tuple):
        return Message.user(*input)
    raise ConfigError(
        f"Input is text, a Message, or a list of text and attachments, not {type(input).__name__}."
    )
