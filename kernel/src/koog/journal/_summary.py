"""What the index knows of a session: a summary to show, and labels to find it by."""

from __future__ import annotations

import json
from typing import Any

import attrs

from koog.journal._due import due_time, signals_of, wake_time
from koog.journal._ids import is_record
from koog.journal._index import IndexRow
from koog.journal._marks import as_number
from koog.journal._state import State
from koog.journal._status import SessionStatus
from koog.journal._store import SessionInfo
from koog.prompt import Usage
from koog.prompt._part_json import DAMAGE
from koog.prompt._pending import PendingCall

LISTED = as_number("listed")
"""Every session has this label, unless it is a plugin's record."""
ASKING = as_number("asking")
"""A session has this label while it has a call that is pending, or one in the background."""


def status_label(status: SessionStatus) -> int:
    return as_number(f"status {status.value}")


def metadata_label(key: str, value: Any) -> int:
    return as_number(f"metadata {json.dumps([key, value], sort_keys=True)}")


def approver_label(role: str) -> int:
    return as_number(f"approver {role}")


def due_label(agent: str) -> int:
    """Its time is minus the time that the session is due, so that a search gives the nearest."""
    return as_number(f"due for {agent}")


def owed_label(agent: str) -> int:
    return as_number(f"owed by {agent}")


def child_label(parent: str) -> int:
    return as_number(f"child of {parent}")


def folder_labels(id: str) -> list[int]:
    """An id such as `acme/ann/9` is in the folders `acme/` and `acme/ann/`."""
    folders = id.split("/", 3)[:-1]
    return [as_number(f"folder {folders[:depth]}") for depth in range(1, len(folders) + 1)]


def summarize(state: State) -> tuple[str, dict[int, float]]:
    """Return a session's summary and labels."""
    has_moved = state.redirect is not None
    run = state.current
    summary = {
        "status": state.status.value,
        "agent": state.agent,
        "metadata": state.metadata,
        "pending": [attrs.asdict(call, recurse=False) for call in state.pending],
        "background": {id: call.session for id, call in state.background.items()},
        "request_id": run and run.request_id,
        "started": run and run.started_at,
        "supervisor": run.supervisor if run and run.is_owed else None,
        "signals": signals_of(state),
        "wake_at": wake_time(state),
        # A thread carries its conversation's usage on, and a sum must count that once.
        "usage": {} if has_moved else state.spending.usage.to_json(),
        "moved_to": state.redirect,
    }
    return json.dumps(summary, separators=(",", ":")), _labels(state)


def _labels(state: State) -> dict[int, float]:
    labels = [child_label(parent) for parent in state.parents]
    if not is_record(state.session):
        labels += [LISTED, status_label(state.status), *folder_labels(state.session)]
        labels += [metadata_label(key, value) for key, value in state.metadata.items()]
        roles = {call.approver for call in state.pending}
        roles |= {call.approver for call in state.background.values()}
        if roles:
            labels += [ASKING, *map(approver_label, roles)]
    if state.current and state.current.is_owed:
        labels.append(owed_label(state.agent))
    timed = dict.fromkeys(labels, state.time)
    if (due := due_time(state)) is not None:
        timed[due_label(state.agent)] = -due
    return timed


def read_summary(row: IndexRow) -> SessionInfo | None:
    """Return `None` if the row has no summary, or a damaged one."""
    try:
        summary = json.loads(row.summary or "")
        return SessionInfo(
            row.id,
            row.created,
            row.updated,
            row.entries,
            status=SessionStatus(summary["status"]),
            agent=summary["agent"],
            metadata=dict(summary["metadata"]),
            pending=tuple([PendingCall(**call) for call in summary["pending"]]),
            background=dict(summary["background"]),
            request_id=summary["request_id"],
            started=summary["started"],
            supervisor=summary["supervisor"],
            signals=tuple(summary["signals"]),
            wake_at=summary["wake_at"],
            usage=Usage.from_json(summary["usage"]),
            moved_to=summary["moved_to"],
            alive=row.alive,
        )
    except DAMAGE:
        return None
