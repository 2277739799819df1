"""The types of entry. Their names and fields are a promise: docs/journal-format.md lists them.

`State.apply` says what each one does to a session.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import attrs

from koog._frozen import frozen
from koog.journal._codec import Change
from koog.journal._decisions import Ruling
from koog.journal._errors import Raised
from koog.journal._status import SessionStatus
from koog.prompt import Message, ToolResult
from koog.prompt._pending import PendingCall


class Absent(Enum):
    """For a stored value that is not there, since `None` is a value too."""

    VALUE = "absent"


NO_VALUE: Any = Absent.VALUE


# A run's life


@frozen
class RunStarted(Change):
    TYPE = "run.start"

    model: str
    window: int | None
    input: str | Message
    strategy: str
    graph: Mapping[str, Any] | None
    """Its nodes and edges, for those who read the journal without the code."""
    request_id: str | None
    agent: str = ""
    supervisor: str | None = None
    """The name of the supervisor that began it, and that resumes it after a crash."""
    outcome_of: str | None = None
    """The id of the background call whose outcome is the input."""


@frozen
class RunResumed(Change):
    TYPE = "run.resume"

    model: str
    window: int | None
    agent: str = ""
    supervisor: str | None = None


@frozen
class RunEnded(Change):
    TYPE = "run.end"

    status: SessionStatus
    answer: Any = NO_VALUE
    """A stored value."""
    error: str | None = None
    retry: tuple[str, ...] = ()
    """The paths of the stored failures that ended the run after all. A resume tries them again."""
    handed_over: bool = False
    """Its supervisor was shutting down, so the next one goes on with it."""


@frozen
class NodeReached(Change):
    """The boundary before the node at this entry's path. Only a top-level one has any fields."""

    TYPE = "node"

    value: Any = NO_VALUE
    """The stored value that flows into the node. With one, the boundary is a checkpoint."""
    set: Mapping[str, Any] = {}
    removed: tuple[str, ...] = ()
    """With `set`, how the run's storage changed since the last boundary."""


# Effects


@frozen
class Effect(Change):
    """Finished work. A resumed run finds it by its path, and does not do it again."""


@frozen
class ModelReplied(Effect):
    TYPE = "model"

    message: Message
    seconds: float | None = None
    aside: bool = False
    unpaid: bool = False
    """An interceptor made it up."""


@frozen
class ReplyDiscarded(Change):
    """A reply was paid for and not used."""

    TYPE = "model.discarded"

    message: Message
    """A receipt: its usage and model, without parts."""
    calls: int = 1
    time: float | None = None
    """With `calls`, for a running total that a new thread takes over."""
    inherited: bool = False
    """The total is that of a session which this conversation was forked from."""

    @classmethod
    def of(cls, reply: Message) -> "ReplyDiscarded":
        return cls(Message(reply.role, (), reply.finish_reason, reply.usage, reply.model))


@frozen
class ToolRequested(Effect):
    """A node made a call that no reply holds."""

    TYPE = "tool.call"

    id: str
    name: str
    arguments: Mapping[str, Any]


@frozen
class ToolPaused(Change):
    """A call waits for a decision. If it had been approved, that approval is withdrawn."""

    TYPE = "tool.paused"

    id: str
    tool: str
    arguments: Mapping[str, Any]
    kind: str
    prompt: str
    approver: str = ""
    deadline: float | None = None

    @classmethod
    def of(cls, call: PendingCall) -> "ToolPaused":
        question = call.kind, call.prompt, call.approver, call.deadline
        return cls(call.id, call.tool, call.arguments, *question)

    def as_pending(self) -> PendingCall:
        call = PendingCall(self.id, self.tool, self.arguments, self.kind, self.prompt)
        return attrs.evolve(call, approver=self.approver, deadline=self.deadline)


@frozen
class CallDecided(Change):
    TYPE = "decision"

    id: str
    decision: Ruling


@frozen
class ToolStarted(Change):
    TYPE = "tool.start"

    id: str
    tool: str
    idempotent: bool = False


@frozen
class ToolFinished(Effect):
    TYPE = "tool.result"

    result: ToolResult
    aside: bool = False
    """A node made the call, so the transcript has no place for its result."""
    undo: Mapping[str, Any] | None = None
    """If the tool has an undo: the `arguments` that it ran with, and what else that needs."""


@frozen
class ToolClosed(Change):
    """A result stands in for a call that was interrupted, until the call has one of its own."""

    TYPE = "tool.closed"

    result: ToolResult


@frozen
class StepTaken(Effect):
    TYPE = "step"

    name: str
    value: Any
    typed: bool = False
    """Whether `value` is the JSON of a class, and not a stored value."""
    set: Mapping[str, Any] = {}
    removed: tuple[str, ...] = ()


@frozen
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


# Waiting


@frozen
class WaitBegun(Change):
    """The run waits here. A resume that comes too early records it again."""

    TYPE = "wait"

    signal: str | None = None
    until: float | None = None


@frozen
class WaitEnded(Effect):
    TYPE = "wait.end"

    signal: str | None = None
    id: str | None = None
    """That of the signal which came. Without one, the time ran out."""
    value: Any = None


@frozen
class SignalPassedOn(Change):
    """A signal went to a background call. Any other item with its id is a repeat."""

    TYPE = "signal.passed"

    id: str
    number: int


@frozen
class InputRefused(Change):
    """An interceptor kept an item of the inbox from starting a run."""

    TYPE = "refused"

    id: str
    error: str | None = None
    """The class of what it raised. Its text may quote the input."""
    outcome_of: str | None = None


# Calls that go on in the background, and calls that are undone


@frozen
class BackgroundBegun(Change):
    """A call goes on in a session of its own."""

    TYPE = "background"

    id: str
    tool: str
    session: str
    owner: str
    """The session that gets the outcome. A copy of that session has no part in the call."""
    approver: str = ""


@frozen
class OutcomeSent(Change):
    """In a background call's session: its owner's inbox has been told that it ended."""

    TYPE = "background.sent"


@frozen
class UndoStarted(Change):
    TYPE = "undo.start"

    id: str


@frozen
class UndoFinished(Change):
    TYPE = "undo.result"

    id: str
    error: str | None = None


# The conversation


@frozen
class MessageAdded(Effect):
    TYPE = "message"

    message: Message | None = None
    input: bool = False
    """The message is the run's input, which is not stored twice."""


@frozen
class MessagesReplaced(Effect):
    TYPE = "replace"

    messages: tuple[int | Message, ...]
    """A number is an index into the transcript that is replaced."""


@frozen
class InputRetracted(Change):
    """What format 1 had in the place of `ContentWithheld`. It is no longer written."""

    TYPE = "retract"


@frozen
class ContentWithheld(Change):
    """Notes take the place of what a provider refused. Each field holds the ids of messages."""

    TYPE = "withhold"

    messages: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    reasoning: tuple[str, ...] = ()
    lasting: bool = False
    """The provider has accepted the conversation without it. If not, a resume brings it back."""


@frozen
class ReplyCut(Change):
    """The text that a listener had seen when the run was cancelled. A resume takes it back."""

    TYPE = "model.cut"

    text: str


@frozen
class Rewound(Change):
    """The entries after `to` no longer count. If this entry has a run, that run is open again."""

    TYPE = "rewind"

    to: int
    note: str = ""
    """Tells the model of the dropped calls that have happened all the same."""


# What models were sent


@frozen
class RequestSent(Change):
    TYPE = "request"

    model: str
    messages: tuple[Any, ...]
    """Each is a digest, or `[start, end]` in the transcript."""
    tools: str
    params: str
    """With `tools`, the digest of a kept value."""
    relative: bool = False
    """The indices are into the thread's previous request, and not the transcript."""


@frozen
class ValueKept(Change):
    TYPE = "kept"

    digest: str
    value: Any


# The session


@frozen
class MetadataSet(Change):
    TYPE = "metadata"

    set: Mapping[str, Any]


@frozen
class EditBegun(Change):
    """A change between turns begins. It leaves an unfinished run behind."""

    TYPE = "edit"


@frozen
class Redirected(Change):
    """The conversation goes on in another session."""

    TYPE = "redirect"

    to: str
    past: str | None = None
    """A thread on the way there, which callers can now skip."""
    requests: tuple[str, ...] = ()
    """The request ids that `past` answers for."""


@frozen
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
    return isinstance(change, (ModelReplied, ToolStarted))


def is_call_made(change: Change) -> bool:
    return isinstance(change, ToolPaused | ToolStarted | ToolFinished)


def receipt_for(change: Change) -> ReplyDiscarded | None:
    """Return what must stay of a change that is not kept, if it cost something."""
    if isinstance(change, ModelReplied) and not change.unpaid:
        return ReplyDiscarded.of(change.message)
    return change if isinstance(change, ReplyDiscarded) else None
