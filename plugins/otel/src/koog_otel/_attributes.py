"""Koog's values under the names of OpenTelemetry's GenAI conventions."""

import json
from collections.abc import Iterable
from typing import Any

from koog import Attachment, LLModel, Message, ToolCall, ToolDescriptor, ToolResult
from koog.prompt import MessagePart, Reasoning, Text
from koog.run import ModelRequest

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "google": "gcp.gemini",
    "mistral": "mistral_ai",
    "mistralai": "mistral_ai",
    "vertex": "gcp.vertex_ai",
}


def of_model(model: LLModel) -> dict[str, Any]:
    provider = _PROVIDERS.get(model.provider.id, model.provider.id)
    return {"gen_ai.provider.name": provider, "gen_ai.request.model": model.id}


def of_request(request: ModelRequest) -> dict[str, Any]:
    params = request.prompt.params
    return {
        "gen_ai.request.temperature": params.temperature,
        "gen_ai.request.max_tokens": params.max_tokens,
        "gen_ai.request.choice.count": params.number_of_choices,
        "gen_ai.request.stop_sequences": params.stop or None,
        "gen_ai.output.type": "json" if params.schema else None,
    }


def of_reply(reply: Message) -> dict[str, Any]:
    reasons = [
        str(each.finish_reason) for each in (reply, *reply.alternatives) if each.finish_reason
    ]
    found: dict[str, Any] = {
        "gen_ai.response.model": reply.model and reply.model.partition(":")[2],
        "gen_ai.response.finish_reasons": reasons or None,
    }
    if usage := reply.usage:
        found |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cached_input_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
        }
    return found


def tool_definitions(tools: Iterable[ToolDescriptor], *, whole: bool) -> str | None:
    """Descriptions and schemas are large, and a part of the prompt, so they count as content."""
    definitions = []
    for tool in tools:
        definition: dict[str, Any] = {"type": "function", "name": tool.name}
        if whole:
            definition["description"] = tool.description
            definition["parameters"] = dict(tool.schema)
        definitions.append(definition)
    return json.dumps(definitions) if definitions else None


def content(messages: Iterable[Message]) -> str:
    """Messages in the conventions' JSON. Attachments are named, never included."""
    return json.dumps([_message(each) for each in messages])


def _message(message: Message) -> dict[str, Any]:
    found = {
        "role": "tool" if message.tool_results else message.role.value,
        "parts": [shown for part in message.parts if (shown := _part(part))],
    }
    return found | ({"finish_reason": message.finish_reason} if message.finish_reason else {})


def _part(part: MessagePart) -> dict[str, Any] | None:
    match part:
        case Text() | Reasoning():
            return {"type": "text" if isinstance(part, Text) else "reasoning", "content": part.text}
        case ToolCall():
            return {
                "type": "tool_call",
                "id": part.id,
                "name": part.tool,
                "arguments": part.arguments,
            }
        case ToolResult():
            return {"type": "tool_call_response", "id": part.id, "response": part.output}
        case Attachment():
            return {"type": "attachment", "modality": part.kind, "mime_type": part.media_type}
    return None
