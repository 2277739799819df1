"""A client that follows a script."""

from __future__ import annotations

import inspect
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeAlias

import attrs

from koog import LLMClient, LLModel, LLMProvider, Message, Prompt, ToolCall, ToolDescriptor
from koog.errors import ConfigError
from koog.llm import ModerationResult, StreamChunk, TextDelta


@attrs.frozen
class MockRequest:
    """What a `MockClient` was asked."""

    prompt: Prompt
    model: LLModel
    tools: tuple[ToolDescriptor, ...]

    @property
    def messages(self) -> tuple[Message, ...]:
        """The prompt's messages."""
        return self.prompt.messages


Reply: TypeAlias = str | ToolCall | Sequence[str | ToolCall] | Message | BaseException
Responder: TypeAlias = Callable[[MockRequest], Reply | Awaitable[Reply]]


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Write a tool call for a script. The agent gives it an id."""
    return ToolCall("", tool, arguments)


class MockClient(LLMClient):
    """Gives scripted replies in order, and keeps what it was asked in `requests`.

    Args:
        script: The replies, or one function that answers every request. A reply is text, a call, a
            list of those, a `Message`, an exception to raise, or a function that returns one.
        provider: The provider that it stands in for.
        moderation: What `moderate` returns. Without it, moderation is unsupported.
    """

    def __init__(
        self,
        script: Iterable[Reply | Responder] | Responder = (),
        *,
        provider: LLMProvider | str = "mock",
        moderation: ModerationResult | Callable[[Prompt], ModerationResult] | None = None,
    ) -> None:
        self.provider = LLMProvider(provider) if isinstance(provider, str) else provider
        self.requests: list[MockRequest] = []
        self._always = script if callable(script) else None
        self._script = iter(
            () if callable(script) else [script] if isinstance(script, str) else script
        )
        self._moderation = moderation

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        self.requests.append(MockRequest(prompt, model, tuple(tools)))
        return await self._next(self.requests[-1])

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        self.requests.append(request := MockRequest(prompt, model, tuple(tools)))
        return [await self._next(request) for _ in range(prompt.params.number_of_choices or 1)]

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        """Yield the next reply, with its text a word at a time."""
        async for chunk in super().stream(prompt, model, tools):
            if isinstance(chunk, TextDelta):
                for word in re.findall(r"\S+\s*|\s+", chunk.token):
                    yield TextDelta(word)
            else:
                yield chunk

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        if self._moderation is None:
            return await super().moderate(prompt, model)
        return self._moderation(prompt) if callable(self._moderation) else self._moderation

    async def _next(self, request: MockRequest) -> Message:
        reply: Any = self._always or next(self._script, None)
        if reply is None:
            raise ConfigError(f"The script has no reply for request {len(self.requests)}. Add one.")
        if callable(reply):
            reply = reply(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Message):
            return reply
        return Message.assistant(*([reply] if isinstance(reply, str | ToolCall) else reply))
