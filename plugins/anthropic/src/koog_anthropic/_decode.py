"""Reading a reply."""

from collections.abc import Mapping
from operator import index
from typing import Any

from koog import Message, Role, ToolCall, Usage
from koog.errors import ResponseError
from koog.llm import ToolNames
from koog.prompt import FinishReason, MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_anthropic._container import container_part
from koog_anthropic._messages import PROVIDER

_REASONS = {
    "end_turn": FinishReason.STOP,
    "stop_sequence": FinishReason.STOP,
    "tool_use": FinishReason.TOOL_CALLS,
    "max_tokens": FinishReason.LENGTH,
    "model_context_window_exceeded": FinishReason.LENGTH,
    "pause_turn": FinishReason.LENGTH,  # still paused when the client stopped resuming it
    "refusal": FinishReason.REFUSAL,
}


def decode_reply(reply: Mapping[str, Any], names: ToolNames) -> Message:
    stop = string(reply.get("stop_reason") or "end_turn")
    if stop == "schema_enforcement_failed":
        raise ResponseError(
            "Claude's reply did not keep to its schema, and was discarded. "
            "Try again, or simplify the schema.",
            retryable=True,
        )
    parts = [_part(block, names) for block in reply["content"]]
    if reply.get("container"):
        parts.append(container_part(reply["container"]))
    reason = _REASONS.get(stop, stop)
    if reason == FinishReason.STOP and any(isinstance(part, ToolCall) for part in parts):
        reason = FinishReason.TOOL_CALLS
    return Message(Role.ASSISTANT, parts, reason, _usage(reply.get("usage")))


def string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def _part(block: Mapping[str, Any], names: ToolNames) -> MessagePart:
    def kept(*keys: str) -> ProviderData | None:
        data = {key: block[key] for key in keys if block.get(key)}
        return ProviderData(PROVIDER, data) if data else None

    match string(block["type"]):
        case "text":
            return Text(string(block["text"]), provider_data=kept("citations"))
        case "thinking":  # without its signature it is shown, but cannot be sent back
            return Reasoning(string(block.get("thinking") or ""), provider_data=kept("signature"))
        case "tool_use":
            id, name = string(block.get("id") or ""), names.real(string(block.get("name") or ""))
            data = kept("caller", "toolset_name")
            return ToolCall.parse(id, name, block.get("input"), provider_data=data)
    return Opaque(provider_data=ProviderData(PROVIDER, block))


def _usage(usage: Mapping[str, Any] | None) -> Usage | None:
    if not usage:
        return None
    keys = "input", "output", "cache_read_input", "cache_creation_input"
    fresh, output, read, written = (index(usage.get(f"{key}_tokens") or 0) for key in keys)
    thinking = index((usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0)
    if min(fresh, output, read, written, thinking) < 0:
        raise ValueError("a token count is negative")
    return Usage(fresh + read + written, output, read, written, thinking)
