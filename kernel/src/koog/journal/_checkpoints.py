"""Node boundaries, read as checkpoints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from koog.journal._entry import Entry
from koog.journal._history import History, RunRecord
from koog.journal._values import load_value
from koog.prompt import Message


class AgentCheckpoint:
    """A run as it stood just before a top-level node. The larger parts are read on first use."""

    def __init__(self, session: str, entries: Sequence[Entry], checkpoint_id: int) -> None:
        self._session, self._entries = session, entries
        self._entry = entries[checkpoint_id - 1]
        self.checkpoint_id = checkpoint_id
        """The `seq` of its entry."""
        self.run_id = self._entry.run
        self.created_at = self._entry.time
        self.node_id = self._entry.path.removeprefix("/").rpartition("#")[0]
        """The node that was about to run."""

    @cached_property
    def _history(self) -> History:
        return History(self._session, self._entries[: self.checkpoint_id])

    @property
    def _run(self) -> RunRecord:
        return self._history.runs[self.run_id]

    @property
    def message_history(self) -> tuple[Message, ...]:
        """The conversation so far."""
        return tuple(self._history.transcript.messages)

    @property
    def last_input(self) -> Any:
        """The value that was flowing into the node."""
        return load_value(self._entry.data["value"], self.message_history, self._run.input)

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
        return self._history.model

    def __repr__(self) -> str:
        return f"<AgentCheckpoint {self.checkpoint_id} before {self.node_id!r}>"


def is_checkpoint(entry: Entry) -> bool:
    return entry.type == "node" and "value" in entry.data
