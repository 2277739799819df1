"""A run that can be listened to."""

from __future__ import annotations

import asyncio
import copy
import weakref
from collections import defaultdict
from collections.abc import AsyncIterator, Generator
from typing import Any, Generic, Self, TypeVar

from koog._loops import spawn, uninterrupted
from koog.agent._turn import Turn
from koog.errors import AgentError, ConfigError, RunCancelled
from koog.graph._drafts import NO_DRAFT, Drafts
from koog.graph._find_json import find_json
from koog.journal import EntryPath
from koog.llm import TextDelta
from koog.prompt import Message
from koog.run import (
    ModelCallStarted,
    ModelResponseReceived,
    StreamChunkReceived,
    TurnCompleted,
    TurnEvent,
    TurnFailed,
    TurnPaused,
    TurnResult,
)
from koog.run._emitter import Emitter, EventQueue

T_co = TypeVar("T_co", covariant=True)


class Run(Generic[T_co]):
    """A run in progress, from `agent.stream` or `agent.start`.

    Entering it, or awaiting a started one, waits until its input is stored, and raises what kept
    that from happening, such as `SessionBusy`. Iterating yields its events, and then raises its
    error if it has one.
    """

    def __init__(self, turn: Turn, *, detached: bool) -> None:
        self._turn = turn
        self._detached = detached
        self._events = EventQueue(lossy=detached)
        self._listeners: weakref.WeakSet[EventQueue] = weakref.WeakSet()
        self._admitted = asyncio.Event()
        self._task: asyncio.Task[TurnResult[T_co]] | None = None
        self._was_admitted = False
        self._is_ending = False
        """The outcome is being told, so cancelling now would only hide it."""
        self._was_reported = False
        turn.on_admitted = self._admit
        if detached:
            self._begin()

    @property
    def session_id(self) -> str:
        """The session's id. A run without a session has a random one, which a pause keeps."""
        return self._turn.journal.session

    @property
    def run_id(self) -> str:
        """The run's id, once it has been admitted."""
        return self._turn.run_id

    @property
    def request_id(self) -> str | None:
        """What a repeat of its request is known by, once it has been admitted."""
        return self._turn.request_id

    @property
    def done(self) -> bool:
        """Whether the run has ended, in any way."""
        return self._task is not None and self._task.done()

    @property
    def result(self) -> TurnResult[T_co]:
        """The result of a finished run. This raises the run's error if it has one."""
        if self._task is None or not self._task.done():
            raise AgentError("The run has not finished. Iterate over it, or await run.wait().")
        self._was_reported = True
        if self._task.cancelled():
            raise RunCancelled("The run was cancelled before it had an answer.")
        return self._task.result()

    async def wait(self) -> TurnResult[T_co]:
        """Wait for the end, and return the result."""
        if not self._detached:
            async for _ in self:
                pass
        await asyncio.wait([self._begin()])
        return self.result

    def stop(self) -> None:
        """Stop at the next node boundary, from where the run can be resumed."""
        self._turn.handle.stop()

    async def cancel(self) -> None:
        """Cancel the run now, and wait until its session is free."""
        task = self._task
        if task and not task.done():
            if not self._is_ending:
                task.cancel()
            await uninterrupted(asyncio.wait([task]))

    async def text(self) -> AsyncIterator[str]:
        """Yield the main conversation's text as it arrives, or the answer whole if it did not."""
        streamed_paths: set[str] = set()
        unstreamed: Message | None = None
        async for event in self:
            where = event.scope
            if where.thread:
                continue
            if type(event) is StreamChunkReceived and type(event.chunk) is TextDelta:
                streamed_paths.add(where.path)
                yield event.chunk.token
            elif type(event) is ModelResponseReceived and where.path not in streamed_paths:
                if not EntryPath(where.path).is_by_interceptor:
                    unstreamed = event.message
        if (not streamed_paths or self.result.message == unstreamed) and self.result.text:
            yield self.result.text

    async def partial(self) -> AsyncIterator[Any]:
        """Yield a typed answer as it grows, as plain JSON that is not checked yet.

        The last is the whole answer. If the model has to fix its answer, the drafts start over.
        """
        schema = self._turn.output.schema
        if schema is None:
            raise ConfigError("Only a typed answer has drafts. Pass output=, or use run.text().")
        replies: defaultdict[str, Drafts] = defaultdict(Drafts)
        last: Any = {}  # which tells nothing yet, and may be only a wrapper
        async for event in self:
            if type(event) is StreamChunkReceived and type(event.chunk) is TextDelta:
                if not event.scope.thread:
                    draft = schema._unwrapped(replies[event.scope.path].add(event.chunk.token))
                    if draft is not NO_DRAFT and draft not in ({}, last):
                        last = draft
                        yield copy.deepcopy(draft)
        whole = schema._unwrapped(find_json(self.result.text))
        if whole != last or whole == {}:
            yield whole

    async def __aiter__(self) -> AsyncIterator[TurnEvent]:
        if self._task is None:
            raise AgentError("Enter the run first: async with agent.stream(…) as run.")
        queue = self._events
        if self._detached:
            queue = queue.copy()
            self._listeners.add(queue)
        async for event in queue:
            yield event
        _ = self.result

    def __await__(self) -> Generator[Any, None, Self]:
        if not self._detached:  # nothing would end it if its listener left
            raise AgentError("Use async with agent.stream(…) as run, or await agent.start(…).")
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        self._begin()
        try:
            await self._admitted.wait()
        except asyncio.CancelledError:
            if not self._detached:
                await self.cancel()
            raise
        if not self._was_admitted:
            _ = self.result
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self._detached:
            return
        await self.cancel()
        if kind is None and not self._was_reported and not self._begin().cancelled():
            _ = self.result  # an error that the loop did not get to must not go unseen

    def _begin(self) -> asyncio.Task[TurnResult[T_co]]:
        if self._task is None:
            asyncio.get_running_loop()  # raises before a coroutine is made
            self._task = spawn(self._execute())
            self._task.add_done_callback(self._finish)
        return self._task

    async def _execute(self) -> TurnResult[T_co]:
        pace = None if self._detached else self._events
        return await self._turn.execute(Emitter(self._turn.wiring.observers, self._hear, pace))

    def _admit(self) -> None:
        self._was_admitted = True
        self._admitted.set()

    def _hear(self, event: TurnEvent) -> None:
        if type(event) in (TurnCompleted, TurnPaused, TurnFailed):
            self._is_ending = True
        if not self._detached:
            self._events.put(event)
            return
        for queue in self._listeners:
            queue.put(event)
        if type(event) is not ModelCallStarted:  # keeping every prompt would take quadratic memory
            self._events.put(event)

    def _finish(self, task: asyncio.Task[TurnResult[T_co]]) -> None:
        if not task.cancelled():
            task.exception()  # it is ours to report, through `result`
        for queue in (self._events, *self._listeners):
            queue.close()
        self._admitted.set()
