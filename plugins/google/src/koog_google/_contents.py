"""Writing a conversation as Gemini's contents."""

import base64
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from koog import Attachment, Message, Role, ToolCall, ToolResult
from koog.llm import ToolNames, dump_json
from koog.prompt import MessagePart, Opaque, Reasoning, Text

PROVIDER = "google"
SIGNATURE = "thoughtSignature"

# Gemini refuses an unsigned call, and takes this for one that another model made.
_UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()
_MEDIA = ("audio/", "video/", "text/", "application/pdf", "application/json")
_IMAGES = ("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif")


class _Turn(NamedTuple):
    is_model: bool
    results: bytes
    others: bytes


_CONTINUE = _Turn(False, b"", dump_json({"text": "Continue."}))


def accepts(attachment: Attachment) -> bool:
    return attachment.media_type.startswith(_MEDIA + _IMAGES)


def encode_contents(messages: Sequence[Message], issuer: str) -> bytes:
    """Return turns that start and end with the user's, as a JSON array, without system messages.

    The results of a turn's calls are one content of their own. What the tools attached follows.
    """
    encode = partial(_encode, issuer=issuer)
    turns = [each.encoded(issuer, encode) for each in messages if each.role is not Role.SYSTEM]
    turns = [turn for turn in turns if turn.results or turn.others]
    if not turns or turns[0].is_model:
        turns.insert(0, _CONTINUE)
    if turns[-1].is_model:
        turns.append(_CONTINUE)
    contents = []
    for is_model, run in groupby(turns, lambda turn: turn.is_model):
        _, results, others = zip(*run, strict=True)
        for pieces in results, others:
            if parts := b",".join(filter(None, pieces)):
                role = b"model" if is_model else b"user"
                contents.append(b'{"role":"%s","parts":[%s]}' % (role, parts))
    return b"[%s]" % b",".join(contents)


def _encode(message: Message, issuer: str) -> _Turn:
    others = [each for part in message.parts for each in _parts(part, issuer)]
    calls = [part for part in others if "functionCall" in part]
    if calls and not any(SIGNATURE in call for call in calls):
        calls[0][SIGNATURE] = _UNSIGNED
    results = [_result(result) for result in message.tool_results]
    is_model = message.role is Role.ASSISTANT
    return _Turn(is_model, dump_json(results)[1:-1], dump_json(others)[1:-1])


def _parts(part: MessagePart, issuer: str) -> list[dict[str, Any]]:
    own = part.data_for(issuer) or {}
    match part:
        case Text() if part.text or own:
            return [{"text": part.text, **own}]
        case Reasoning() if own:
            return [{"text": part.text, "thought": True, **own}]
        case ToolCall():
            call = {"id": part.id, "name": ToolNames.alias(part.tool), "args": part.arguments}
            return [{"functionCall": call, **own}]
        case ToolResult() if part.attachments:
            label = {"text": f"Call {part.id} attached this:"}
            return [label, *map(_attachment, part.attachments)]
        case Attachment():
            return [_attachment(part) | dict(own)]
        case Opaque() if own:
            return [dict(own)]
    return []


def _result(result: ToolResult) -> dict[str, Any]:
    response = {"error" if result.is_error else "output": result.output}
    name = ToolNames.alias(result.tool)
    return {"functionResponse": {"id": result.id, "name": name, "response": response}}


def _attachment(attachment: Attachment) -> dict[str, Any]:
    media_type = attachment.media_type.replace("application/json", "text/plain")
    media_type = media_type.replace("audio/x-wav", "audio/wav")
    if attachment.data is None:
        return {"fileData": {"mimeType": media_type, "fileUri": attachment.url}}
    data = base64.b64encode(attachment.data).decode()
    return {"inlineData": {"mimeType": media_type, "data": data}}
