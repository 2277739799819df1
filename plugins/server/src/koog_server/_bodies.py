"""Reading requests. The schemas here both check them and describe them in OpenAPI."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any

from koog import Answer, Approve, Attachment, Deny, Message, ToolOutput
from koog.errors import ValidationError
from koog.journal import Decision
from koog.tools import check_json
from koog_server._caller import MAX_ID
from koog_server._refusal import bad_request

TEXT = {"type": "string"}


def record(required: Mapping[str, Any], **optional: Any) -> dict[str, Any]:
    properties = {**required, **optional}
    rules = {"required": list(required), "additionalProperties": False}
    return {"type": "object", "properties": properties, **rules}


def _maybe(kind: str, description: str, **rules: Any) -> dict[str, Any]:
    return {"type": [kind, "null"], "description": description, **rules}


_DELIVERY = {
    "stream": _maybe("boolean", "Answer with server-sent events."),
    "background": _maybe("boolean", "Answer 202 as soon as the run has begun."),
}
_ATTACHMENT = record({"media_type": TEXT, "data": TEXT | {"contentEncoding": "base64"}}, name=TEXT)
_ATTACHMENTS = _maybe("array", "Images, audio and documents.", items=_ATTACHMENT)
_ANSWER = record(
    {"answer": {}},
    is_error=_maybe("boolean", "Tell the model that the call failed."),
    attachments=_ATTACHMENTS,
)
_EDIT = record({"arguments": {"type": "object", "description": "Approve, with these instead."}})
_DECISION = {"anyOf": [{"type": "boolean"}, record({"deny": TEXT}), _ANSWER, _EDIT]}
_DECISIONS = {"type": "object", "additionalProperties": _DECISION, "description": "By call id."}

_REQUEST_ID = _maybe("string", "Repeating it does nothing twice.", minLength=1, maxLength=MAX_ID)
_WHEN_BUSY = {
    "enum": ["reject", "queue", "steer", "interrupt", None],
    "description": "If a run is in progress: get 409, wait for it, stop it, or cancel it.",
}
_WHOSE = {"caller": TEXT | {"description": "Whose session it is."}, "session": TEXT}

MESSAGE = record(
    {"message": TEXT},
    attachments=_ATTACHMENTS,
    session=_maybe("string", "The conversation to continue or begin."),
    request_id=_REQUEST_ID,
    when_busy=_WHEN_BUSY,
    discard_pending=_maybe("boolean", "Take the message although the run is paused."),
    **_DELIVERY,
)
RESUME = record({}, decisions=_DECISIONS, **_DELIVERY)
DECIDE = record({**_WHOSE, "decisions": _DECISIONS})
LEAVE = record(
    {"message": TEXT},
    attachments=_ATTACHMENTS,
    request_id=_REQUEST_ID,
    at=_maybe(
        "number", "Not before this time, in seconds since the epoch.", minimum=0, maximum=1e10
    ),
)
SIGNAL = record({"name": TEXT}, value={}, request_id=_REQUEST_ID)
SIGNAL_TO = record({**_WHOSE, "name": TEXT}, value={}, request_id=_REQUEST_ID)
_TITLE = _maybe("string", "What lists show for the session.")
UPDATE = record({"metadata": {"type": "object", "properties": {"title": _TITLE}}})
REWIND = record(
    {"before": TEXT | {"description": "The id of a message of the history."}},
    undo=_maybe("boolean", "Undo the dropped calls, if the server allows that."),
)
PRUNE = record({"older_than_days": {"type": "number", "minimum": 0}})


def read_json(body: bytes, schema: Mapping[str, Any]) -> dict[str, Any]:
    try:
        value: dict[str, Any] = json.loads(body or b"{}")
    except ValueError as error:
        raise bad_request(f"The body is not JSON: {error}.") from error
    _check(value, schema)
    return value


def read_input(body: Mapping[str, Any]) -> str | Message:
    text: str = body["message"]
    files = [attachment(**each) for each in body.get("attachments") or ()]
    if not text.strip() and not files:
        raise bad_request("message is empty. Send some text.")
    return Message.user(*filter(None, [text]), *files) if files else text


def attachment(media_type: str, data: str, name: str | None = None) -> Attachment:
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError as error:
        raise bad_request("An attachment's data is not base64.") from error
    return Attachment(media_type, content, name=name)


def read_decisions(value: Any) -> dict[str, Decision]:
    """Read call ids mapped to `true`, `false`, `{"deny": reason}` or `{"answer": value}`.

    An answer may also have `is_error` and `attachments`. `{"arguments": {…}}` approves with those.

    Raises:
        Refusal: If `value` has another shape.
    """
    _check({"decisions": value}, RESUME)
    return {id: _decision(each) for id, each in value.items()}


def _decision(value: bool | Mapping[str, Any]) -> Decision:
    if isinstance(value, bool):
        return value
    if "deny" in value:
        return Deny(value["deny"])
    if "arguments" in value:
        return Approve(arguments=value["arguments"])
    files = [attachment(**each) for each in value.get("attachments") or ()]
    is_error = bool(value.get("is_error"))
    if not files and not is_error:
        return Answer(value["answer"])
    return Answer(ToolOutput(ToolOutput.of(value["answer"]).text, files, is_error))


def _check(value: Any, schema: Mapping[str, Any]) -> None:
    try:
        check_json(value, schema)
    except ValidationError as error:
        raise bad_request(str(error)) from error
