"""An approval is used by the call that it was given for, or else it is given back."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from koog.errors import JournalMismatch
from koog.journal import PendingCall
from koog.journal._changes import ToolPaused
from koog.journal._path import EntryPath
from koog.run._scope import Scope


def record_pause(scope: Scope, path: EntryPath, call: PendingCall) -> None:
    scope.record(path, ToolPaused.of(call))


def require_carried_out(scope: Scope, path: EntryPath, cause: str) -> None:
    """Refuse to leave `path` behind while an approved call inside it has not been taken up."""
    run = scope.run
    missed = []
    for id in run.record.asked:
        if not run.record.is_approved(id) or id in run.record.started or id in run.calls_taken_up:
            continue
        place = run.record.call_places[id]
        # Inside an effect that failed, the call is rightly never reached again.
        is_cut_off = any(place.is_within(failed) for failed in run.replay.failures)
        if place.is_within(path) and not is_cut_off:
            missed.append(id)
    if missed:
        raise give_back(scope, missed, cause)


def give_back(scope: Scope, ids: Sequence[str], cause: str) -> JournalMismatch:
    """Make approved calls pending again, and return the error that says why."""
    run = scope.run
    for id in ids:
        record_pause(scope, run.record.call_places[id], run.record.asked[id])
    return JournalMismatch(
        f"The approved call of {run.record.asked[ids[0]].tool!r} cannot run: {cause}. It is still "
        "pending. Approve it with the agent that asked for it, or deny it."
    )


def note_of_edit(arguments: Mapping[str, Any]) -> str:
    """Return what goes before the result of a call whose arguments a person changed."""
    shown = json.dumps(arguments, ensure_ascii=False)
    return f"[A person changed the arguments when approving this call. They are: {shown}]\n"
