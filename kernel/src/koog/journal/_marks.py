"""What an entry can be looked up by, once it is older than the session's snapshot."""

from __future__ import annotations

import hashlib

from koog.journal import _changes as changes
from koog.journal._edits import messages_brought
from koog.journal._spending import is_fork_point
from koog.journal._typed import TypedEntry
from koog.prompt import Role

HISTORY = "history"
CHARGE = "charge"
REQUESTS = "requests"


def of_request(id: str) -> str:
    return f"request {id}"


def of_signal(id: str) -> str:
    return f"signal {id}"


def of_call(id: str) -> str:
    return f"call {id}"


def of_kept(digest: str) -> str:
    return f"kept {digest}"


def of_record(type: str) -> str:
    return f"record {type}"


def as_number(name: str) -> int:
    """Return what a store is given for a mark or a label. It reveals no text."""
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8], signed=True)


def marks_of(entry: TypedEntry) -> list[str]:
    change = entry.change
    marks = [of_call(id) for id in call_ids_in(entry)]
    if is_history(entry):
        marks.append(HISTORY)
    if changes.receipt_for(change) or is_fork_point(entry):
        marks.append(CHARGE)
    if request_ids := request_ids_in(entry):
        marks += [REQUESTS, *map(of_request, request_ids)]
    if isinstance(change, changes.WaitEnded | changes.SignalPassedOn) and change.id is not None:
        marks.append(of_signal(change.id))
    if isinstance(change, changes.ValueKept):
        marks.append(of_kept(change.digest))
    if isinstance(change, changes.PluginChange):
        marks.append(of_record(change.type))
    return marks


def call_ids_in(entry: TypedEntry) -> list[str]:
    match change := entry.change:
        case changes.ToolPaused() | changes.ToolStarted() | changes.BackgroundBegun():
            return [change.id]
        case changes.ToolFinished():
            return [change.result.id]
        case changes.ModelReplied():
            messages = [change.message, *change.message.alternatives]
        case _:
            messages = messages_brought(change)
    return [call.id for message in messages for call in message.tool_calls]


def request_ids_in(entry: TypedEntry) -> tuple[str, ...]:
    change = entry.change
    if isinstance(change, changes.RunStarted) and change.request_id is not None:
        return (change.request_id,)
    return change.requests if isinstance(change, changes.Redirected) else ()


def is_history(entry: TypedEntry) -> bool:
    """Whether this entry holds something that a person said or saw, or takes some of that back."""
    if entry.thread:
        return False
    match change := entry.change:
        case changes.RunStarted():
            return change.outcome_of is None
        case changes.ToolClosed() | changes.ReplyCut() | changes.Rewound():
            return True
        case changes.ModelReplied() | changes.ToolFinished():
            return not change.aside
        case changes.RunEnded():
            # Most answers are the last reply, and are stored as its index in the transcript.
            return isinstance(change.answer, dict) and isinstance(change.answer["message"], dict)
        case changes.MessageAdded(message) if message and not message.is_note:
            # What a node adds in the user's role is its own prompt. An edit speaks for the user.
            is_by_edit = entry.path.is_top_level
            return message.role is Role.ASSISTANT or (is_by_edit and message.role is Role.USER)
    return False
