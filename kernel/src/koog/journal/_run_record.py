"""What a session's entries say of one run."""

from __future__ import annotations

from typing import Any

import attrs

from koog.journal._changes import EffectFailed
from koog.journal._path import Path
from koog.journal._status import SessionStatus
from koog.prompt import Message, ToolResult, Usage
from koog.prompt._pending import PendingCall


@attrs.define
class RunRecord:
    """One run, across its resumes. Only `State.apply` changes it."""

    id: str
    input: str | Message = ""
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

    failures: dict[Path, EffectFailed] = attrs.Factory(dict)
    """The effects that raised, where the run went on."""
    latest_failures: list[Path] = attrs.Factory(list)
    """Those that no new work has followed."""

    storage: dict[str, Any] = attrs.Factory(dict)
    visits: dict[str, int] = attrs.Factory(dict)
    resume_from: int = 0
    """The `seq` of its last checkpoint, or else of its start."""

    def tool_results(self) -> tuple[ToolResult, ...]:
        return tuple([result for result in self.results.values() if result])


def as_message(input: str | Message) -> Message:
    return Message.user(input) if isinstance(input, str) else input
