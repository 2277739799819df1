"""Writing a conversation as Converse's messages."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple

from koog import Attachment, Message, Role, ToolCall, ToolResult
from koog.llm import ToolNames, dump_json
from koog.prompt import MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_bedrock._families import Family
from koog_bedrock._media import blocks_of

_DOCUMENT = b'{"document":{'
_VIDEO = b'{"video":'
_RESULT = b'{"toolResult":'


class _Turn(NamedTuple):
    role: bytes
    blocks: list[bytes]
    is_fresh_start: bool = False


_CONTINUE = _Turn(b"user", [b'{"text":"Continue."}'])
_ACKNOWLEDGEMENT = _Turn(b"assistant", [b'{"text":"OK."}'])


def fresh_start_mark(family: Family) -> Opaque:
    """Opens a reply that was made without the reasoning before it, which is never sent again."""
    return Opaque(provider_data=ProviderData(family.issuer, {"fresh_start": True}))


def encode_messages(
    messages: Sequence[Message], family: Family, *, cache_point: Any, fresh_start: bool
) -> bytes:
    """Return alternating turns that start and end with the user's, as a JSON array."""
    turns = list(_alternating(_turns(messages, family, fresh_start), family))
    if cache_point:
        # Only Claude takes one after a result.
        places = [each for each in turns if family.is_claude or not _has_results(each)]
        last = next(each for each in reversed(places) if each.role == b"user")
        last.blocks.append(dump_json(cache_point))
    numbers = count(1)

    def named(block: bytes) -> bytes:
        """No two documents of a request may have the same name."""
        if not block.startswith(_DOCUMENT):
            return block
        return b'%s"name":"Document %d",%s' % (_DOCUMENT, next(numbers), block[len(_DOCUMENT) :])

    return b"[%s]" % b",".join(
        b'{"role":"%s","content":[%s]}' % (turn.role, b",".join(map(named, turn.blocks)))
        for turn in turns
    )


def _turns(messages: Sequence[Message], family: Family, fresh_start: bool) -> list[_Turn]:
    turns = []
    for message in reversed(messages):
        if message.role is Role.SYSTEM:
            continue
        encode = partial(_encode, family=family, with_reasoning=not fresh_start)
        turn = message.encoded((family, fresh_start), encode)
        fresh_start = fresh_start or turn.is_fresh_start
        if turn.blocks:
            turns.append(turn)
    turns.reverse()
    if not turns or turns[0].role != b"user":
        turns.insert(0, _CONTINUE)
    if turns[-1].role != b"user":
        turns.append(_CONTINUE)
    return turns


def _alternating(turns: list[_Turn], family: Family) -> Iterator[_Turn]:
    """Join the turns of one role. What may not stand beside results gets a turn of its own."""
    for role, run in groupby(turns, lambda turn: turn.role):
        blocks = [block for turn in run for block in turn.blocks]
        if role != b"user":
            yield _Turn(role, blocks)
            continue
        results = [block for block in blocks if block.startswith(_RESULT)]
        others = [block for block in blocks if not block.startswith(_RESULT)]
        has_files = any(block.startswith((_DOCUMENT, _VIDEO)) for block in others)
        if results and others and (has_files or not family.is_lenient):
            yield from (_Turn(role, results), _ACKNOWLEDGEMENT, _Turn(role, others))
        else:
            yield _Turn(role, results + others)


def _has_results(turn: _Turn) -> bool:
    return turn.blocks[0].startswith(_RESULT)


def _encode(message: Message, *, family: Family, with_reasoning: bool) -> _Turn:
    blocks = [block for part in message.parts for block in _blocks(part, message.role, family)]
    if not with_reasoning:
        blocks = [block for block in blocks if "reasoningContent" not in block]
    if all("reasoningContent" in block for block in blocks):  # a reply may not end with it
        blocks = []
    is_fresh_start = fresh_start_mark(family) in message.parts
    return _Turn(message.role.encode(), [dump_json(block) for block in blocks], is_fresh_start)


def _blocks(part: MessagePart, role: Role, family: Family) -> list[dict[str, Any]]:
    own = part.data_for(family.issuer) or {}
    match part:
        case Text() if part.text.strip():  # blank text is refused
            return [{"text": part.text}]
        case Reasoning() if own:
            return [{"reasoningContent": {"reasoningText": {"text": part.text, **own}}}]
        case ToolCall():
            name = ToolNames.alias(part.tool)
            return [{"toolUse": {"toolUseId": _id(part.id), "name": name, "input": part.arguments}}]
        case ToolResult() if part.attachments:  # few models take them inside the result
            attached = [block for each in part.attachments for block in blocks_of(each)]
            label = {"text": f"Call {_id(part.id)} attached this:"}
            return [_result(part, family), label, *attached]
        case ToolResult():
            return [_result(part, family)]
        case Attachment() if role is Role.USER:
            return blocks_of(part)
        case Attachment():  # only the user's turns may hold one
            return [{"text": f"[I made an attachment of type {part.media_type}.]"}]
        case Opaque() if "block" in own and (family.own_tools or not _is_tool_use(own["block"])):
            return [own["block"]]
    return []


def _is_tool_use(block: dict[str, Any]) -> bool:
    """Bedrock's own calls are refused in a request that does not declare its tools."""
    return "toolUse" in block or "toolResult" in block


def _result(result: ToolResult, family: Family) -> dict[str, Any]:
    said = result.output if result.output.strip() else "(no output)"
    fields: dict[str, Any] = {"toolUseId": _id(result.id)}
    if family.is_lenient:
        fields["status"] = "error" if result.is_error else "success"
    elif result.is_error:
        said = f"Error: {said}"
    return {"toolResult": {**fields, "content": [{"text": said}]}}


def _id(id: str) -> str:
    return id if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", id) else ToolNames.alias(id)
