"""The types of entry. Their names and fields are a promise: docs/journal-format.md lists them.

`State.apply` says what each one does to a session.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import attrs

from koog.journal._codec import Change
from koog.journal._decisions import Ruling
from koog.journal._errors import Raised
from koog.journal._status import SessionStatus
from koog.prompt import Message, ToolResult


class Absent(Enum):
    """For a stored value that is not there, since `None` is a value too."""

    VALUE = "absent"


NO_VALUE: Any = Absent.VALUE


# A run's life


@attrs.frozen
class RunStarted(Change):
    TYPE = "run.start"

    model: str
    window: int | None
    input: str | Message
    strategy: str
    graph: Mapping[str, Any] | None
    """Its nodes and edges, for those who read the journal without the code."""
    request_id: str | None


@attrs.frozen
class RunResumed(Change):
    TYPE = "run.resume"

    model: str
    window: int | None


@attrs.frozen
class RunEnded(Change):
    TYPE = "run.end"

    status: SessionStatus
    answer: Any = NO_VALUE
    """A stored value."""
    error: str | None = None
    retry: tuple[str, ...] = ()
    """The paths of the stored failures that ended the run after all. A resume tries them again."""


@attrs.frozen
class NodeReached(Change):
    """The boundary before the node at this entry's path. Only a top-level one has any fields."""

    TYPE = "node"

    value: Any = NO_VALUE
    """The stored value that flows into the node. With one, the boundary is a checkpoint."""
    set: Mapping[str, Any] = {}
    removed: tuple[str, ...] = ()
    """With `set`, how the run's storage changed since the last boundary."""


# Effects


@attrs.frozen
class Effect(Change):
    """Finished work. A resumed run finds it by its path, and does not do it again."""


@attrs.frozen
class ModelReplied(Effect):
    TYPE = "model"

    message: Message
    seconds: float | None = None
    aside: bool = False
    unpaid: bool = False
    """An interceptor made it up."""


@attrs.frozen
class ReplyDiscarded(Change):
    """A reply was paid for and not used."""

    TYPE = "model.discarded"

    message: Message
    """A receipt: its usage and model, without parts."""

    @classmethod
    def of(cls, reply: Message) -> "ReplyDiscarded":
        return cls(Message(reply.role, (), reply.finish_reason, reply.usage, reply.model))


@attrs.frozen
class ToolRequested(Effect):
    """A node made a call that no reply holds."""

    TYPE = "tool.call"

    id: str
    name: str
    arguments: Mapping[str, Any]


@attrs.frozen
class ToolPaused(Change):
    """A call waits for a decision. If it had been approved, that approval is withdrawn."""

    TYPE = "tool.paused"

    id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: str
    prompt: str


@attrs.frozen
class CallDecided(Change):
    TYPE = "decision"

    id: str
    decision: Ruling


@attrs.frozen
class ToolStarted(Change):
    TYPE = "tool.start"

    id: str
    tool: str


@attrs.frozen
class ToolFinished(Effect):
    TYPE = "tool.result"

    result: ToolResult
    aside: bool = False
    """A node made the call, so the transcript has no place for its result."""


@attrs.frozen
class ToolClosed(Change):
    """A result stands in for a call that was interrupted, until the call has one of its own."""

    TYPE = "tool.closed"

    result: ToolResult


@attrs.frozen
class StepTaken(Effect):
    TYPE = "step"

    name: str
    value: Any
    typed: bool = False
    """Whether `value` is the JSON of a class, and not a stored value."""
    set: Mapping[str, Any] = {}
    removed: tuple[str, ...] = ()


@attrs.frozen
class EffectFailed(Change):
    """The effect at this entry's path raised, and the run went on."""

    TYPE = "failed"

    raised: Raised
    cancelled: bool = False

    def to_json(self) -> dict[str, Any]:
        data = self.raised.to_json()
        return {**data, "cancelled": True} if self.cancelled else data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "EffectFailed":
        return cls(Raised.from_json(data), bool(data.get("cancelled")))


# The conversation


@attrs.frozen
class MessageAdded(Effect):
    TYPE = "message"

    message: Message | None = None
    input: bool = False
    """The message is the run's input, which is not stored twice."""


@attrs.frozen
class MessagesReplaced(Effect):
    TYPE = "replace"

    messages: tuple[int | Message, ...]
    """A number is an index into the transcript that is replaced."""


@attrs.frozen
class InputRetracted(Change):
    """What the provider refused is taken back, until this run is resumed."""

    TYPE = "retract"


# The session


@attrs.frozen
class MetadataSet(Change):
    TYPE = "metadata"

    set: Mapping[str, Any]


@attrs.frozen
class EditBegun(Change):
    """A change between turns begins. It leaves an unfinished run behind."""

    TYPE = "edit"


@attrs.frozen
class Redirected(Change):
    """The conversation goes on in another session."""

    TYPE = "redirect"

    to: str


@attrs.frozen
class PluginChange(Effect):
    """A plugin's own entry, which means nothing to the kernel."""

    type: str
    data: Mapping[str, Any]

    def to_json(self) -> dict[str, Any]:
        return dict(self.data)


def type_of(change: Change) -> str:
    return change.type if isinstance(change, PluginChange) else change.TYPE


def is_new_work(change: Change) -> bool:
    """After such an entry, trying an earlier failure again could do work twice."""
    return isinstance(change, ModelReplied | ToolStarted)


def receipt_for(change: Change) -> ReplyDiscarded | None:
    """Return what must stay of a change that is not kept, if it cost something."""
    if isinstance(change, ModelReplied) and not change.unpaid:
        return ReplyDiscarded.of(change.message)
    return change if isinstance(change, ReplyDiscarded) else None
