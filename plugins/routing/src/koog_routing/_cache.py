"""A bounded cache of replies."""

import asyncio
import hashlib
import json
import math
import threading
import time
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager
from typing import Annotated, Any

import attrs

from koog.errors import ProviderError
from koog.llm import (
    DelegatingClient,
    Finish,
    LLMClient,
    LLModel,
    StreamAccumulator,
    StreamChunk,
)
from koog.plugins import Bounds, checked
from koog.prompt import FinishReason, Message, Prompt, Usage
from koog.tools import ToolDescriptor

_WHOLE = None, FinishReason.STOP, FinishReason.TOOL_CALLS


@attrs.define
class _Ticket:
    """The reply if there is one already. Otherwise its holder asks the model and fills it in."""

    reply: Message | None = None


@attrs.define
class _Replay(LLMClient):
    """Gives one reply, which the default `stream` turns into chunks."""

    reply: Message

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return self.reply


@checked
class CachingClient(DelegatingClient):
    """Answers a repeated request from memory. Concurrent identical requests share one call.

    The key is the messages, the parameters, the model and the tools. A reply that cost nothing
    reports zero usage. Errors, refusals, cut-off replies and several choices are never kept.

    Args:
        inner: The client to ask.
        max_size: The most replies kept. The least recently used goes first.
        ttl: The seconds for which a reply is kept. By default there is no limit.
    """

    def __init__(
        self,
        inner: LLMClient,
        *,
        max_size: Annotated[int, Bounds(ge=1)] = 1024,
        ttl: Annotated[float, Bounds(gt=0)] | None = None,
    ) -> None:
        super().__init__(inner)
        self._max_size, self._ttl = max_size, ttl or math.inf
        self._kept: OrderedDict[bytes, tuple[float, Message]] = OrderedDict()
        self._asked: dict[bytes, Future[Message | ProviderError | None]] = {}
        self._lock = threading.RLock()

    def size(self) -> int:
        """The number of replies held."""
        return len(self._kept)

    def clear(self) -> None:
        """Forget every reply."""
        with self._lock:
            self._kept.clear()

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        async with self._ticket(_key(prompt, model, tools)) as ticket:
            ticket.reply = ticket.reply or await self.inner.execute(prompt, model, tools)
            return ticket.reply

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        rest: list[StreamChunk] = []
        async with self._ticket(_key(prompt, model, tools)) as ticket:
            if ticket.reply:
                rest += [chunk async for chunk in _Replay(ticket.reply).stream(prompt, model)]
            else:
                whole = StreamAccumulator()
                async with aclosing(self.inner.stream(prompt, model, tools)) as chunks:
                    async for chunk in chunks:
                        whole.push(chunk)
                        if isinstance(chunk, Finish):
                            rest.append(chunk)  # held back, since a reader may stop at it
                        else:
                            yield chunk
                ticket.reply = whole.to_message()
        for chunk in rest:
            yield chunk

    @asynccontextmanager
    async def _ticket(self, key: bytes) -> AsyncIterator[_Ticket]:
        found = await self._find(key)
        if isinstance(found, Message):
            yield _Ticket(found)
            return
        ticket = _Ticket()
        outcome: Message | ProviderError | None = None
        try:
            yield ticket
            outcome = ticket.reply and attrs.evolve(ticket.reply, usage=Usage())
        except ProviderError as error:
            outcome = error
            raise
        finally:
            with self._lock:
                del self._asked[key]
                if isinstance(outcome, Message) and _is_sound(outcome):
                    self._kept[key] = time.monotonic() + self._ttl, outcome
                    if len(self._kept) > self._max_size:
                        self._kept.popitem(last=False)
            found.set_result(outcome)

    async def _find(self, key: bytes) -> Message | Future[Message | ProviderError | None]:
        """Return the reply, or the promise to get it that others will wait on."""
        while True:
            with self._lock:
                if (held := self._kept.pop(key, None)) and held[0] > time.monotonic():
                    self._kept[key] = held
                    return held[1]
                if (promise := self._asked.get(key)) is None:
                    promise = self._asked[key] = Future()
                    promise.set_running_or_notify_cancel()  # so that no waiter can cancel it
                    return promise
            outcome = await asyncio.wrap_future(promise)
            if isinstance(outcome, ProviderError):
                raise outcome
            if outcome:  # if its caller gave up, one of those who waited asks instead
                return outcome


def _is_sound(reply: Message) -> bool:
    is_whole = bool(reply.parts) and reply.finish_reason in _WHOLE
    return is_whole and not any(call.problem for call in reply.tool_calls)


def _digest(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, default=repr).encode()).digest()


def _content(message: Message) -> bytes:
    return _digest([message.role, message.to_json()["parts"]])


def _key(prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor]) -> bytes:
    params = prompt.params
    offered = [attrs.asdict(tool) for tool in tools]
    settings = _digest([str(model), type(params), attrs.asdict(params), offered])
    messages = [message.encoded(_content, _content) for message in prompt.messages]
    return hashlib.sha256(b"".join([settings, *messages])).digest()
