"""Decoding a Responses reply."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from koog.prompt import (
    Attachment,
    FinishReason,
    Message,
    MessagePart,
    Opaque,
    ProviderData,
    Reasoning,
    Role,
    Text,
    ToolCall,
)
from koog_openai._reading import Failure, Origin, read_arguments, read_usage, string


def decode_response(body: Any, origin: Origin) -> list[Message]:
    """Return the one choice that this API gives."""
    status = body.get("status")
    if body.get("error") or status in ("failed", "cancelled", "queued", "in_progress"):
        raise Failure(body.get("error") or f"the response is {status}")
    items = body["output"]
    if not isinstance(items, list):
        raise TypeError("its output is not a list")
    parts = [part for item in items if (part := _part(item, origin))]
    parts = _with_commentary_apart(parts, origin.provider)
    contents = [each for item in items if item["type"] == "message" for each in item["content"]]
    reason = FinishReason.STOP
    if any(each.get("refusal") for each in contents):
        reason = FinishReason.REFUSAL
    elif status == "incomplete":
        is_filtered = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        reason = FinishReason.CONTENT_FILTER if is_filtered else FinishReason.LENGTH
    elif any(isinstance(part, ToolCall) for part in parts):
        reason = FinishReason.TOOL_CALLS
    return [Message(Role.ASSISTANT, parts, reason, read_usage(body.get("usage")), origin.model)]


def _with_commentary_apart(parts: list[MessagePart], provider: str) -> list[MessagePart]:
    """Make reasoning of what the model says on its way, unless it says and does nothing else."""
    apart = [_as_reasoning_if_commentary(part, provider) for part in parts]
    has_more = any(isinstance(part, Text | ToolCall | Attachment) for part in apart)
    return apart if has_more else parts


def _as_reasoning_if_commentary(part: MessagePart, provider: str) -> MessagePart:
    if isinstance(part, Text) and (part.data_for(provider) or {}).get("phase") == "commentary":
        return Reasoning(part.text, provider_data=part.provider_data)
    return part


def _part(item: Mapping[str, Any], origin: Origin) -> MessagePart | None:
    def keep(*keys: str) -> dict[str, Any]:
        return {key: item[key] for key in keys if item.get(key)}

    def ours(data: Mapping[str, Any]) -> ProviderData:
        return ProviderData(origin.provider, data)

    match item["type"]:
        case "message":
            text = "".join([string(c.get("text") or c.get("refusal")) for c in item["content"]])
            return Text(text, provider_data=ours(keep("id", "phase"))) if text else None
        case "function_call":
            return ToolCall.parse(
                string(item.get("call_id")),
                origin.names.real(string(item.get("name"))),
                read_arguments(item.get("arguments")),
                provider_data=ours(keep("id", "namespace")),
            )
        case "reasoning":
            shown = item.get("summary") or item.get("content") or ()
            text = "\n\n".join([string(each.get("text")) for each in shown])
            if not (state := keep("encrypted_content", "content")):
                return Reasoning(text)  # an id alone points at something that was not stored
            replayed = {"summary": [], **keep("type", "id", "summary"), **state}
            return Reasoning(text, provider_data=ours({"item": replayed}))
        case "image_generation_call" if item.get("result"):
            return Attachment(
                f"image/{item.get('output_format') or 'png'}", b64decode(item["result"])
            )
    return Opaque(provider_data=ours({"item": item}))
