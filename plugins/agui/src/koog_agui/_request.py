"""Reading a `RunAgentInput`. Only its last messages and its `resume` count."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import pydantic
from ag_ui import core

from koog import Answer, Approve, Attachment, Deny, Message, ToolOutput
from koog_server import ChatRequest, Refusal

APPROVAL = {
    "type": "object",
    "required": ["approved"],
    "properties": {"approved": {"type": "boolean"}, "reason": {"type": "string"}},
}
"""The payload that answers an approval's interrupt."""

ANSWER_MARK = "answer:"
"""An interrupt's id is its call's, with this in front if it asks for a value."""


def read(body: Mapping[str, Any]) -> ChatRequest:
    try:
        given = core.RunAgentInput.model_validate(body)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _bad(f"The body is no RunAgentInput. At {place}: {first['msg']}.") from error

    decisions: dict[str, Approve | Deny | Answer] = {}
    for message in reversed(given.messages):
        if isinstance(message, core.ToolMessage):
            decisions[message.tool_call_id] = _result(message)
        elif not isinstance(message, core.ReasoningMessage):
            break
    for entry in given.resume or ():
        decisions[entry.interrupt_id.removeprefix(ANSWER_MARK)] = _decision(entry)

    last = given.messages[-1] if given.messages else None
    if not isinstance(last, core.UserMessage):
        return ChatRequest(session=given.thread_id, decisions=decisions)
    return ChatRequest(
        session=given.thread_id,
        message=Message.user(*_contents(last.content)),
        message_id=last.id,
        action=_action(given.forwarded_props),
        decisions=decisions,
    )


def _action(props: object) -> Literal["send", "edit", "regenerate"]:
    """AG-UI cannot tell a retry from a wish for another reply, so a client has to say which."""
    match props:
        case {"edit": True}:
            return "edit"
        case {"regenerate": True}:
            return "regenerate"
    return "send"


def _decision(entry: core.ResumeEntry) -> Approve | Deny | Answer:
    if entry.status == "cancelled":
        return Deny()
    if entry.interrupt_id.startswith(ANSWER_MARK):
        return Answer(entry.payload)
    match entry.payload:
        case {"approved": True, "editedArgs": dict(arguments)}:
            return Approve(arguments=arguments)
        case {"approved": True, **rest} if rest.get("editedArgs") is None:
            return Approve()
        case {"approved": False, **rest}:
            return Deny(str(rest.get("reason") or ""))
    raise _bad('An approval\'s payload is {"approved": true} or false. editedArgs is an object.')


def _result(message: core.ToolMessage) -> Answer:
    if message.error:
        return Answer(ToolOutput(message.error, is_error=True))
    content = Message.user(*_contents(message.content))
    return Answer(ToolOutput(content.text, content.attachments))


def _contents(content: str | list[Any]) -> list[str | Attachment]:
    parts = [content] if isinstance(content, str) else map(_content, content)
    return [part for part in parts if part]


def _content(part: Any) -> str | Attachment:
    if isinstance(part, core.TextPart):
        return part.text
    source = part.source
    name = part.metadata.get("filename") if isinstance(part.metadata, dict) else None
    is_data = isinstance(source, core.DataSource)
    url = f"data:{source.mime_type};base64,{source.value}" if is_data else source.value
    return ChatRequest.attachment(url, name if isinstance(name, str) else None)


def _bad(message: str) -> Refusal:
    return Refusal(400, "bad_request", message)
