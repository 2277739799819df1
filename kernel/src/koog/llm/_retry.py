"""Trying again after a transient failure."""

from __future__ import annotations

import asyncio
import itertools
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from random import Random
from typing import Annotated, Any, TypeVar, cast

import attrs

from koog._frozen import frozen
from koog._support import check_keys, get_logger
from koog.errors import ConfigError, ProviderError
from koog.llm._client import DelegatingClient, LLMClient, ModerationResult
from koog.llm._model import LLModel
from koog.llm._stream import StreamChunk
from koog.plugins import Bounds, checked
from koog.prompt import Message, Prompt, Usage
from koog.tools import ToolDescriptor

T = TypeVar("T")


@frozen
class RetryPattern:
    """Marks more errors as transient: text in the message, in any case, or an HTTP status."""

    match: str | int

    def matches(self, message: str) -> bool:
        """Whether `message` holds the text, or the status as a whole number."""
        if isinstance(self.match, int):
            return re.search(rf"\b{self.match}\b", message) is not None
        return self.match.casefold() in message.casefold()


_Amount = Annotated[float, Bounds(ge=0)]


def _as_patterns(patterns: Sequence[RetryPattern | str | int]) -> Sequence[RetryPattern]:
    if all(isinstance(each, RetryPattern) for each in patterns):
        return cast(Sequence[RetryPattern], patterns)
    return [each if isinstance(each, RetryPattern) else RetryPattern(each) for each in patterns]


@checked
@frozen(kw_only=True)
class RetryConfig:
    """How retries are paced. Times are in seconds."""

    max_attempts: Annotated[float, Bounds(ge=1)] = 3
    """The first attempt counts."""
    initial_delay: _Amount = 1.0
    max_delay: _Amount = 30.0
    backoff_multiplier: _Amount = 2.0
    jitter_factor: _Amount = 0.1
    max_retry_after: _Amount = 120.0
    """A server that asks for a longer wait than this is not tried again."""
    patterns: Sequence[RetryPattern] = attrs.field(default=(), converter=_as_patterns)

    @classmethod
    def of(cls, setting: RetryConfig | bool | Mapping[str, Any] | None) -> RetryConfig:
        """Read a provider's `retry` option: a config, on or off, or a table of these fields."""
        if isinstance(setting, RetryConfig):
            return setting
        if isinstance(setting, bool | None):
            return cls.disabled() if setting is False else cls()
        if not isinstance(setting, Mapping):
            raise ConfigError("retry must be true, false, or a table such as { max_attempts = 5 }.")
        check_keys(setting, attrs.fields_dict(cls), "retry")
        return cls(**setting)

    @classmethod
    def disabled(cls) -> RetryConfig:
        """One attempt."""
        return cls(max_attempts=1)

    def matches(self, message: str) -> bool:
        """Whether any of the patterns claims `message`."""
        return any(pattern.matches(message) for pattern in self.patterns)

    def delay(self, attempt: int) -> float:
        """The wait before retry number `attempt`, counted from 1, before jitter."""
        growth = self.backoff_multiplier ** min(attempt - 1, 64)
        return min(self.initial_delay * growth, self.max_delay)


class RetryingClient(DelegatingClient):
    """Retries errors that are `retryable` or match a pattern, and honours `Retry-After`.

    A stream is retried only until its first chunk is delivered.

    Args:
        inner: The client to retry.
        config: The pace.
        retryable: Replaces the test of which errors are transient.
        wait: Replaces `asyncio.sleep`.
        seed: Seeds the jitter.
    """

    def __init__(
        self,
        inner: LLMClient,
        config: RetryConfig | None = None,
        *,
        retryable: Callable[[Exception], bool] | None = None,
        wait: Callable[[float], Awaitable[object]] = asyncio.sleep,
        seed: int | None = None,
    ) -> None:
        super().__init__(inner)
        self._config = config or RetryConfig()
        self._retryable = retryable or self._is_transient
        self._wait = wait
        self._random = Random(seed)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return await self._retry(lambda: self.inner.execute(prompt, model, tools))

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        return await self._retry(lambda: self.inner.execute_multiple(prompt, model, tools))

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        return await self._retry(lambda: self.inner.moderate(prompt, model))

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        return await self._retry(lambda: self.inner.embed(texts, model))

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        for attempt in itertools.count(1):
            delivered = False
            try:
                async with aclosing(self.inner.stream(prompt, model, tools)) as chunks:
                    async for chunk in chunks:
                        # A running total is replaced by the next one, so it commits us to nothing.
                        delivered = delivered or not isinstance(chunk, Usage)
                        yield chunk
                return
            except Exception as error:
                if delivered or not await self._pause(error, attempt):
                    raise

    async def _retry(self, call: Callable[[], Awaitable[T]]) -> T:
        attempt = 0
        while True:
            try:
                return await call()
            except Exception as error:
                if not await self._pause(error, attempt := attempt + 1):
                    raise

    def _is_transient(self, error: Exception) -> bool:
        return (isinstance(error, ProviderError) and error.retryable) or self._config.matches(
            str(error)
        )

    async def _pause(self, error: Exception, attempt: int) -> bool:
        """Wait for the next attempt, if there is to be one."""
        config = self._config
        if attempt >= config.max_attempts or not self._retryable(error):
            return False
        delay = error.retry_after if isinstance(error, ProviderError) else None
        if delay is None:
            delay = config.delay(attempt) * (1 + self._random.uniform(-1, 1) * config.jitter_factor)
        elif delay > config.max_retry_after:
            return False
        get_logger("llm").info(
            "retrying", provider=self.provider.id, error=type(error).__name__, seconds=delay
        )
        await self._wait(delay)
        return True
