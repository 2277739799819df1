"""Writing a request."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from koog import (
    Attachment,
    LLMCapability,
    LLModel,
    Message,
    Prompt,
    Role,
    ToolChoice,
    ToolDescriptor,
)
from koog.llm import ToolNames, adapt_prompt, dump_json, warn
from koog.prompt import Reasoning
from koog.provider import nearest_effort, thinking_budget
from koog_ollama._params import OllamaParams

PROVIDER = "ollama"

_IMAGES = ("image/png", "image/jpeg", "image/webp")
_MAX_INLINED = 200
_TAKES = "effort", "cache"  # a loaded model keeps its last prompt without being asked


def encode_request(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
) -> bytes:
    if prompt.params.tool_choice == ToolChoice.NONE:
        tools = ()
    lacks = ["speculation", "user", "tool_choice"]
    lacks += ["number_of_choices"] * ((prompt.params.number_of_choices or 1) > 1)
    prompt = adapt_prompt(prompt, model, tools, accepts=_accepts, lacks=lacks, takes=_TAKES)
    params = prompt.params
    own = params if isinstance(params, OllamaParams) else OllamaParams()
    think: bool | str | None = own.think
    if think is None and params.effort:
        think = _think(params.effort, model)
    if think and not model.supports(LLMCapability.THINKING):
        warn("think", think, f"{model} does not think")
        think = None
    extra = dict(params.additional_properties)
    options = {
        "temperature": params.temperature,
        "num_predict": params.max_tokens,
        "stop": params.stop or None,
        "num_ctx": own.num_ctx or model.context_length,
        "top_p": own.top_p,
        "top_k": own.top_k,
        "seed": own.seed,
    } | extra.pop("options", {})
    body = {
        "model": model.id,
        "stream": stream,
        "tools": [_tool(tool) for tool in tools] or None,
        "format": params.schema and params.schema.schema,
        "think": think,
        "keep_alive": own.keep_alive,
        "options": {key: value for key, value in options.items() if value is not None},
        # Otherwise Ollama forgets the oldest messages of a long conversation, and does not say so.
        "truncate": False,
    }
    rest = dump_json({key: value for key, value in body.items() if value is not None} | extra)
    messages = [message.encoded(PROVIDER, _encode) for message in prompt.messages]
    return b'{"messages":[%s],%s' % (b",".join(filter(None, messages)), rest[1:])


def _think(effort: str, model: LLModel) -> bool | str | None:
    """gpt-oss has levels, and always thinks. Other models can only be switched on and off."""
    if "gpt-oss" in model.id:
        return nearest_effort(effort, ("low", "medium", "high"), model)
    return thinking_budget(effort) > 0


def _accepts(attachment: Attachment) -> bool:
    return attachment.media_type in _IMAGES and attachment.data is not None


def _encode(message: Message) -> bytes:
    return b",".join(map(dump_json, _messages(message)))


def _messages(message: Message) -> Iterator[dict[str, Any]]:
    """Calls have no ids here. A result is matched by its tool's name and its place."""
    for result in message.tool_results:
        content = f"Error: {result.output}" if result.is_error else result.output
        name = ToolNames.alias(result.tool)
        yield {"role": "tool", "tool_name": name, "content": content} | _images(result.attachments)
    rest = _images([part for part in message.parts if isinstance(part, Attachment)])
    if message.tool_calls:
        rest["tool_calls"] = [
            {"function": {"name": ToolNames.alias(call.tool), "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    text = message.text if message.role is Role.ASSISTANT else message.text_content()
    if text or rest:
        ours = [p for p in message.parts if isinstance(p, Reasoning) and p.data_for(PROVIDER)]
        thinking = {"thinking": "".join([part.text for part in ours])} if ours else {}
        yield {"role": message.role.value, "content": text, **thinking, **rest}


def _images(attachments: Sequence[Attachment]) -> dict[str, Any]:
    images = [base64.b64encode(each.data or b"").decode() for each in attachments]
    return {"images": images} if images else {}


def _tool(tool: ToolDescriptor) -> dict[str, Any]:
    parameters = {"properties": {}, **_inlined(tool.schema), "type": "object"}
    name = ToolNames.alias(tool.name)
    function = {"name": name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def _inlined(root: Mapping[str, Any]) -> dict[str, Any]:
    """Ollama drops a property's `$ref` and `oneOf`, and refuses a schema that is a boolean."""
    defined = {
        f"#/{key}/{name}": each
        for key in ("$defs", "definitions")
        for name, each in root.get(key, {}).items()
        if isinstance(each, Mapping)
    }
    allowance = iter(range(_MAX_INLINED, 0, -1))

    def inline(schema: Any, inside: frozenset[str]) -> dict[str, Any]:
        node = dict(schema) if isinstance(schema, Mapping) else {}
        target = node.get("$ref")
        if target in defined and target not in inside and next(allowance, 0):
            del node["$ref"]
            return inline({**defined[target], **node}, inside | {target})
        if "oneOf" in node:
            node.setdefault("anyOf", node.pop("oneOf"))
        if "anyOf" in node:
            node["anyOf"] = [inline(each, inside) for each in node["anyOf"]]
        if isinstance(node.get("items"), Mapping):
            node["items"] = inline(node["items"], inside)
        if fields := node.get("properties"):
            node["properties"] = {name: inline(each, inside) for name, each in fields.items()}
        return node

    return inline(root, frozenset())
