"""Limits on the rate and the concurrency of requests."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager, nullcontext
from typing import Annotated

from koog.errors import ConfigError
from koog.llm import DelegatingClient, LLMClient, LLModel, ModerationResult, StreamChunk
from koog.plugins import Bounds, checked
from koog.prompt import Message, Prompt
from koog.tools import ToolDescriptor


class _Slots:
    """A fair semaphore that, unlike asyncio's, is shared by every event loop."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.RLock()

    async def __aenter__(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            self._waiting.append(turn := Future[None]())
        try:
            await asyncio.wrap_future(turn)
        except BaseException:
            if not turn.cancel():  # the slot came just as we left
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        with self._lock:
            while self._waiting:
                if (turn := self._waiting.popleft()).set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._free += 1


@checked
class RateLimitedClient(DelegatingClient):
    """Makes requests wait their turn. The limits hold across every event loop in the process.

    Args:
        inner: The client to limit.
        requests: The most requests that start in any `per` seconds.
        per: The length of that window.
        concurrency: The most requests in flight. A stream is in flight until it is closed.
    """

    def __init__(
        self,
        inner: LLMClient,
        *,
        requests: Annotated[int, Bounds(ge=1)] | None = None,
        per: Annotated[float, Bounds(gt=0)] = 60.0,
        concurrency: Annotated[int, Bounds(ge=1)] | None = None,
    ) -> None:
        super().__init__(inner)
        if not (requests or concurrency):
            raise ConfigError("RateLimitedClient needs requests=, concurrency= or both.")
        self._slots = _Slots(concurrency) if concurrency else nullcontext()
        self._door, self._per = _Slots(1), per
        self._starts: deque[float] = deque(maxlen=requests or 0)

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        async with self._turn():
            return await self.inner.execute(prompt, model, tools)

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        async with self._turn(), aclosing(self.inner.stream(prompt, model, tools)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def execute_multiple(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> list[Message]:
        async with self._turn():
            return await self.inner.execute_multiple(prompt, model, tools)

    async def moderate(self, prompt: Prompt, model: LLModel) -> ModerationResult:
        async with self._turn():
            return await self.inner.moderate(prompt, model)

    async def embed(self, texts: Sequence[str], model: LLModel) -> list[list[float]]:
        async with self._turn():
            return await self.inner.embed(texts, model)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._slots:
            if self._starts.maxlen:
                # Nothing is booked ahead, so a caller that gives up costs the others nothing.
                async with self._door:
                    if len(self._starts) == self._starts.maxlen:
                        await asyncio.sleep(self._starts[0] + self._per - time.monotonic())
                    self._starts.append(time.monotonic())
            yield
