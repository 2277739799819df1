"""Decoding a Chat Completions reply."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from koog.prompt import (
    Attachment,
    FinishReason,
    Message,
    MessagePart,
    ProviderData,
    Reasoning,
    Role,
    Text,
    ToolCall,
    Usage,
)
from koog.provider import ReportedError
from koog_openai._reading import Origin, read_arguments, read_citations, read_usage, string
from koog_openai._think_tags import split_thought

REASONING_FIELDS = "reasoning_content", "reasoning"
_FAILED = "error", "error_finish", "insufficient_system_resource", "network_error", "abort"
_REASONS = {
    **{reason.value: reason for reason in FinishReason},
    **dict.fromkeys(("model_length", "max_tokens"), FinishReason.LENGTH),
    **dict.fromkeys(("", "eos", "eos_token", "end_turn", "stop_sequence"), FinishReason.STOP),
    **dict.fromkeys(("safety", "sensitive"), FinishReason.CONTENT_FILTER),
}


def decode_reply(body: Any, origin: Origin) -> list[Message]:
    """Return the choices. The first carries the usage."""
    if body.get("error"):
        raise ReportedError(body)
    usage = read_usage(body.get("usage"))
    if not body.get("choices"):
        raise ValueError("it has no choices")
    replies: list[Message] = []
    for choice in body["choices"]:
        reason = reason_of(choice)
        message = choice.get("message") or {} if reason == "content_filter" else choice["message"]
        replies.append(decode_message(message, reason, None if replies else usage, origin))
    return replies


def reason_of(choice: Mapping[str, Any]) -> str:
    """Return a choice's finish reason, or raise if the choice is a failure."""
    reason = string(choice.get("finish_reason"))
    if choice.get("error") or reason in _FAILED:
        raise ReportedError(choice.get("error") or f"the reply ended with {reason!r}")
    return reason


def decode_message(
    message: Mapping[str, Any], reason: str, usage: Usage | None, origin: Origin
) -> Message:
    content, thought, signature = split_content(message.get("content"))
    text = content
    parts: list[MessagePart] = []
    if reasoning := _reasoning(message, thought, signature, origin.provider):
        parts.append(reasoning)
    if origin.reads_think_tags:
        is_cut_off = _REASONS.get(reason.lower()) is FinishReason.LENGTH
        may_be_unclosed = is_cut_off or bool(message.get("tool_calls"))
        tagged, text = split_thought(text, may_be_unclosed=may_be_unclosed)
        if tagged and tagged.strip():
            mark = ProviderData(origin.provider, {"tagged": True})
            parts.append(Reasoning(tagged, provider_data=mark))
    refusal, audio = string(message.get("refusal")), message.get("audio") or {}
    dropped = len(content) - len(text)  # an annotation counts from the start of the content
    if text := text + refusal + string(audio.get("transcript")):
        parts.append(Text(text))
    if audio.get("data"):
        media_type = f"audio/{'mpeg' if origin.audio_format == 'mp3' else origin.audio_format}"
        mark = ProviderData(origin.provider, {})  # its transcript is replayed in its place
        parts.append(Attachment(media_type, b64decode(audio["data"]), provider_data=mark))
    parts += [_image(each["image_url"]["url"]) for each in message.get("images") or ()]
    parts += read_citations(message.get("annotations"), -dropped)
    calls = [_call(call, origin) for call in message.get("tool_calls") or ()]
    reason = FinishReason.REFUSAL if refusal else _REASONS.get(reason.lower(), reason)
    if calls and reason == FinishReason.STOP:
        reason = FinishReason.TOOL_CALLS
    return Message(Role.ASSISTANT, parts + calls, reason, usage, origin.model)


def split_content(content: Any) -> tuple[str, str, str]:
    """Return the text, the thinking and its signature. Mistral sends them as a list of chunks."""
    if not isinstance(content, list):
        return string(content), "", ""
    thinking = [chunk for chunk in content if chunk.get("type") == "thinking"]
    return (
        "".join([string(chunk.get("text")) for chunk in content]),
        "".join([string(each.get("text")) for chunk in thinking for each in chunk["thinking"]]),
        "".join([string(chunk.get("signature")) for chunk in thinking]),
    )


def thought_of(message: Mapping[str, Any]) -> tuple[str, str]:
    """Return the readable reasoning of a message or a delta, and the field that held it."""
    for field in REASONING_FIELDS:
        if thought := string(message.get(field)):
            return thought, field
    details = message.get("reasoning_details") or ()
    return "".join([string(d.get("text") or d.get("summary")) for d in details]), "reasoning"


def _reasoning(
    message: Mapping[str, Any], thought: str, signature: str, provider: str
) -> Reasoning | None:
    data: dict[str, Any]
    if thought or signature:
        data = {"field": "thinking", **({"signature": signature} if signature else {})}
    else:
        thought, field = thought_of(message)
        details = message.get("reasoning_details")
        if not (thought or details):
            return None
        data = {"reasoning_details": details} if details else {"field": field}
    return Reasoning(thought, provider_data=ProviderData(provider, data))


def _call(call: Mapping[str, Any], origin: Origin) -> MessagePart:
    function, extra = call.get("function") or {}, call.get("extra_content")
    return ToolCall.parse(
        str(call.get("id") or ""),
        origin.names.real(string(function.get("name"))),
        read_arguments(function.get("arguments")),
        provider_data=ProviderData(origin.provider, {"extra_content": extra}) if extra else None,
    )


def _image(url: str) -> Attachment:
    head, is_inline, data = url.partition(";base64,")
    if is_inline:
        return Attachment(head.removeprefix("data:"), b64decode(data))
    return Attachment("image/png", url=url)
