"""Decoding a Responses reply."""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any

import attrs

from koog.prompt import (
    Attachment,
    Citation,
    FinishReason,
    Message,
    MessagePart,
    Opaque,
    ProviderData,
    Reasoning,
    Role,
    Text,
    ToolCall,
    Usage,
)
from koog.provider import ReportedError
from koog_openai._reading import Origin, read_arguments, read_citations, read_usage, string


def decode_response(body: Any, origin: Origin) -> list[Message]:
    """Return the one choice that this API gives."""
    status = body.get("status")
    if body.get("error") or status in ("failed", "cancelled", "queued", "in_progress"):
        raise ReportedError(body.get("error") or f"the response is {status}")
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
    parts += _citations(items, parts)
    return [Message(Role.ASSISTANT, parts, reason, _usage(body.get("usage"), items), origin.model)]


def _citations(items: list[Any], parts: list[MessagePart]) -> list[Citation]:
    """Return the sources of those messages that became the reply's text."""
    texts = [part.text for part in parts if isinstance(part, Text)]
    citations: list[Citation] = []
    offset = 0
    for item in items:
        if item["type"] != "message" or texts[:1] != [_text_of(item)]:
            continue
        texts.pop(0)
        for content in item["content"]:
            citations += read_citations(content.get("annotations"), offset)
            offset += len(string(content.get("text") or content.get("refusal")))
    return citations


def _text_of(message: Mapping[str, Any]) -> str:
    return "".join([string(each.get("text") or each.get("refusal")) for each in message["content"]])


def _usage(counts: Any, items: list[Any]) -> Usage | None:
    usage = read_usage(counts)
    searches = sum(map(_is_search, items))
    executions = sum(item["type"] == "code_interpreter_call" for item in items)
    if usage and (searches or executions):
        return attrs.evolve(usage, web_searches=searches, code_executions=executions)
    return usage


def _is_search(item: Mapping[str, Any]) -> bool:
    """The same tool also opens pages and looks inside them, which is not billed."""
    if item["type"] != "web_search_call":
        return False
    return bool((item.get("action") or {}).get("type", "search") == "search")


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
            text = _text_of(item)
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
