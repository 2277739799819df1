"""Reading a reply. A plain one has the shape of a stream's frame, so one decoder reads both."""

import base64
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import index
from typing import Any

import attrs

from koog import Attachment, LLModel, Message, Role, ToolCall, ToolDescriptor, Usage
from koog.errors import ProviderUnavailable, ResponseError
from koog.llm import ReasoningDelta, StreamChunk, TextDelta, ToolCallDelta, ToolNames
from koog.prompt import FinishReason, MessagePart, Opaque, ProviderData, Reasoning, Text
from koog.provider import ReportedError
from koog_google._contents import PROVIDER, SIGNATURE
from koog_google._grounding import Grounding
from koog_google._thinking import is_before_3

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

    def __init__(
        self,
        tools: Sequence[ToolDescriptor],
        resumes: int = 0,
        *,
        choice: int = 0,
        issuer: str = PROVIDER,
    ) -> None:
        self._tools = tools
        self._names = ToolNames(tools)
        self._resumes = resumes
        self._choice = choice
        self._issuer = issuer
        self._grounding = Grounding()
        self._code_executions = 0
        self._tool_tokens = 0
        self._parts: list[MessagePart] = []
        self._calls = 0
        self._usage: list[Usage | None] = [None]
        self._reason: str | None = None
        self._token: str | None = None

    def feed(self, frame: Mapping[str, Any]) -> list[StreamChunk]:
        if frame.get("error"):
            raise ReportedError(frame)
        chunks: list[StreamChunk] = []
        if usage := frame.get("usageMetadata"):  # a running total within one request
            self._usage[-1] = _usage(usage)
            self._tool_tokens = usage.get("toolUsePromptTokenCount") or 0
        if (frame.get("promptFeedback") or {}).get("blockReason"):
            self._reason = "SAFETY"
        for at, candidate in enumerate(frame.get("candidates") or ()):
            if candidate.get("index", at) != self._choice:
                continue
            if (reason := candidate.get("finishReason")) not in (None, "FINISH_REASON_UNSPECIFIED"):
                self._reason = _string(reason)
            self._token = candidate.get("continuationToken") or self._token
            if "groundingMetadata" in candidate:
                self._grounding.add(candidate["groundingMetadata"] or {})
            for wire in (candidate.get("content") or {}).get("parts") or ():
                self._parts.append(part := self._part(wire))
                if isinstance(part, ToolCall):
                    arguments = json.dumps(part.arguments)
                    chunks.append(ToolCallDelta(self._calls, part.id, part.tool, arguments))
                    self._calls += 1
                elif isinstance(part, Text | Reasoning) and part.text:
                    kind = TextDelta if isinstance(part, Text) else ReasoningDelta
                    chunks.append(kind(part.text))
                elif "executableCode" in wire:
                    self._code_executions += 1
        return chunks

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
        reason = _REASONS.get(self._reason)
        if self._reason == "UNEXPECTED_TOOL_CALL" and self._calls_only_unknown_tools():
            reason = FinishReason.TOOL_CALLS  # the run tells the model so, which a retry would not
        if reason is None:
            raise ResponseError(
                f"Gemini gave up on its reply ({self._reason[:80]!r}). "
                "Try again, or simplify the request and its tools.",
                retryable=self._reason in _WORTH_A_RETRY,
            )
        if self._calls and reason is FinishReason.STOP:
            reason = FinishReason.TOOL_CALLS
        parts = list(_joined(self._parts))
        text = "".join([part.text for part in parts if isinstance(part, Text)])
        parts += self._grounding.citations(text)
        return Message(Role.ASSISTANT, parts, reason, self._total(model), str(model))

    def _calls_only_unknown_tools(self) -> bool:
        called = {part.tool for part in self._parts if isinstance(part, ToolCall)}
        return bool(called) and called.isdisjoint(tool.name for tool in self._tools)

    def _total(self, model: LLModel) -> Usage | None:
        counted = [usage for usage in self._usage if usage]
        if not counted:
            return None
        total = sum(counted, Usage())
        searches = len(self._grounding.queries)
        if is_before_3(model):  # these are billed for the request, however many queries it made
            searches = min(searches, 1)
        # The window holds the prompt once, and not what Google's tools read on the way.
        kept = counted[-1].input_tokens - self._tool_tokens + total.output_tokens
        return attrs.evolve(
            total,
            web_searches=searches,
            code_executions=self._code_executions,
            context_tokens=0 if kept == total.total_tokens else kept,
        )

    def _part(self, wire: Mapping[str, Any]) -> MessagePart:
        signature = wire.get(SIGNATURE)
        data = ProviderData(self._issuer, {SIGNATURE: _string(signature)}) if signature else None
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
        return Opaque(provider_data=ProviderData(self._issuer, wire))


def require_reply(reply: Any) -> Any:
    """A frame of a stream may hold nothing, but a whole reply may not."""
    if not reply.keys() & {"candidates", "promptFeedback", "usageMetadata", "error"}:
        raise KeyError("candidates")
    return reply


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
