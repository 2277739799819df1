"""Encoding a Chat Completions request."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from koog.llm import LLModel, ToolNames, adapt_prompt, dump_json, encode_all, warn
from koog.prompt import Attachment, LLMParams, Message, Prompt, Reasoning, Role, Text, ToolCall
from koog.tools import ToolDescriptor
from koog_openai._body import ToolCache, add_extras, assemble, output_of, text_only
from koog_openai._media import acceptor, chat_part
from koog_openai._params import tuning_of
from koog_openai._quirks import Quirks
from koog_openai._schema import format_of, parameters_of
from koog_openai._think_tags import join_thought

_ACKNOWLEDGEMENT = b'{"role":"assistant","content":"OK."}'
_SYSTEM, _USER = b'{"role":"system"', b'{"role":"user"'


class _Encoded(NamedTuple):
    results: bytes = b""
    files: bytes = b""
    """A user message with the results' attachments. It waits until every result is sent."""
    own: bytes = b""


class ChatEncoder:
    """Encodes requests for one provider. It is also the key of each message's cached encoding."""

    def __init__(self, provider: str, quirks: Quirks) -> None:
        self._provider, self._quirks = provider, quirks
        self._key_of_parts = object()
        self._tools = ToolCache(_tool)
        self._accepts = acceptor(self._attachment)

    def encode(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor], *, stream: bool
    ) -> bytes:
        quirks = self._quirks
        prompt = adapt_prompt(prompt, model, tools, accepts=self._accepts, lacks=quirks.lacks)
        params = prompt.params
        body = {"model": model.id, **self._settings(params, bool(tools))}
        if stream:
            body["stream"] = True
            if quirks.stream_usage:
                body["stream_options"] = {"include_usage": True}
        add_extras(body, params.additional_properties)
        if quirks.adjust:
            quirks.adjust(body, model)
        messages = prompt.messages
        if params.schema and quirks.schemas == "json_object":
            schema = dump_json(dict(params.schema.schema)).decode()
            rule = Message.system(f"Answer in JSON that matches this JSON Schema:\n{schema}")
            messages = (rule, *messages)
        items = self._messages(messages)
        if quirks.strict_turns:
            items = _in_strict_turns(items)
        return assemble(body, b"messages", items, self._tools.encode(tools))

    def _attachment(self, attachment: Attachment) -> Mapping[str, Any] | None:
        part, edit = chat_part(attachment), self._quirks.edit_part
        if part is None and attachment.data_for(self._provider) is not None:
            # The model's own speech. In a reply its transcript stands for it, so nothing is lost.
            return {"type": "text", "text": "[The sound of an earlier reply is left out.]"}
        return edit(part) if part and edit else part

    def _settings(self, params: LLMParams, has_tools: bool) -> dict[str, Any]:
        quirks = self._quirks
        body = tuning_of(params, quirks.params)
        if summary := body.pop("reasoning_summary", None):
            warn("reasoning_summary", summary, 'it needs a client with api="responses"')
        if not has_tools:
            body.pop("parallel_tool_calls", None)  # it means nothing, and servers refuse it
        if "audio" in body:
            body |= {"audio": dict(body["audio"]), "modalities": ["text", "audio"]}
        if params.temperature is not None:
            body["temperature"] = params.temperature
        if params.max_tokens:
            body[quirks.max_tokens_field] = params.max_tokens
        if (params.number_of_choices or 1) > 1:
            body["n"] = params.number_of_choices
        if params.stop:
            body["stop"] = params.stop
        if params.speculation:
            body["prediction"] = {"type": "content", "content": params.speculation}
        if params.user:
            body["user"] = params.user
        if choice := params.tool_choice:
            named = {"type": "function", "function": {"name": ToolNames.alias(choice.tool or "")}}
            body["tool_choice"] = named if choice.tool else choice.mode
        if params.schema and quirks.schemas == "json_object":
            body["response_format"] = {"type": "json_object"}
        elif params.schema:
            schema = format_of(params.schema, strict=quirks.schemas == "strict")
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _messages(self, messages: Sequence[Message]) -> list[bytes]:
        if not self._quirks.strict_turns:
            items = encode_all(messages, self, self._whole_message)
            if all(items):  # as they nearly always are, and then none need be looked at
                return items
        items = []
        waiting: list[bytes] = []
        for results, files, own in encode_all(messages, self._key_of_parts, self._message):
            if results:
                items.append(results)
                if files:
                    waiting.append(files)
            if own:
                if waiting:
                    items += waiting
                    waiting = []
                items.append(own)
        return items + waiting

    def _whole_message(self, message: Message) -> bytes:
        """Return nothing for one that is left out, or whose files have to be moved."""
        results, files, own = self._message(message)
        return b"" if files else b",".join(filter(None, (results, own)))

    def _message(self, message: Message) -> _Encoded:
        if message.role is Role.ASSISTANT:
            return _Encoded(own=self._reply(message))
        if message.role is Role.SYSTEM:
            text = text_only(message, self._provider)
            return _Encoded(own=dump_json({"role": "system", "content": text}))
        results: list[bytes] = []
        files: list[Text | Attachment] = []
        for result in message.tool_results:
            id = self._quirks.call_id(result.id)
            answer = {"role": "tool", "tool_call_id": id, "content": output_of(result)}
            results.append(dump_json(answer))
            if result.attachments:
                files += [Text(f"Attached to the result of call {id}:"), *result.attachments]
        own = [part for part in message.parts if isinstance(part, Text | Attachment)]
        return _Encoded(b",".join(results), self._user(files), self._user(own))

    def _user(self, parts: Sequence[Text | Attachment]) -> bytes:
        if not parts:
            return b""
        content: Any = [
            {"type": "text", "text": p.text} if isinstance(p, Text) else self._attachment(p)
            for p in parts
        ]
        if all(part["type"] == "text" for part in content):  # some servers take only a string
            content = "\n".join([part["text"] for part in content])
        return dump_json({"role": "user", "content": content})

    def _reply(self, message: Message) -> bytes:
        text, calls = text_only(message, self._provider), message.tool_calls
        if not (calls or text.strip()):
            return b""
        reply: dict[str, Any] = {"role": "assistant", "content": text or self._quirks.empty_content}
        if self._quirks.needs_reasoning:
            reply["reasoning_content"] = ""
        for part in message.parts:
            if isinstance(part, Reasoning) and (data := part.data_for(self._provider)):
                reply |= _reasoning(part.text, data, text)
        if calls:
            reply["tool_calls"] = [self._call(call) for call in calls]
        return dump_json(reply)

    def _call(self, call: ToolCall) -> dict[str, Any]:
        arguments = dump_json(dict(call.arguments)).decode()
        function = {"name": ToolNames.alias(call.tool), "arguments": arguments}
        wire = {"id": self._quirks.call_id(call.id), "type": "function", "function": function}
        if extra := (call.data_for(self._provider) or {}).get("extra_content"):
            wire["extra_content"] = extra
        return wire


chat_encoder = lru_cache(64)(ChatEncoder)


def _tool(tool: ToolDescriptor) -> dict[str, Any]:
    function = {
        "name": ToolNames.alias(tool.name),
        "description": tool.description,
        "parameters": parameters_of(tool.schema),
    }
    return {"type": "function", "function": function}


def _reasoning(thought: str, data: Mapping[str, Any], text: str) -> dict[str, Any]:
    """Reasoning goes back in the form in which it came."""
    if "reasoning_details" in data:
        return {"reasoning_details": data["reasoning_details"]}
    if data.get("tagged"):
        return {"content": join_thought(thought, text)}
    if data.get("field") == "thinking":
        chunk = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
        if "signature" in data:
            chunk["signature"] = data["signature"]
        return {"content": [chunk, {"type": "text", "text": text}] if text else [chunk]}
    return {data["field"]: thought} if "field" in data else {}


def _in_strict_turns(items: list[bytes]) -> list[bytes]:
    turns = [b""]
    for item in items:
        if item.startswith((_USER, _SYSTEM)) and turns[-1].startswith(b'{"role":"tool"'):
            turns.append(_ACKNOWLEDGEMENT)
        if item.startswith(_SYSTEM) and turns[-1].startswith(b'{"role":"assistant"'):
            item = _USER + item.removeprefix(_SYSTEM)
        turns.append(item)
    if turns[-1].startswith(b'{"role":"assistant"'):
        turns.append(b'{"role":"user","content":"Go on."}')
    elif turns[-1].startswith(_SYSTEM):
        turns[-1] = _USER + turns[-1].removeprefix(_SYSTEM)
    return turns[1:]
