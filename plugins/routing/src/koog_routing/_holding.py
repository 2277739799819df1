"""Keeping a streamed reply from its listeners until it has been reviewed.

The kernel publishes each chunk as the client yields it, before any interceptor sees the reply. So
the review has to happen inside the client, which then streams only what came out of the review.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TypeAlias

import attrs

from koog import LLMClient, LLModel, Message, Prompt, ToolDescriptor
from koog.llm import DelegatingClient, StreamAccumulator, StreamChunk
from koog.run import ModelRequest, Proceed

Review: TypeAlias = Callable[[Message], Awaitable[Message]]
"""Returns the reply as it may be shown, or raises."""


async def ask_holding_back(
    request: ModelRequest, proceed: Proceed[ModelRequest, Message], review: Review
) -> Message:
    """Do what `review(await proceed(request))` does, but let no chunk out before the review."""
    hold = _Hold(review)
    fields = attrs.asdict(request, recurse=False)
    fields["holds"] = (hold, *fields.get("holds", ()))
    reply = await proceed(_HeldRequest(**fields))
    if hold.objection:
        raise hold.objection
    if hold.released and _content(hold.released) == _content(reply):
        return reply
    return await review(reply)  # it was not streamed, or an interceptor has changed it since


@attrs.define(eq=False)
class _Hold:
    review: Review
    released: Message | None = None
    objection: Exception | None = None

    async def screen(self, reply: Message) -> Message:
        self.objection = None
        try:
            return await self.review(reply)
        except Exception as error:
            # Raised here, it would pass for the provider's failure, and the cost would be lost.
            self.objection = error
            return attrs.evolve(reply, parts=())


class _HoldingClient(DelegatingClient):
    def __init__(self, inner: LLMClient, holds: Sequence[_Hold]) -> None:
        super().__init__(inner.inner if isinstance(inner, _HoldingClient) else inner)
        self._holds = holds

    async def stream(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> AsyncGenerator[StreamChunk, None]:
        # Still asked for as a stream, so that a long reply does not time out.
        accumulator = StreamAccumulator()
        async with aclosing(self.inner.stream(prompt, model, tools)) as chunks:
            async for chunk in chunks:
                accumulator.push(chunk)
        reply = accumulator.to_message()
        for hold in self._holds:
            reply = await hold.screen(reply)
        for hold in self._holds:
            hold.released = reply
        async for chunk in _Finished(reply).stream(prompt, model):
            yield chunk


class _Finished(LLMClient):
    """Has a reply already, and streams it as any client does that cannot stream."""

    def __init__(self, reply: Message) -> None:
        self._reply = reply

    async def execute(
        self, prompt: Prompt, model: LLModel, tools: Sequence[ToolDescriptor] = ()
    ) -> Message:
        return self._reply


@attrs.frozen
class _HeldRequest(ModelRequest):
    """Stays held when a later interceptor, such as `Fallback`, gives it another client."""

    holds: tuple[_Hold, ...] = attrs.field(kw_only=True, repr=False)
    """The innermost interceptor's first."""

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "client", _HoldingClient(self.client, self.holds))


def _content(reply: Message) -> object:
    return reply.text, [(call.tool, call.arguments) for call in reply.tool_calls]
