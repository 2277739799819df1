"""Reading a reply. A plain one has the shape of a stream's frame, so one decoder reads both."""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import index
from typing import Any

from koog import Attachment, LLModel, Message, Role, ToolCall, Usage
from koog.errors import ProviderUnavailable, ResponseError
from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta, ToolNames
from koog.prompt import FinishReason, MessagePart, Opaque, ProviderData, Reasoning, Text
from koog_google._contents import PROVIDER, SIGNATURE

_FILTERS = (
    "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII IMAGE_SAFETY ESCALATION "
    "IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION PUP_LIMITED_DISABLED MODEL_ARMOR"
)
_REASONS = {
    "STOP": FinishReason.STOP,
    "MAX_TOKENS": FinishReason.LENGTH,
    "CONTINUATION": FinishReason.LENGTH,  # still unfinished when the client stopped resuming it
    **dict.fromkeys(_FILTERS.split(), FinishReason.CONTENT_FILTER),
}
_WORTH_A_RETRY = ("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER")


class ReplyDecoder:
    """Feed it frames. It follows candidate number `choice` through `1 + resumes` requests."""

    def __init__(self, names: ToolNames, resumes: int = 0, *, choice: int = 0) -> None:
        self._names, self._resumes, self._choice = names, resumes, choice
        self._parts: list[MessagePart] = []
        self._calls = 0
        self._usage: list[Usage | None] = [None]
        self._reason: str | None = None
        self._token: str | None = None

    def feed(self, frame: Mapping[str, Any]) -> Iterator[StreamChunk]:
        if usage := frame.get("usageMetadata"):  # a running total within one request
            self._usage[-1] = _usage(usage)
        if (frame.get("promptFeedback") or {}).get("blockReason"):
            self._reason = "SAFETY"
        for at, candidate in enumerate(frame.get("candidates") or ()):
            if candidate.get("index", at) != self._choice:
                continue
            if (reason := candidate.get("finishReason")) not in (None, "FINISH_REASON_UNSPECIFIED"):
                self._reason = _string(reason)
            self._token = candidate.get("continuationToken") or self._token
            for wire in (candidate.get("content") or {}).get("parts") or ():
                self._parts.append(part := self._part(wire))
                if isinstance(part, ToolCall):
                    arguments = json.dumps(part.arguments)
                    yield ToolCallDelta(self._calls, part.id, part.tool, arguments)
                    self._calls += 1
                elif isinstance(part, Text | Reasoning) and part.text:
                    yield (TextDelta if isinstance(part, Text) else ReasoningDelta)(part.text)

    @property
    def is_finished(self) -> bool:
        return self._reason is not None

    def resume(self) -> str | None:
        """If the model wants another request, get ready for its frames and return its token."""
        may_resume = self._reason == "CONTINUATION" and len(self._usage) <= self._resumes
        token = self._token if may_resume else None
        if token:
            self._reason = self._token = None
            self._usage.append(None)
        return token

    def message(self, model: LLModel) -> Message:
        if self._reason is None:
            raise ProviderUnavailable("Gemini's reply ended before it was finished.")
        if (reason := _REASONS.get(self._reason)) is None:
            raise ResponseError(
                f"Gemini gave up on its reply ({self._reason[:80]!r}). "
                "Try again, or simplify the request and its tools.",
                retryable=self._reason in _WORTH_A_RETRY,
            )
        if self._calls and reason is FinishReason.STOP:
            reason = FinishReason.TOOL_CALLS
        counted = [usage for usage in self._usage if usage]
        usage = sum(counted, Usage()) if counted else None
        return Message(Role.ASSISTANT, _joined(self._parts), reason, usage, str(model))

    def _part(self, wire: Mapping[str, Any]) -> MessagePart:
        signature = wire.get(SIGNATURE)
        data = ProviderData(PROVIDER, {SIGNATURE: _string(signature)}) if signature else None
        if "functionCall" in wire:
            call = wire["functionCall"]
            id = _string(call.get("id") or f"call_{os.urandom(10).hex()}")
            name = self._names.real(_string(call.get("name") or ""))
            return ToolCall.parse(id, name, call.get("args"), provider_data=data)
        if "text" in wire or not wire.keys() - {"thought", SIGNATURE}:
            text = _string(wire.get("text") or "")
            return (Reasoning if wire.get("thought") else Text)(text, provider_data=data)
        if "inlineData" in wire and not wire.get("thought"):
            blob = wire["inlineData"]
            # Either alphabet may come, and urlsafe_b64decode is to stop reading the standard one.
            content = base64.b64decode(_string(blob["data"]).replace("-", "+").replace("_", "/"))
            return Attachment(_string(blob["mimeType"]), content, provider_data=data)
        return Opaque(provider_data=ProviderData(PROVIDER, wire))


def _joined(parts: list[MessagePart]) -> Iterator[MessagePart]:
    """Join runs of unsigned text. A signature stays with the part that it came on."""
    for kind, run in groupby(parts, lambda part: None if part.provider_data else type(part)):
        if kind is not Text and kind is not Reasoning:
            yield from run
        elif text := "".join([part.text for part in run if isinstance(part, Text | Reasoning)]):
            yield Text(text) if kind is Text else Reasoning(text)


def _usage(usage: Mapping[str, Any]) -> Usage:
    keys = "prompt", "toolUsePrompt", "candidates", "thoughts", "cachedContent"
    prompt, tools, said, thought, cached = (index(usage.get(f"{k}TokenCount") or 0) for k in keys)
    if min(prompt, tools, said, thought, cached) < 0:
        raise ValueError("a token count is negative")
    return Usage(prompt + tools, said + thought, cached, reasoning_tokens=thought)


def _string(value: object) -> str:
    if isinstance(value, str):
        return value
    raise TypeError(f"a {type(value).__name__} stands where text belongs")
