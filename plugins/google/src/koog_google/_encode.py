"""Writing a request."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from koog import LLMCapability, LLModel, Prompt, Role, ToolChoice, ToolDescriptor
from koog.llm import ToolNames, adapt_prompt, dump_json, warn
from koog_google._contents import accepts, encode_contents
from koog_google._params import GoogleParams

_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY", "named": "ANY"}
# For a level of thinking: the models that refuse it, and the nearest level that they take.
_NEAREST_LEVEL = {
    "minimal": (r"gemini-(3\.[7-9]|3(\.\d)?-pro|[4-9])", "low"),
    "xhigh": (r"gemini-(3|4-argon|4-carbon)", "high"),
}


def encode_request(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, several: bool = False
) -> bytes:
    """Return the body. `several` says that the caller can take more than one choice."""
    lacks = ["speculation", "user"]
    if (prompt.params.number_of_choices or 1) > 1:
        if not (several and model.supports(LLMCapability.MULTIPLE_CHOICES)):
            lacks.append("number_of_choices")
    is_before_3 = model.id.startswith(("gemini-1.", "gemini-2."))
    if tools and prompt.params.schema and is_before_3:
        lacks.append("schema")  # before Gemini 3, a request has tools or a schema
    prompt = adapt_prompt(prompt, model, tools, accepts=accepts, lacks=lacks)
    params = prompt.params
    own = params if isinstance(params, GoogleParams) else GoogleParams()
    extra = dict(params.additional_properties)
    config = {
        "temperature": params.temperature,
        "maxOutputTokens": params.max_tokens,
        "candidateCount": params.number_of_choices,
        "stopSequences": params.stop or None,
        "responseMimeType": params.schema and "application/json",
        "responseJsonSchema": params.schema and _output_schema(params.schema.schema),
        "topP": own.top_p,
        "topK": own.top_k,
        "seed": own.seed,
        "thinkingConfig": _thinking(own, model) or None,
    }
    said = [message.text_content() for message in prompt.messages if message.role is Role.SYSTEM]
    system = [{"text": text} for text in said if text]
    functions = [{"functionDeclarations": [_tool(tool) for tool in tools]}] if tools else []
    server_tools = extra.pop("tools", ())
    tool_config = _choice(params.tool_choice)
    has_server_tools = any("functionDeclarations" not in each for each in server_tools)
    if functions and has_server_tools and not is_before_3:  # or the request is refused
        tool_config["includeServerSideToolInvocations"] = True
    body = {
        "systemInstruction": system and {"parts": system},
        "tools": [*functions, *server_tools],
        "toolConfig": tool_config | extra.pop("toolConfig", {}),
        "safetySettings": [{"category": k, "threshold": v} for k, v in own.safety.items()],
        "generationConfig": _given(config) | extra.pop("generationConfig", {}),
    }
    rest = {key: value for key, value in body.items() if value} | extra
    return with_fields(b'{"contents":%s}' % encode_contents(prompt.messages), rest)


def with_fields(body: bytes, fields: Mapping[str, Any]) -> bytes:
    return b"%s,%s" % (body[:-1], dump_json(fields)[1:]) if fields else body


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _thinking(params: GoogleParams, model: LLModel) -> dict[str, Any]:
    config = _given({"includeThoughts": params.include_thoughts})
    if isinstance(params.thinking, str):
        config["thinkingLevel"] = _level(params.thinking, model).upper()
    elif params.thinking is not None:
        config["thinkingBudget"] = params.thinking
    if config and not model.supports(LLMCapability.THINKING):
        warn("thinking", params.thinking, f"{model} does not think")
        return {}
    return config


def _level(level: str, model: LLModel) -> str:
    if level in _NEAREST_LEVEL:
        refusers, nearest = _NEAREST_LEVEL[level]
        if re.match(refusers, model.id):
            warn("thinking", level, f"{model} gets {nearest} instead")
            return nearest
    return level


def _tool(tool: ToolDescriptor) -> dict[str, Any]:
    schema = {key: value for key, value in tool.schema.items() if key != "$schema"}
    return {
        "name": ToolNames.alias(tool.name),
        "description": tool.description,
        "parametersJsonSchema": schema | {"type": "object"},
    }


def _choice(choice: ToolChoice | None) -> dict[str, Any]:
    if choice is None:
        return {}
    names = {"allowedFunctionNames": [ToolNames.alias(choice.tool)]} if choice.tool else {}
    return {"functionCallingConfig": {"mode": _MODES[choice.mode], **names}}


def _output_schema(schema: Any) -> Any:
    """Gemini ignores `const`, and refuses keywords beside a `$ref` unless they start with `$`."""
    if isinstance(schema, list):
        return [_output_schema(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    kept: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "$schema" or ("$ref" in schema and key[:1] != "$" and key != "definitions"):
            continue
        if key == "const" and type(value) in (str, int, float):
            kept["enum"] = [value]
        elif key in ("properties", "$defs", "definitions"):
            kept[key] = {name: _output_schema(each) for name, each in value.items()}
        elif key in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
            kept[key] = _output_schema(value)
        else:
            kept[key] = value
    return kept
