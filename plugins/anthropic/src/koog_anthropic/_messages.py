"""Writing a conversation as Messages content blocks."""

import base64
import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from koog import Attachment, Message, Role, ToolCall, ToolResult
from koog.llm import ToolNames, dump_json, warn
from koog.prompt import MessagePart, Opaque, ProviderData, Reasoning, Text

PROVIDER = "anthropic"

_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")


class _Turn(NamedTuple):
    role: bytes
    blocks: bytes
    is_fresh_start: bool = False


_CONTINUE = _Turn(b"user", dump_json({"type": "text", "text": "Continue."}))


def fresh_start_mark(issuer: str) -> Opaque:
    """Opens a reply that was made without the thinking before it, which is never sent again."""
    return Opaque(provider_data=ProviderData(issuer, {"fresh_start": True}))


def accepts(attachment: Attachment) -> bool:
    if attachment.media_type in (*_IMAGES, "application/pdf"):
        return True
    is_text = attachment.media_type.startswith(("text/", "application/json"))
    if not is_text or attachment.data is None:
        return False
    try:
        attachment.data.decode()
    except UnicodeDecodeError:
        warn("attachment", attachment.media_type, "it is not UTF-8, so save it as that")
        return False
    return True


def encode_messages(
    messages: Sequence[Message], issuer: str, *, fresh_start: bool, paused: Sequence[Any] = ()
) -> bytes:
    """Return alternating turns that start and end with the user's, as a JSON array.

    Args:
        messages: The conversation. Its system messages are not written here.
        issuer: Whose signatures and blocks are sent.
        fresh_start: Leave out all thinking.
        paused: The blocks of a turn that the server paused, and goes on from.
    """
    turns = []
    encoders = [partial(_encode, issuer=issuer, thinking=each) for each in (True, False)]
    for message in reversed(messages):
        if message.role is not Role.SYSTEM:
            turn = message.encoded((issuer, fresh_start), encoders[fresh_start])
            fresh_start = fresh_start or turn.is_fresh_start
            if turn.blocks:
                turns.append(turn)
    turns.reverse()
    if not turns or turns[0].role != b"user":
        turns.insert(0, _CONTINUE)
    if turns[-1].role != b"user":  # it would be a prefill, which current models refuse
        turns.append(_CONTINUE)
    if paused:
        turns.append(_Turn(b"assistant", dump_json(paused)[1:-1]))
    return b"[%s]" % b",".join(
        b'{"role":"%s","content":[%s]}' % (role, b",".join([turn.blocks for turn in run]))
        for role, run in groupby(turns, lambda turn: turn.role)
    )


def _encode(message: Message, *, issuer: str, thinking: bool) -> _Turn:
    parts = sorted(message.parts, key=lambda part: not isinstance(part, ToolResult))
    blocks = [block for part in parts if (block := _block(part, message.role, issuer))]
    if not thinking:
        blocks = [each for each in blocks if each["type"] not in ("thinking", "redacted_thinking")]
    return _Turn(message.role.encode(), dump_json(blocks)[1:-1], fresh_start_mark(issuer) in parts)


def _block(part: MessagePart, role: Role, issuer: str) -> dict[str, Any] | None:
    own = part.data_for(issuer) or {}
    match part:
        case Text() if part.text.strip():  # blank text is refused
            return {"type": "text", "text": part.text, **own}
        case Reasoning() if own:
            return {"type": "thinking", "thinking": part.text, **own}
        case ToolCall():
            call = {"id": _id(part.id), "name": ToolNames.alias(part.tool), "input": part.arguments}
            return {"type": "tool_use", **call, **own}
        case ToolResult():
            said = part.output if part.output.strip() else "(no output)"
            content = [{"type": "text", "text": said}, *map(_attachment, part.attachments)]
            result = {"tool_use_id": _id(part.id), "content": content, "is_error": part.is_error}
            return {"type": "tool_result", **result}
        case Attachment() if role is Role.USER:
            return _attachment(part)
        case Attachment():  # only the user's turns may hold one
            return {"type": "text", "text": f"[I made an attachment of type {part.media_type}.]"}
        case Opaque() if "type" in own:
            return dict(own)
    return None


def _id(id: str) -> str:
    return id if re.fullmatch(r"[A-Za-z0-9_-]+", id) else ToolNames.alias(id)


def _attachment(attachment: Attachment) -> dict[str, Any]:
    media_type, data = attachment.media_type, attachment.data
    if data is None:
        source = {"type": "url", "url": attachment.url}
    elif media_type in (*_IMAGES, "application/pdf"):
        encoded = base64.b64encode(data).decode()
        source = {"type": "base64", "media_type": media_type, "data": encoded}
    else:
        source = {"type": "text", "media_type": "text/plain", "data": data.decode("utf-8-sig")}
    if media_type in _IMAGES:
        return {"type": "image", "source": source}
    title = {"title": attachment.name} if attachment.name else {}
    return {"type": "document", "source": source, **title}
