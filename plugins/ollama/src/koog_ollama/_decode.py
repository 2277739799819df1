"""Reading a reply. A plain one has the shape of a stream's last line, so one decoder reads both."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from operator import index
from typing import Any

from koog import LLModel, LLMProvider, Message, Role, ToolCall, Usage
from koog.errors import ProviderUnavailable, ResponseError
from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta, ToolNames
from koog.prompt import FinishReason, MessagePart, ProviderData, Reasoning, Text
from koog_ollama._encode import PROVIDER

_OURS = ProviderData(PROVIDER, {"replay": True})
_CAPABILITIES = {
    "completion": ("completion", "temperature", "schema_json_basic", "schema_json_standard"),
    "tools": ("tools",),
    "vision": ("vision",),
    "thinking": ("thinking",),
    "embedding": ("embed",),
}


class ReplyDecoder:
    """Feed it the lines of one reply."""

    def __init__(self, names: ToolNames) -> None:
        self._names = names
        self._thinking: list[str] = []
        self._text: list[str] = []
        self._calls: list[ToolCall] = []
        self._last: Mapping[str, Any] | None = None

    def feed(self, line: Mapping[str, Any]) -> Iterator[StreamChunk]:
        message = line.get("message") or {}
        if thought := _text(message, "thinking"):
            self._thinking.append(thought)
            yield ReasoningDelta(thought)
        if text := _text(message, "content"):
            self._text.append(text)
            yield TextDelta(text)
        for wire in message.get("tool_calls") or ():
            id, function = _text(wire, "id") or f"call_{os.urandom(10).hex()}", wire["function"]
            name = self._names.real(_text(function, "name"))
            call = ToolCall.parse(id, name, function.get("arguments"))
            yield ToolCallDelta(len(self._calls), id, name, json.dumps(call.arguments))
            self._calls.append(call)
        if line.get("done"):
            self._last = line

    @property
    def is_finished(self) -> bool:
        return self._last is not None

    def message(self, model: LLModel) -> Message:
        if (last := self._last) is None:
            raise ProviderUnavailable("Ollama's reply ended before it was finished.")
        reason = _text(last, "done_reason") or FinishReason.STOP
        if reason in ("load", "unload"):
            raise ResponseError("Ollama got no messages, so it gave no reply. Send it some text.")
        if self._calls and reason == FinishReason.STOP:
            reason = FinishReason.TOOL_CALLS
        parts: list[MessagePart] = []
        parts += [Reasoning("".join(self._thinking), provider_data=_OURS)] if self._thinking else []
        parts += [Text("".join(self._text))] if self._text else []
        counts = [index(last.get(key) or 0) for key in ("prompt_eval_count", "eval_count")]
        if min(counts) < 0:
            raise ValueError("a token count is negative")
        usage = Usage(*counts) if any(counts) else None
        return Message(Role.ASSISTANT, [*parts, *self._calls], reason, usage, str(model))


def decode_model(provider: LLMProvider, id: str, shown: Mapping[str, Any]) -> LLModel:
    """Read `/api/show`. The window is the one that the Modelfile sets, not the trained one."""
    listed = shown.get("capabilities")
    can = [each for name in listed for each in _CAPABILITIES.get(name, ())] if listed else None
    window = re.search(r"^num_ctx\s+(\d+)", _text(shown, "parameters"), re.MULTILINE)
    return LLModel(provider, id, can, int(window[1]) if window else None)


def _text(holder: Mapping[str, Any], key: str) -> str:
    value = holder.get(key) or ""
    if not isinstance(value, str):
        raise TypeError(f"{key} is not text")
    return value
