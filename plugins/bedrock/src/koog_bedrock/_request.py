"""Writing everything in a Converse request but its conversation."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from koog import LLModel, LLMParams, Prompt, Role, ToolChoice, ToolDescriptor
from koog.llm import ToolNames, adapt_prompt, dump_json, warn
from koog_anthropic import to_anthropic_request
from koog_bedrock._families import NOVA_TOOLS, Family, effort_fields
from koog_bedrock._media import accepts
from koog_bedrock._models import BEDROCK

_MODEL_FIELDS = "additionalModelRequestFields"
_VERSION_WITH_TEMPERATURE = "2023-06-01"


def adapt(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], family: Family
) -> Prompt:
    lacks = ["speculation", "user"]
    if not family.takes_stop:
        lacks.append("stop")
    if (prompt.params.number_of_choices or 1) > 1:
        lacks.append("number_of_choices")
    takes = ["effort", *family.own_tools]
    if family.cache_lifetimes:
        takes.append("cache")
    if prompt.params.tool_choice == ToolChoice.NONE and model.capabilities is not None:
        # Models that cannot be made to call a tool can still be kept from it.
        model = attrs.evolve(model, capabilities={*model.capabilities, "tool_choice"})
    return adapt_prompt(prompt, model, tools, accepts=accepts, lacks=lacks, takes=takes)


def cache_point(params: LLMParams, model: LLModel, family: Family) -> dict[str, Any] | None:
    if not (params.cache and family.cache_lifetimes):
        return None
    if params.cache not in family.cache_lifetimes:
        warn("cache", params.cache, f"{model} gets 5m instead")
    elif params.cache != "5m":  # the default, and older models refuse to be told
        return {"cachePoint": {"type": "default", "ttl": params.cache}}
    return {"cachePoint": {"type": "default"}}


def encode_settings(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], family: Family, cache: Any
) -> dict[str, Any]:
    """Return the request's JSON for an adapted prompt, without `messages`."""
    params = prompt.params
    fields: dict[str, Any] = {}
    if family.is_claude:
        params, fields = _for_claude(params, model, tools)
    elif params.effort:
        fields = effort_fields(params.effort, model)
    tool_config = _tool_config(attrs.evolve(prompt, params=params), tools)
    if tool_config and (params.tool_choice == ToolChoice.NONE or not _offers_tools(params, tools)):
        if family.is_claude:
            fields["tool_choice"] = {"type": "none"}
        elif tools:
            warn("tool_choice", "none", f"{model} keeps its tools once it has called one")
    said = [message.text_content() for message in prompt.messages if message.role is Role.SYSTEM]
    system = [{"text": text} for text in said if text.strip()]
    if system and cache:  # other conversations share this much
        system.append(cache)
    inference = {
        "maxTokens": params.max_tokens,
        "temperature": params.temperature,
        "stopSequences": list(params.stop) or None,
    }
    body: dict[str, Any] = {
        "system": system,
        "inferenceConfig": {key: value for key, value in inference.items() if value is not None},
        "toolConfig": tool_config,
        "outputConfig": _output_config(params, model),
        _MODEL_FIELDS: fields,
    }
    body = {key: value for key, value in body.items() if value}
    for key, value in params.additional_properties.items():
        is_table = isinstance(value, Mapping) and isinstance(body.get(key), Mapping)
        body[key] = {**body[key], **value} if is_table else value
    return body


def _for_claude(
    params: LLMParams, model: LLModel, tools: Sequence[ToolDescriptor]
) -> tuple[LLMParams, dict[str, Any]]:
    """Claude's own encoder knows how each model thinks, and what may not stand beside that."""
    asked = attrs.evolve(params, schema=None, additional_properties={})
    body = to_anthropic_request(Prompt([], asked), model, tools, version=_VERSION_WITH_TEMPERATURE)
    has_budget = "budget_tokens" in body.get("thinking", {})
    fitted = attrs.evolve(
        params,
        temperature=body.get("temperature"),
        tool_choice=params.tool_choice if "tool_choice" in body else None,
        # AWS takes the limit from the quota in advance, so none is sent unless it is needed.
        max_tokens=body["max_tokens"] if has_budget else params.max_tokens,
    )
    return fitted, {key: body[key] for key in ("thinking", "output_config") if key in body}


def _output_config(params: LLMParams, model: LLModel) -> dict[str, Any]:
    """For every model, Bedrock enforces the part of JSON Schema that Claude does."""
    if params.schema is None:
        return {}
    body = to_anthropic_request(Prompt([], LLMParams(schema=params.schema)), model)
    if "output_config" not in body:
        return {}
    schema = dump_json(body["output_config"]["format"]["schema"]).decode()
    named = {"name": ToolNames.alias(params.schema.name), "schema": schema}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": named}}}


def _offers_tools(params: LLMParams, tools: Sequence[ToolDescriptor]) -> bool:
    return bool(tools or params.provider_tools)


def _tool_config(prompt: Prompt, tools: Sequence[ToolDescriptor]) -> dict[str, Any]:
    """Converse cannot say "none", and refuses calls in the history of a request without tools."""
    params = prompt.params
    choice = params.tool_choice or ToolChoice.AUTO
    if choice == ToolChoice.NONE or not _offers_tools(params, tools):
        called = {call.tool: None for message in prompt.messages for call in message.tool_calls}
        stand_ins = [ToolDescriptor(name or "unnamed", "Not available now.") for name in called]
        return {"tools": _declared(tools or stand_ins)} if called else {}
    own = [{"systemTool": {"name": NOVA_TOOLS[name]}} for name in params.provider_tools]
    config: dict[str, Any] = {"tools": [*_declared(tools), *own]}
    if choice.tool:
        config["toolChoice"] = {"tool": {"name": ToolNames.alias(choice.tool)}}
    elif choice.mode == "required":
        config["toolChoice"] = {"any": {}}
    return config


def _declared(tools: Sequence[ToolDescriptor]) -> list[dict[str, Any]]:
    """Converse takes the schemas that Claude does: objects with no `anyOf` at the top."""
    body = to_anthropic_request(Prompt([]), LLModel(BEDROCK, ""), tools)
    return [_tool(each) for each in body.get("tools", ())]


def _tool(tool: Mapping[str, Any]) -> dict[str, Any]:
    spec = {"name": tool["name"], "inputSchema": {"json": tool["input_schema"]}}
    if tool["description"]:  # an empty one is refused
        spec["description"] = tool["description"]
    return {"toolSpec": spec}
