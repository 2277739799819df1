"""Reading a reply."""

from collections.abc import Iterator, Mapping, Sequence
from operator import index
from typing import Any

import attrs

from koog import Message, Role, ToolCall, Usage
from koog.errors import ResponseError
from koog.llm import ToolNames
from koog.prompt import Citation, FinishReason, MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_anthropic._container import container_part

_REASONS = {
    "end_turn": FinishReason.STOP,
    "stop_sequence": FinishReason.STOP,
    "tool_use": FinishReason.TOOL_CALLS,
    "max_tokens": FinishReason.LENGTH,
    "model_context_window_exceeded": FinishReason.LENGTH,
    "pause_turn": FinishReason.LENGTH,  # still paused when the client stopped resuming it
    "refusal": FinishReason.REFUSAL,
}


def decode_reply(reply: Mapping[str, Any], names: ToolNames, issuer: str) -> Message:
    stop = string(reply.get("stop_reason") or "end_turn")
    if stop == "schema_enforcement_failed":
        raise ResponseError(
            "Claude's reply did not keep to its schema, and was discarded. "
            "Try again, or simplify the schema.",
            retryable=True,
        )
    parts = [_part(block, names, issuer) for block in reply["content"]]
    if reply.get("container"):
        parts.append(container_part(reply["container"], issuer))
    reason = _REASONS.get(stop, stop)
    if reason == FinishReason.STOP and any(isinstance(part, ToolCall) for part in parts):
        reason = FinishReason.TOOL_CALLS
    parts += _citations(reply["content"])
    return Message(Role.ASSISTANT, parts, reason, _usage(reply.get("usage"), reply["content"]))


def join_replies(opening: Sequence[MessagePart], pieces: Sequence[Message], model: str) -> Message:
    """Make one reply of the pieces of a turn that the server paused."""
    parts = list(opening)
    offset = 0
    for piece in pieces:
        parts += [_moved(part, offset) for part in piece.parts]
        offset += len(piece.text)
    counted = [piece.usage for piece in pieces if piece.usage]
    usage = counted[-1] if counted else None
    if usage and len(counted) > 1:  # each request held all that came before it
        in_window = usage.context_tokens or usage.total_tokens
        usage = attrs.evolve(sum(counted, Usage()), context_tokens=in_window)
    return Message(Role.ASSISTANT, parts, pieces[-1].finish_reason, usage, model)


def string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def _part(block: Mapping[str, Any], names: ToolNames, issuer: str) -> MessagePart:
    def kept(*keys: str) -> ProviderData | None:
        data = {key: block[key] for key in keys if block.get(key)}
        return ProviderData(issuer, data) if data else None

    match string(block["type"]):
        case "text":
            return Text(string(block["text"]), provider_data=kept("citations"))
        case "thinking":  # without its signature it is shown, but cannot be sent back
            return Reasoning(string(block.get("thinking") or ""), provider_data=kept("signature"))
        case "tool_use":
            id, name = string(block.get("id") or ""), names.real(string(block.get("name") or ""))
            data = kept("caller", "toolset_name")
            return ToolCall.parse(id, name, block.get("input"), provider_data=data)
    return Opaque(provider_data=ProviderData(issuer, block))


def _citations(blocks: Sequence[Mapping[str, Any]]) -> Iterator[Citation]:
    """Claude gives each passage that has sources a block of its own."""
    end = 0
    for block in blocks:
        if block["type"] != "text":
            continue
        start = end
        end += len(block["text"])
        for source in block.get("citations") or ():
            url = source.get("url") or source.get("source")
            title = source.get("title") or source.get("document_title")
            yield Citation(url, title, source.get("cited_text"), start, end)


def _moved(part: MessagePart, offset: int) -> MessagePart:
    if isinstance(part, Citation) and part.start is not None and part.end is not None:
        return attrs.evolve(part, start=part.start + offset, end=part.end + offset)
    return part


def _usage(usage: Mapping[str, Any] | None, blocks: Sequence[Mapping[str, Any]]) -> Usage | None:
    if not usage:
        return None
    own_calls = [block.get("name") or "" for block in blocks if block["type"] == "server_tool_use"]
    rounds = [each for each in usage.get("iterations") or () if each.get("type") == "message"]
    return attrs.evolve(
        _tokens(usage),
        web_searches=_count(usage.get("server_tool_use"), "web_search_requests"),
        code_executions=sum(name.endswith("code_execution") for name in own_calls),
        context_tokens=_tokens(rounds[-1]).total_tokens if len(rounds) > 1 else 0,
    )


def _tokens(usage: Mapping[str, Any]) -> Usage:
    read = _count(usage, "cache_read_input_tokens")
    written = _count(usage, "cache_creation_input_tokens")
    return Usage(
        input_tokens=_count(usage, "input_tokens") + read + written,
        output_tokens=_count(usage, "output_tokens"),
        cached_input_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=_count(usage.get("output_tokens_details"), "thinking_tokens"),
        long_cache_write_tokens=_count(usage.get("cache_creation"), "ephemeral_1h_input_tokens"),
    )


def _count(counts: Mapping[str, Any] | None, name: str) -> int:
    count = index((counts or {}).get(name) or 0)
    if count < 0:
        raise ValueError("a token count is negative")
    return count
