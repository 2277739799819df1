"""Reading what `useChat` posts. Only its last message counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from koog import Answer, Approve, Attachment, Deny, Message, ToolOutput
from koog.errors import ValidationError
from koog.tools import check_json
from koog_server import ChatRequest, Refusal

_TEXT = {"type": "string"}
_MAYBE_TEXT = {"type": ["string", "null"]}


def _object(*required: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(required), "properties": properties}


BODY = _object(
    "id",
    "messages",
    id=_TEXT,
    messages={"type": "array", "minItems": 1},
    trigger={"enum": ["submit-message", "regenerate-message"]},
    messageId=_MAYBE_TEXT,
)
_PART = _object(
    "type",
    type=_TEXT,
    text=_TEXT,
    url=_TEXT,
    filename=_MAYBE_TEXT,
    toolCallId=_TEXT,
    errorText=_MAYBE_TEXT,
    approval=_object(approved={"type": "boolean"}, reason=_MAYBE_TEXT),
)
_MESSAGE = _object("id", "role", "parts", id=_TEXT, parts={"type": "array", "items": _PART})


def read(body: Mapping[str, Any]) -> ChatRequest:
    last = body["messages"][-1]
    try:
        check_json(last, _MESSAGE)
    except ValidationError as error:
        raise Refusal(400, "bad_request", f"The last message is malformed. {error}") from error
    if last["role"] != "user":
        return ChatRequest(session=body["id"], decisions=decisions_in(last))

    action: Literal["send", "edit", "regenerate"] = "send"
    if body.get("trigger") == "regenerate-message":
        action = "regenerate"
    elif body.get("messageId") == last["id"]:
        action = "edit"
    message = Message.user(*filter(None, map(_content, last["parts"])))
    return ChatRequest(session=body["id"], message=message, message_id=last["id"], action=action)


def decisions_in(message: Mapping[str, Any]) -> dict[str, Approve | Deny | Answer]:
    """Return what its tool parts would decide, if their calls were pending."""
    decisions: dict[str, Approve | Deny | Answer] = {}
    for part in message["parts"]:
        match part:
            case {"toolCallId": id, "state": "approval-responded", "approval": {"approved": yes}}:
                decisions[id] = Approve() if yes else Deny(part["approval"].get("reason") or "")
            case {"toolCallId": id, "state": "output-available"}:
                decisions[id] = Answer(part.get("output"))
            case {"toolCallId": id, "state": "output-error"}:
                decisions[id] = Answer(ToolOutput(part.get("errorText") or "", is_error=True))
    return decisions


def _content(part: Mapping[str, Any]) -> str | Attachment:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "file", "url": url}:
            return ChatRequest.attachment(url, part.get("filename"))
    raise Refusal(400, "bad_request", "A user's message holds text parts and file parts only.")
