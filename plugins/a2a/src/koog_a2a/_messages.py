"""Reading and writing A2A messages."""

from __future__ import annotations

import json
import mimetypes
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

from a2a.types import Message, Part, Role, Task, TaskState
from google.protobuf.json_format import MessageToDict, ParseDict

from koog import Attachment, PendingCall

_TERMINAL = (
    TaskState.TASK_STATE_COMPLETED,
    TaskState.TASK_STATE_CANCELED,
    TaskState.TASK_STATE_FAILED,
    TaskState.TASK_STATE_REJECTED,
)
_WAITING = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)


def user_text(
    text: str, *, message_id: str = "", context_id: str = "", task_id: str = ""
) -> Message:
    """Make a user's message. `context_id` continues a conversation, and `task_id` a task."""
    return Message(
        message_id=message_id or str(uuid.uuid4()),
        role=Role.ROLE_USER,
        parts=[text_part(text)],
        context_id=context_id,
        task_id=task_id,
    )


def text_of(result: Task | Message) -> str:
    """Return the text of a message, or of a task's artifacts and status. Data is shown as JSON."""
    return "\n".join(filter(None, map(_text, _groups(result))))


def is_terminal(task: Task) -> bool:
    """Whether a task is completed, canceled, failed or rejected, and so can change no more."""
    return task.status.state in _TERMINAL


def is_settled(state: TaskState) -> bool:
    """Whether nothing more happens in this state without another message."""
    return state in _TERMINAL or state in _WAITING


def state_name(task: Task) -> str:
    return TaskState.Name(task.status.state).removeprefix("TASK_STATE_").lower().replace("_", "-")


def files_of(result: Task | Message) -> list[Attachment]:
    parts = [part for group in _groups(result) for part in group if part.HasField("raw")]
    return [Attachment(_media_type(part), part.raw, name=part.filename or None) for part in parts]


def data_under(key: str, message: Message) -> Any:
    """Return what a data part holds under `key`, or `None`."""
    values = [_data(part) for part in message.parts if part.HasField("data")]
    return next((each[key] for each in values if isinstance(each, dict) and key in each), None)


def text_part(text: str) -> Part:
    return Part(text=_valid(text))


def pending_parts(pending: Sequence[PendingCall]) -> list[Part]:
    """Ask for decisions. Arguments go as JSON text, since a data part rounds large numbers."""
    calls = [
        {"id": c.id, "tool": c.tool, "kind": c.kind, "prompt": c.prompt}
        | {"arguments": json.dumps(dict(c.arguments))}
        for c in pending
    ]
    data = {"pending": [{key: _valid(text) for key, text in call.items()} for call in calls]}
    lines = [call.prompt for call in pending]
    if all(call.kind == "approval" for call in pending):
        lines.append("Reply yes or no.")
    return [text_part("\n".join(lines)), ParseDict({"data": data}, Part())]


def _groups(result: Task | Message) -> list[Sequence[Part]]:
    if isinstance(result, Message):
        return [result.parts]
    return [*(artifact.parts for artifact in result.artifacts), result.status.message.parts]


def _text(parts: Iterable[Part]) -> str:
    """Join text that was streamed in pieces, and put anything else on a line of its own."""
    pieces = list[str]()
    was_text = True
    for part in parts:
        kind = part.WhichOneof("content")
        if kind not in ("text", "data", "url"):
            continue
        if pieces and not (was_text and kind == "text"):
            pieces.append("\n")
        was_text = kind == "text"
        if kind == "data":
            pieces.append(json.dumps(_data(part), ensure_ascii=False, sort_keys=True))
        else:  # a URL is never fetched
            pieces.append(part.text if was_text else f"{part.filename or 'File'}: {part.url}")
    return "".join(pieces)


def _data(part: Part) -> Any:
    return _whole_numbers(MessageToDict(part.data))


def _whole_numbers(value: Any) -> Any:
    """Undo protobuf's turning every number into a float."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def _media_type(part: Part) -> str:
    return part.media_type or mimetypes.guess_type(part.filename)[0] or "application/octet-stream"


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()  # protobuf refuses a lone surrogate
