"""Writing a request."""

from collections.abc import Mapping, Sequence
from typing import Any

from koog import LLMCapability, LLModel, Prompt, Role, ToolChoice, ToolDescriptor
from koog.errors import UnsupportedError
from koog.llm import ToolNames, adapt_prompt, dump_json
from koog_google._contents import PROVIDER, accepts, encode_contents
from koog_google._params import GoogleParams
from koog_google._thinking import is_before_3, thinking_config

_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY", "named": "ANY"}
_OWN_TOOLS: dict[str, Any] = {
    "web_search": {"googleSearch": {}},
    "code_execution": {"codeExecution": {}},
}
_TAKES = "effort", "cache", *_OWN_TOOLS  # Gemini caches without being asked


def encode_request(
    prompt: Prompt,
    model: LLModel,
    tools: Sequence[ToolDescriptor],
    *,
    several: bool = False,
    issuer: str = PROVIDER,
) -> bytes:
    """Return the body. `several` says that the caller can take more than one choice."""
    lacks = ["speculation", "user"]
    if (prompt.params.number_of_choices or 1) > 1:
        if not (several and model.supports(LLMCapability.MULTIPLE_CHOICES)):
            lacks.append("number_of_choices")
    if tools and prompt.params.schema and is_before_3(model):
        lacks.append("schema")  # before Gemini 3, a request has tools or a schema
    prompt = adapt_prompt(prompt, model, tools, accepts=accepts, lacks=lacks, takes=_TAKES)
    params = prompt.params
    if tools and params.provider_tools and is_before_3(model):
        raise UnsupportedError(
            f"{model} cannot use its own tools beside yours. Choose Gemini 3 or later."
        )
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
        "thinkingConfig": thinking_config(params, model) or None,
    }
    said = [message.text_content() for message in prompt.messages if message.role is Role.SYSTEM]
    system = [{"text": text} for text in said if text]
    functions = [{"functionDeclarations": [_tool(tool) for tool in tools]}] if tools else []
    server_tools = [*[_OWN_TOOLS[name] for name in params.provider_tools], *extra.pop("tools", ())]
    tool_config = _choice(params.tool_choice)
    has_server_tools = any("functionDeclarations" not in each for each in server_tools)
    if functions and has_server_tools and not is_before_3(model):  # or the request is refused
        tool_config["includeServerSideToolInvocations"] = True
    body = {
        "systemInstruction": system and {"parts": system},
        "tools": [*functions, *server_tools],
        "toolConfig": tool_config | extra.pop("toolConfig", {}),
        "safetySettings": [{"category": k, "threshold": v} for k, v in own.safety.items()],
        "generationConfig": _given(config) | extra.pop("generationConfig", {}),
    }
    rest = {key: value for key, value in body.items() if value} | extra
    return with_fields(b'{"contents":%s}' % encode_contents(prompt.messages, issuer), rest)


def with_fields(body: bytes, fields: Mapping[str, Any]) -> bytes:
    return b"%s,%s" % (body[:-1], dump_json(fields)[1:]) if fields else body


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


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
