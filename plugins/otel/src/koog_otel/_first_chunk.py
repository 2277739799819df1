"""Timing a streamed reply. An interceptor sees only the whole reply, so this wraps the client."""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any

from koog import LLMClient, LLModel, Prompt, ToolDescriptor
from koog.llm import DelegatingClient, StreamChunk


class FirstChunkTimer(DelegatingClient):
    """Tells `report` how many seconds the first chunk of each stream took."""

    def __init__(self, inner: LLMClient, report: Callable[[float], None]) -> None:
        super().__init__(inner)
        self._report = report

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        asked = time.monotonic()
        is_first = True
        async with aclosing(self.inner.stream(prompt, model, tools)) as chunks:
            async for chunk in chunks:
                if is_first:
                    is_first = False
                    self._report(time.monotonic() - asked)
                yield chunk

    def __getattr__(self, name: str) -> Any:
        """Later interceptors get this as `request.client`, and may use what only theirs has."""
        return getattr(self.inner, name)
