"""The SDK's handler around a user's own executor, with a limit and a drain."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import Event, EventQueue
from a2a.server.tasks import TaskStore
from a2a.types import AgentCard, SendMessageRequest
from a2a.utils.errors import InternalError

from koog import ConfigError
from koog_a2a._handler import Handler
from koog_a2a._push import Pusher

_IDLE_SECONDS = 60  # after which a task that waits for input is only in the store


class _Counted(AgentExecutor):
    def __init__(self, executor: AgentExecutor, limit: int) -> None:
        self._executor, self._limit = executor, limit
        self._count, self.is_draining = 0, False
        self.idle = asyncio.Event()
        self.idle.set()

    def check_room(self) -> None:
        if self.is_draining:
            raise InternalError("The server is shutting down. Try again.")
        if self._count >= self._limit:
            raise InternalError(f"The server has {self._limit:,} runs in progress. Try again.")

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        self.check_room()  # again, for requests that arrived together
        self._count += 1
        self.idle.clear()
        try:
            await self._executor.execute(context, event_queue)
        finally:
            self._count -= 1
            if not self._count:
                self.idle.set()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await self._executor.cancel(context, event_queue)


class ExecutorHandler(Handler):
    def __init__(
        self,
        executor: AgentExecutor,
        tasks: TaskStore,
        card: AgentCard,
        pusher: Pusher,
        *,
        max_runs: int,
        drain_seconds: float,
    ) -> None:
        if type(max_runs) is not int or type(drain_seconds) not in (int, float) or max_runs < 1:
            raise ConfigError("max_runs is a whole number above zero, and drain_seconds a number.")
        self._counted, self._drain_seconds = _Counted(executor, max_runs), drain_seconds
        super().__init__(
            self._counted,
            tasks,
            card,
            push_config_store=pusher.configs,
            push_sender=pusher,
            push_url_validator=pusher.check,
            interrupted_task_timeout=_IDLE_SECONDS,
        )

    def open(self) -> None:
        self._counted.is_draining = False

    async def drain(self) -> None:
        self._counted.is_draining = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._counted.idle.wait(), self._drain_seconds)

    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Any:
        self._counted.check_room()
        return await super().on_message_send(params, context)

    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        self._counted.check_room()
        async with aclosing(super().on_message_send_stream(params, context)) as events:
            async for event in events:
                yield event
