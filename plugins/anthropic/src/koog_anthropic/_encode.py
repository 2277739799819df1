"""Writing everything in a request but its conversation."""

from collections.abc import Collection, Sequence
from typing import Any

import attrs

from koog import LLMCapability, LLModel, LLMParams, Prompt, Role, ToolChoice, ToolDescriptor
from koog.llm import ToolNames, adapt_prompt, warn
from koog_anthropic._container import container_to_reuse
from koog_anthropic._messages import accepts
from koog_anthropic._params import AnthropicParams
from koog_anthropic._schemas import Inexpressible, output_schema, tool_schema
from koog_anthropic._thinking import fit_thinking

# The newest versions that every current model takes, on every cloud that has the tool.
OWN_TOOLS = {
    "web_search": {"type": "web_search_20250305", "name": "web_search"},
    "code_execution": {"type": "code_execution_20250825", "name": "code_execution"},
}

_DEFAULT_MAX_TOKENS = 4096
_THINKING_MAX_TOKENS = 32_000  # the lowest output limit of any model that thinks
_CHOICES = {"auto": "auto", "none": "none", "required": "any", "named": "tool"}
# The API knows these models only by their dated names.
_DATES = {
    "claude-3-opus": "20240229",
    "claude-3-haiku": "20240307",
    "claude-3-5-sonnet": "20241022",
    "claude-3-5-haiku": "20241022",
    "claude-3-7-sonnet": "20250219",
}


def adapt(
    prompt: Prompt,
    model: LLModel,
    tools: Sequence[ToolDescriptor],
    *,
    sampling: bool,
    own_tools: Collection[str],
) -> Prompt:
    """Fit the prompt to the model. `sampling` says whether the API version has a temperature."""
    if prompt.params.tool_choice == ToolChoice.NONE and model.capabilities is not None:
        # Models that cannot be made to call a tool can still be told not to.
        model = attrs.evolve(model, capabilities={*model.capabilities, LLMCapability.TOOL_CHOICE})
    lacks = ["speculation"] if sampling else ["speculation", "temperature"]
    lacks += ["number_of_choices"] * ((prompt.params.number_of_choices or 1) > 1)
    takes = ["effort", "cache", *own_tools]
    return adapt_prompt(prompt, model, tools, accepts=accepts, lacks=lacks, takes=takes)


def encode_settings(
    prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], issuer: str
) -> dict[str, Any]:
    """Return the request body for an adapted prompt, without `messages` and `stream`."""
    params = prompt.params
    own = fit_thinking(params, model)
    thinking = _thinking(own)
    budget = thinking.get("budget_tokens", 0)
    cache = {"type": "ephemeral", "ttl": own.cache} if own.cache else None
    said = [message.text_content() for message in prompt.messages if message.role is Role.SYSTEM]
    system: list[dict[str, Any]] = [{"type": "text", "text": text} for text in said if text.strip()]
    if system and cache:  # other conversations share this much
        system[-1]["cache_control"] = cache
    if budget and params.temperature is not None:
        warn("temperature", params.temperature, "it cannot be set beside a thinking budget")
    extra = dict(params.additional_properties)
    own_tools = [OWN_TOOLS[name] for name in params.provider_tools]
    declared = [*map(_tool, tools), *own_tools, *extra.pop("tools", ())]
    choice = _choice(params.tool_choice, budget)
    if not declared and (declared := _stand_ins(prompt)):
        choice = {"type": "none"}
    output = {"effort": own.effort, "format": _format(params, model)} | extra.pop(
        "output_config", {}
    )
    body = {
        "model": f"{model.id}-{_DATES[model.id]}" if model.id in _DATES else model.id,
        "max_tokens": params.max_tokens or _max_tokens(model, budget),
        "system": system,
        "tools": declared,
        "tool_choice": choice,
        "container": container_to_reuse(prompt.messages, declared, issuer),
        "stop_sequences": params.stop,
        "thinking": thinking,
        "output_config": {key: value for key, value in output.items() if value},
        "cache_control": cache,
        "metadata": params.user and {"user_id": params.user},
    }
    body = {key: value for key, value in body.items() if value}
    if params.temperature is not None and not budget:
        body["temperature"] = params.temperature
    return body | extra


def _max_tokens(model: LLModel, budget: int) -> int:
    thinks = LLMCapability.THINKING in (model.capabilities or ())
    usual = _THINKING_MAX_TOKENS if thinks else _DEFAULT_MAX_TOKENS
    return model.max_output_tokens or max(usual, budget + _DEFAULT_MAX_TOKENS)


def _thinking(params: AnthropicParams) -> dict[str, Any]:
    mode = params.thinking
    display = {"display": params.thinking_display} if params.thinking_display else {}
    if isinstance(mode, int):
        return {"type": "enabled", "budget_tokens": mode, **display}
    return {"type": mode, **display} if mode else {}


def _tool(tool: ToolDescriptor) -> dict[str, Any]:
    name, schema = ToolNames.alias(tool.name), tool_schema(tool.schema)
    return {"name": name, "description": tool.description, "input_schema": schema}


def _stand_ins(prompt: Prompt) -> list[dict[str, Any]]:
    """Servers refuse calls in the history of a request that declares no tools."""
    names = {call.tool: None for message in prompt.messages for call in message.tool_calls}
    return [_tool(ToolDescriptor(name or "unnamed", "Not available now.")) for name in names]


def _choice(choice: ToolChoice | None, budget: int) -> dict[str, Any] | None:
    if choice is None:
        return None
    if budget and choice.mode in ("required", "named"):
        warn("tool_choice", choice.mode, "a call cannot be forced beside a thinking budget")
        return None
    name = {"name": ToolNames.alias(choice.tool)} if choice.tool else {}
    return {"type": _CHOICES[choice.mode], **name}


def _format(params: LLMParams, model: LLModel) -> dict[str, Any] | None:
    if params.schema is None:
        return None
    try:
        return {"type": "json_schema", "schema": output_schema(params.schema.schema)}
    except Inexpressible as what:
        warn("schema", params.schema.name, f"{model} cannot enforce a schema with {what}")
        return None
