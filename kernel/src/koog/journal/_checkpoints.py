"""Node boundaries, read as checkpoints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from koog.journal._changes import NO_VALUE, NodeReached
from koog.journal._fold import fold, not_dropped
from koog.journal._path import node_visit
from koog.journal._run_record import RunRecord
from koog.journal._state import State
from koog.journal._typed import TypedEntry
from koog.journal._values import load_value
from koog.prompt import Message


class AgentCheckpoint:
    """A run as it stood just before a top-level node. The larger parts are read on first use."""

    def __init__(self, session: str, entries: Sequence[Any], checkpoint_id: int) -> None:
        self._session = session
        self._entries = entries
        self._entry = entries[checkpoint_id - 1]
        self.checkpoint_id = checkpoint_id
        """The `seq` of its entry."""
        self.run_id: str = self._entry.run
        self.created_at: float = self._entry.time
        self.node_id, _ = node_visit(self._entry.path)
        """The node that was about to run."""

    @cached_property
    def _state(self) -> State:
        return fold(State(self._session), self._entries[: self.checkpoint_id])

    @property
    def _run(self) -> RunRecord:
        return self._state.runs[self.run_id]

    @property
    def message_history(self) -> tuple[Message, ...]:
        """The conversation so far."""
        return tuple(self._state.transcript.messages)

    @property
    def last_input(self) -> Any:
        """The value that was flowing into the node."""
        return value_at(self._entry, self._state)

    @property
    def storage(self) -> Mapping[str, Any]:
        """The run's `AgentStorage`, as JSON."""
        return self._run.storage

    @property
    def iterations(self) -> int:
        """How many model calls the run had made."""
        return self._run.iterations

    @property
    def llm_model(self) -> str:
        """The model in use, as `"provider:id"`."""
        return self._state.model

    def __repr__(self) -> str:
        return f"<AgentCheckpoint {self.checkpoint_id} before {self.node_id!r}>"


def checkpoints_in(entries: Sequence[TypedEntry]) -> list[int]:
    return [entry.seq for entry in not_dropped(entries) if is_checkpoint(entry)]


def is_checkpoint(entry: TypedEntry) -> bool:
    change = entry.change
    return (
        isinstance(change, NodeReached) and change.value is not NO_VALUE and entry.path.is_top_level
    )


def value_at(checkpoint: TypedEntry, state: State) -> Any:
    """Return the value in flight, given the state just after the checkpoint's entry."""
    assert isinstance(checkpoint.change, NodeReached)
    run = state.runs[checkpoint.run]
    return load_value(checkpoint.change.value, state.transcript.messages, run.input)
