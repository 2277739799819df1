"""Reading a reply of Converse."""

from collections.abc import Iterator, Mapping, Sequence
from operator import index
from typing import Any

from koog import Message, Role, ToolCall, Usage
from koog.errors import ResponseError
from koog.llm import ToolNames
from koog.prompt import Citation, FinishReason, MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_bedrock._families import NOVA_TOOLS

_REASONS = {
    "end_turn": FinishReason.STOP,
    "stop_sequence": FinishReason.STOP,
    "tool_use": FinishReason.TOOL_CALLS,
    "max_tokens": FinishReason.LENGTH,
    "model_context_window_exceeded": FinishReason.LENGTH,
    "guardrail_intervened": FinishReason.CONTENT_FILTER,
    "content_filtered": FinishReason.CONTENT_FILTER,
    "refusal": FinishReason.REFUSAL,
}


def decode_reply(reply: Mapping[str, Any], names: ToolNames, issuer: str) -> Message:
    stop = string(reply["stopReason"])
    if stop.startswith("malformed_"):
        raise ResponseError(
            f"The model gave up on its reply ({stop[:80]!r}). "
            "Try again, or simplify the request and its tools.",
            retryable=True,
        )
    blocks = reply["output"]["message"]["content"]
    parts: list[MessagePart] = []
    citations: list[Citation] = []
    length = 0
    for block in blocks:
        part = _part(block, names, issuer)
        parts.append(part)
        if isinstance(part, Text):
            citations += _citations(block, length, length + len(part.text))
            length += len(part.text)
    reason = _REASONS.get(stop, stop)
    if reason == FinishReason.STOP and any(isinstance(part, ToolCall) for part in parts):
        reason = FinishReason.TOOL_CALLS
    return Message(Role.ASSISTANT, parts + citations, reason, _usage(reply.get("usage"), blocks))


def string(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return value


def is_bedrocks_own(call: Mapping[str, Any]) -> bool:
    """Whether Bedrock has made this call itself."""
    return call.get("type") == "server_tool_use" or call.get("name") in NOVA_TOOLS.values()


def _part(block: Mapping[str, Any], names: ToolNames, issuer: str) -> MessagePart:
    if "text" in block:
        return Text(string(block["text"]))
    if "citationsContent" in block:
        pieces = block["citationsContent"].get("content") or ()
        return Text("".join([string(piece["text"]) for piece in pieces]))
    if "reasoningText" in block.get("reasoningContent", ()):
        thought = block["reasoningContent"]["reasoningText"]
        signature = thought.get("signature")  # without one it is shown, but cannot be sent back
        data = ProviderData(issuer, {"signature": string(signature)}) if signature else None
        return Reasoning(string(thought.get("text", "")), provider_data=data)
    if "toolUse" in block and not is_bedrocks_own(block["toolUse"]):
        call = block["toolUse"]
        name = names.real(string(call.get("name") or ""))
        return ToolCall.parse(string(call.get("toolUseId") or ""), name, call.get("input"))
    return Opaque(provider_data=ProviderData(issuer, {"block": dict(block)}))


def _citations(block: Mapping[str, Any], start: int, end: int) -> Iterator[Citation]:
    for source in block.get("citationsContent", {}).get("citations") or ():
        page = (source.get("location") or {}).get("web") or {}
        quote = "".join([string(each["text"]) for each in source.get("sourceContent") or ()])
        url = page.get("url") or source.get("source")
        yield Citation(url, source.get("title") or page.get("domain"), quote or None, start, end)


def _usage(usage: Mapping[str, Any] | None, blocks: Sequence[Mapping[str, Any]]) -> Usage | None:
    if not usage:
        return None
    read = _count(usage, "cacheReadInputTokens")
    written = _count(usage, "cacheWriteInputTokens")
    long_writes = [each for each in usage.get("cacheDetails") or () if each["ttl"] == "1h"]
    called = [block["toolUse"].get("name") for block in blocks if "toolUse" in block]
    return Usage(
        input_tokens=_count(usage, "inputTokens") + read + written,
        output_tokens=_count(usage, "outputTokens"),
        cached_input_tokens=read,
        cache_write_tokens=written,
        long_cache_write_tokens=sum(_count(each, "inputTokens") for each in long_writes),
        web_searches=called.count(NOVA_TOOLS["web_search"]),
        code_executions=called.count(NOVA_TOOLS["code_execution"]),
    )


def _count(counts: Mapping[str, Any], name: str) -> int:
    count = index(counts.get(name) or 0)
    if count < 0:
        raise ValueError("a token count is negative")
    return count
