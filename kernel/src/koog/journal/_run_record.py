"""What a session's entries say of one run."""

from __future__ import annotations

from typing import Any

import attrs

from koog.journal._changes import EffectFailed, WaitBegun
from koog.journal._decisions import Outcome, Ruling
from koog.journal._path import EntryPath
from koog.journal._status import SessionStatus
from koog.prompt import Message, ToolResult, Usage
from koog.prompt._pending import PendingCall


@attrs.define
class RunRecord:
    """One run, across its resumes. Only `State.apply` changes it."""

    id: str
    first_seq: int = 0
    """Of its first entry, which may be an interceptor's and come before `run.start`."""
    input: str | Message = ""
    input_message: Message | None = None
    """The input with its id and time."""
    started_at: float | None = None
    rewound_at: int = 0
    """The `seq` of the rewind that last opened it again."""
    strategy: str = ""
    number: int = 0
    """Its place among the session's runs, from 1. An edit has none."""
    is_edit: bool = False
    request_id: str | None = None
    status: SessionStatus = SessionStatus.IDLE
    error: str | None = None
    answer: Message | None = None
    is_answer_removed: bool = False
    text: str = ""
    """The last thing that the model said."""

    usage: Usage = attrs.Factory(Usage)
    iterations: int = 0
    seconds: float = 0.0

    results: dict[str, ToolResult | None] = attrs.Factory(dict)
    """By call id, in call order."""
    started: set[str] = attrs.Factory(set)
    asked: dict[str, PendingCall] = attrs.Factory(dict)
    """The calls that paused and have no result yet, whether they are decided or not."""
    decisions: dict[str, Ruling] = attrs.Factory(dict)
    call_ids: set[str] = attrs.Factory(set)
    call_places: dict[str, EntryPath] = attrs.Factory(dict)

    waits: dict[EntryPath, WaitBegun] = attrs.Factory(dict)
    """Those that it has come to since it was last resumed, and that have not ended."""
    deadlines: dict[EntryPath, float | None] = attrs.Factory(dict)
    """That of each wait which has begun, and which no resume may move."""
    has_new_decision: bool = False
    """Whether a decision was stored while it was paused."""

    supervisor: str | None = None
    is_handed_over: bool = False
    fruitless_resumes: int = 0
    """How often it was resumed after a crash since it last finished any work."""
    is_outcome_sent: bool = False

    failures: dict[EntryPath, EffectFailed] = attrs.Factory(dict)
    """The effects that raised, where the run went on."""
    latest_failures: list[EntryPath] = attrs.Factory(list)
    """Those that no new work has followed."""

    storage: dict[str, Any] = attrs.Factory(dict)
    visits: dict[str, int] = attrs.Factory(dict)
    resume_from: int = 0
    """The `seq` of its last checkpoint, or else of its start."""

    @property
    def is_owed(self) -> bool:
        """Whether a supervisor must see it through: it has not ended, or only for a shutdown."""
        is_unfinished = self.status is SessionStatus.RUNNING or self.is_handed_over
        return is_unfinished and self.supervisor is not None

    def is_approved(self, call_id: str) -> bool:
        ruling = self.decisions.get(call_id)
        return ruling is not None and ruling.outcome is Outcome.APPROVED

    def tool_results(self) -> tuple[ToolResult, ...]:
        return tuple([result for result in self.results.values() if result])


def as_message(input: str | Message) -> Message:
    return Message.user(input) if isinstance(input, str) else input
