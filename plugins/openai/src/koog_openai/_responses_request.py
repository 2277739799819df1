"""Encoding a Responses request. Nothing is kept on the server, so every item is sent again."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from koog.llm import LLMCapability, LLModel, ToolNames, adapt_prompt, dump_json, encode_all, warn
from koog.prompt import (
    Attachment,
    LLMParams,
    Message,
    Prompt,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
)
from koog.tools import ToolDescriptor
from koog_openai._body import ToolCache, add_extras, assemble, output_of, text_only
from koog_openai._media import acceptor, responses_part
from koog_openai._params import tuning_of
from koog_openai._quirks import Quirks
from koog_openai._schema import format_of, parameters_of

_LACKS = "stop", "speculation", "number_of_choices"
_CHAT_ONLY = "frequency_penalty", "presence_penalty", "seed", "audio"
_NESTED = {
    "reasoning_effort": ("reasoning", "effort"),
    "reasoning_summary": ("reasoning", "summary"),
    "verbosity": ("text", "verbosity"),
}
_accepts = acceptor(responses_part)


class ResponsesEncoder:
    """Encodes requests for one provider. It is also the key of each message's cached encoding."""

    def __init__(self, provider: str, quirks: Quirks) -> None:
        self._provider, self._quirks = provider, quirks
        self._tools = ToolCache(_tool)

    def encode(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> bytes:
        lacks = (*_LACKS, *self._quirks.lacks)
        prompt = adapt_prompt(prompt, model, tools, accepts=_accepts, lacks=lacks)
        body = {"model": model.id, "store": False, **self._settings(prompt.params)}
        if LLMCapability.THINKING in (model.capabilities or ()):
            body["include"] = ["reasoning.encrypted_content"]
        if stream:
            body["stream"] = True
        extras = prompt.params.additional_properties
        add_extras(body, {name: value for name, value in extras.items() if name not in _NESTED})
        encode = self._message
        items = filter(None, encode_all(prompt.messages, self, encode))
        return assemble(body, b"input", items, self._tools.encode(tools))

    def _settings(self, params: LLMParams) -> dict[str, Any]:
        body: dict[str, Any] = {}
        tuning = tuning_of(params, self._quirks.params)
        # These may come under their Chat Completions names, as they do from an agent file.
        extras = params.additional_properties
        tuning |= {name: extras[name] for name in _NESTED if name in extras}
        for name, value in tuning.items():
            if name in _CHAT_ONLY:
                warn(name, value, "the Responses API does not take it")
            elif name in _NESTED:
                body.setdefault(_NESTED[name][0], {})[_NESTED[name][1]] = value
            else:
                body[name] = value
        if params.temperature is not None:
            body["temperature"] = params.temperature
        if params.max_tokens:
            body["max_output_tokens"] = params.max_tokens
        if params.user:
            body["user"] = params.user
        if choice := params.tool_choice:
            named = {"type": "function", "name": ToolNames.alias(choice.tool or "")}
            body["tool_choice"] = named if choice.tool else choice.mode
        if params.schema:
            schema = format_of(params.schema, strict=self._quirks.schemas == "strict")
            body.setdefault("text", {})["format"] = {"type": "json_schema", **schema}
        return body

    def _message(self, message: Message) -> bytes:
        if message.role is Role.ASSISTANT:
            items = self._reply(message)
        elif message.role is Role.SYSTEM:
            items = [{"role": "system", "content": text_only(message, self._provider)}]
        else:
            items = [self._result(result) for result in message.tool_results]
            if own := [part for part in message.parts if isinstance(part, Text | Attachment)]:
                items.append({"role": "user", "content": _content(own)})
        return dump_json(items)[1:-1]

    def _result(self, result: ToolResult) -> dict[str, Any]:
        return {
            "type": "function_call_output",
            "call_id": self._quirks.call_id(result.id),
            "output": _content([Text(output_of(result)), *result.attachments]),
        }

    def _reply(self, message: Message) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        has_reasoned = False  # the server accepts an item's id only after the reasoning behind it
        for part in message.parts:
            data = part.data_for(self._provider) or {}
            known = {key: data[key] for key in ("phase", "namespace") if key in data}
            if has_reasoned and "id" in data:
                known["id"] = data["id"]
            if isinstance(part, Reasoning) and "phase" in data:  # commentary came as a message
                part = Text(part.text)
            if isinstance(part, ToolCall):
                items.append({**self._call(part), **known})
            elif "item" in data:
                items.append(data["item"])
                has_reasoned = has_reasoned or data["item"].get("type") == "reasoning"
            elif (text := text_only(Message.assistant(part), self._provider)).strip():
                item = {"type": "message", "role": "assistant", "content": text, **known}
                if "id" in known:
                    content = [{"type": "output_text", "text": text, "annotations": []}]
                    item |= {"content": content, "status": "completed"}
                items.append(item)
        while items and items[-1].get("type") == "reasoning":  # refused without what followed it
            items.pop()
        return items

    def _call(self, call: ToolCall) -> dict[str, Any]:
        return {
            "type": "function_call",
            "call_id": self._quirks.call_id(call.id),
            "name": ToolNames.alias(call.tool),
            "arguments": dump_json(dict(call.arguments)).decode(),
        }


responses_encoder = lru_cache(64)(ResponsesEncoder)


def _content(parts: Sequence[Text | Attachment]) -> Any:
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0].text
    return [
        {"type": "input_text", "text": part.text}
        if isinstance(part, Text)
        else responses_part(part)
        for part in parts
    ]


def _tool(tool: ToolDescriptor) -> dict[str, Any]:
    return {
        "type": "function",
        "name": ToolNames.alias(tool.name),
        "description": tool.description,
        "parameters": parameters_of(tool.schema),
        "strict": False,  # strict mode would make optional arguments required
    }
