"""What the index knows of a session: a summary to show, and labels to find it by."""

from __future__ import annotations

import json
from typing import Any

import attrs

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


def status_label(status: SessionStatus) -> int:
    return as_number(f"status {status.value}")


def metadata_label(key: str, value: Any) -> int:
    return as_number(f"metadata {json.dumps([key, value], sort_keys=True)}")


def child_label(parent: str) -> int:
    return as_number(f"child of {parent}")


def folder_labels(id: str) -> list[int]:
    """An id such as `acme/ann/9` is in the folders `acme/` and `acme/ann/`."""
    folders = id.split("/", 3)[:-1]
    return [as_number(f"folder {folders[:depth]}") for depth in range(1, len(folders) + 1)]


def summarize(state: State) -> tuple[str, dict[int, float]]:
    """Return a session's summary and labels."""
    has_moved = state.redirect is not None
    summary = {
        "status": state.status.value,
        "agent": state.agent,
        "metadata": state.metadata,
        "pending": [attrs.asdict(call, recurse=False) for call in state.pending],
        # A thread carries its conversation's usage on, and a sum must count that once.
        "usage": {} if has_moved else state.spending.usage.to_json(),
        "moved_to": state.redirect,
    }
    labels = [child_label(parent) for parent in state.parents]
    if not is_record(state.session):
        labels += [LISTED, status_label(state.status), *folder_labels(state.session)]
        labels += [metadata_label(key, value) for key, value in state.metadata.items()]
    return json.dumps(summary, separators=(",", ":")), dict.fromkeys(labels, state.time)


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
            usage=Usage.from_json(summary["usage"]),
            moved_to=summary["moved_to"],
            alive=row.alive,
        )
    except DAMAGE:
        return None
