"""What happens in a turn. Effects that a resumed run takes from the journal are not told again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import attrs

from koog._frozen import frozen
from koog.journal import ContextState, PendingCall
from koog.llm import LLModel, StreamChunk
from koog.prompt import Message, Prompt, ToolCall, ToolResult, Usage

T_co = TypeVar("T_co", covariant=True)


@frozen
class TurnResult(Generic[T_co]):
    """How a turn ended."""

    message: Message
    tool_results: tuple[ToolResult, ...]
    usage: Usage
    session_id: str
    """Where the conversation now lives; empty if the run had no session."""
    output: T_co
    """An instance of the `output` type if one was asked for, and else the text."""

    @property
    def text(self) -> str:
        """The answer's text."""
        return self.message.text


@frozen
class EventScope:
    """Where an event comes from."""

    session_id: str = ""
    run_id: str = ""
    path: str = ""
    thread: str = ""
    """Empty in the main conversation; else the path of the branch or sub-agent."""


@frozen
class TurnEvent:
    """The base of all events. Later releases may add kinds, so ignore those you do not know."""

    scope: EventScope = attrs.field(default=EventScope(), kw_only=True, repr=False)


Observer: TypeAlias = Callable[[TurnEvent], object]
"""A plain observer is called inline. An async one is fed from a queue."""


@frozen
class TurnStarted(TurnEvent):
    """The input is stored."""

    input: Message
    resumed: bool = False


@frozen
class TurnCompleted(TurnEvent):
    """The turn has an answer. It ends with exactly one of this, `TurnPaused` and `TurnFailed`."""

    result: TurnResult[Any]


@frozen
class TurnPaused(TurnEvent):
    """The turn waits for decisions, for a signal or for a time."""

    pending: tuple[PendingCall, ...]
    wake_at: float | None = attrs.field(default=None, kw_only=True)


@frozen
class TurnFailed(TurnEvent):
    """The turn failed, was stopped, or was cancelled."""

    error: BaseException


@frozen
class NodeStarted(TurnEvent):
    """A node is about to run."""

    node: str


@frozen
class NodeCompleted(TurnEvent):
    """A node has run."""

    node: str


@frozen
class ModelCallStarted(TurnEvent):
    """A request is about to be sent."""

    prompt: Prompt = attrs.field(repr=False)
    model: LLModel


@frozen
class ModelResponseReceived(TurnEvent):
    """A reply is stored."""

    message: Message
    usage: Usage | None


@frozen
class StreamChunkReceived(TurnEvent):
    """Part of a reply has arrived. Only `stream` and `start` ask the model to stream."""

    chunk: StreamChunk


@frozen
class StreamChunksDropped(TurnEvent):
    """This listener was too slow for `count` chunks."""

    count: int


@frozen
class ToolCallPending(TurnEvent):
    """A call is about to be checked and run."""

    call: ToolCall


@frozen
class ToolCallResult(TurnEvent):
    """A call's result is stored."""

    call: ToolCall
    result: ToolResult
    is_error: bool


@frozen
class ToolCallDeferred(TurnEvent):
    """A call waits for a decision."""

    call: ToolCall
    reason: str


@frozen
class UserRequestStarted(TurnEvent):
    """A person is asked something."""

    kind: str
    prompt: str


@frozen
class UserRequestFinished(TurnEvent):
    """The person has `"approved"`, `"denied"` or `"answered"`, or the question was given up."""

    kind: str
    outcome: str


@frozen
class ConfigWarning(TurnEvent):
    """A setting is not honoured."""

    field: str
    value: str
    reason: str


@frozen
class ConfigChanged(TurnEvent):
    """The session goes on with another setting, such as another model."""

    field: str
    old_value: str
    new_value: str


@frozen
class ContextStateUpdated(TurnEvent):
    """There is a new reading of the context window."""

    state: ContextState


@frozen
class CompactStarted(TurnEvent):
    """The transcript is being compacted."""

    trigger: str


@frozen
class CompactFinished(TurnEvent):
    """The transcript was compacted."""

    trigger: str
    mode: str
    final_session_id: str
    messages_after: int


@frozen
class OperationFinalized(TurnEvent):
    """An operation between turns, such as a manual compaction, is over."""

    operation: str
    outcome: str
    detail: str = ""


@frozen
class SessionRedirect(TurnEvent):
    """The conversation goes on under another id."""

    from_session: str
    to_session: str
    messages_before: int
    messages_after: int


@frozen
class Custom(TurnEvent):
    """What a node, a tool or an interceptor passed to `emit`."""

    source: str
    label: str
    data: Any = None
