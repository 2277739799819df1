"""The methods that run an `AIAgent`. A context is a session, and a task is a run.

The SDK's handler answers the rest. Its own way of running cannot take a task up after a restart,
and saves the whole task for every streamed word.
"""

from __future__ import annotations

import asyncio
import contextvars
import uuid
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import validate_request_params
from a2a.server.tasks import TaskStore
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    ListTasksResponse,
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length
from google.protobuf.json_format import MessageToDict

from koog import AIAgent, RunPaused
from koog.errors import SessionNotFound, UnsupportedError
from koog_a2a._card import check_media_types
from koog_a2a._handler import Handler, caller_of, session_of
from koog_a2a._ledger import Ledger
from koog_a2a._messages import is_settled, is_terminal, state_name
from koog_a2a._push import Pusher
from koog_a2a._push_store import check_size
from koog_a2a._records import digest
from koog_a2a._stored_runs import runs_in
from koog_a2a._tasks import Draft, read_input, read_reply, was_sent
from koog_server import Runner, ServedRun

POLL_SECONDS = 1.0


class AgentHandler(Handler):
    def __init__(
        self, agent: AIAgent, tasks: TaskStore, card: AgentCard, pusher: Pusher, **options: Any
    ) -> None:
        no_executor: Any = None  # every method that would use one is replaced here
        push: dict[str, Any] = {
            "push_config_store": pusher.configs,
            "push_url_validator": pusher.check,
        }
        super().__init__(no_executor, tasks, card, **push)
        self._tasks, self._pusher = tasks, pusher
        self._runner = Runner(agent, "a2a", on_end=self._record_end, **options)
        self._ledger = Ledger(agent, tasks, pusher, self._runner)
        self._watching: asyncio.Task[None] | None = None

    def open(self) -> None:
        self._runner.open()
        if self.agent_card.capabilities.push_notifications and self._watching is None:
            with suppress(UnsupportedError):  # only an index can say which sessions have changed
                self._runner.agent.sessions.store.session_index()
                watch = self._ledger.watch()
                self._watching = asyncio.create_task(watch, context=contextvars.Context())

    async def drain(self) -> None:
        watching, self._watching = self._watching, None
        if watching:
            watching.cancel()
        await self._runner.drain()
        if watching:
            await asyncio.wait([watching])

    async def on_get_task(self, params: GetTaskRequest, context: ServerCallContext) -> Task | None:
        task: Task | None = await super().on_get_task(params, context)
        if task and not is_terminal(task):
            return apply_history_length(await self._get(task.id, context), params)
        return task

    async def on_list_tasks(
        self, params: ListTasksRequest, context: ServerCallContext
    ) -> ListTasksResponse:
        page: ListTasksResponse = await super().on_list_tasks(params, context)
        unfinished = [task for task in page.tasks if not is_terminal(task)]
        if any([(await self._get(task.id, context)).status != task.status for task in unfinished]):
            page = await super().on_list_tasks(params, context)
        return page

    @validate_request_params
    async def on_message_send(self, params: SendMessageRequest, context: ServerCallContext) -> Task:
        task, run = await self._send(params, context)
        if run and not params.configuration.return_immediately:
            await run.wait()
            task = await self._get(task.id, context)
        return apply_history_length(task, params.configuration)

    @validate_request_params
    async def on_message_send_stream(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        task, run = await self._send(params, context)
        yield apply_history_length(task, params.configuration)
        if not is_settled(task.status.state):
            async for event in self._updates(task, run, context):
                yield event

    @validate_request_params
    async def on_subscribe_to_task(
        self, params: SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        if is_terminal(task := await self._get(params.id, context)):
            raise errors.UnsupportedOperationError(
                f"The task is {state_name(task)}. Get it instead."
            )
        run = await self._run_of(task, context)
        yield task
        async for event in self._updates(task, run, context):
            yield event

    @validate_request_params
    async def on_cancel_task(self, params: CancelTaskRequest, context: ServerCallContext) -> Task:
        if not is_terminal(task := await self._get(params.id, context)):
            with suppress(SessionNotFound):
                await self._cancel_run(task, context)
            task = await self._ledger.record_cancel(task, context)
            if task.status.state == TaskState.TASK_STATE_CANCELED:
                return task
        raise errors.TaskNotCancelableError(f"The task is already {state_name(task)}.")

    async def _cancel_run(self, task: Task, context: ServerCallContext) -> None:
        sessions, session = self._runner.agent.sessions, session_of(task, context)
        request_id: str | None = task.id
        if (await sessions.info(session)).request_id != task.id:
            for last in (await runs_in(sessions, session))[-1:]:
                if last.is_of(task.id):  # no message began it
                    request_id = last.request_id
        await self._runner.cancel(caller_of(context), task.context_id, request_id)

    async def _send(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> tuple[Task, ServedRun | None]:
        validate_history_length(params.configuration)
        message, hook = params.message, params.configuration.task_push_notification_config
        check_media_types(message, self.agent_card)
        if has_hook := params.configuration.HasField("task_push_notification_config"):
            if not self.agent_card.capabilities.push_notifications:
                raise errors.PushNotificationNotSupportedError
            check_size(hook)
            await self._pusher.check(hook.url)
        task, is_new = await self._task_for(message, context)
        if has_hook and not is_new:
            await self._pusher.configs.set_info(task.id, hook, context)
        if not is_new and (not message.task_id or was_sent(message, task)):
            return task, await self._run_of(task, context)
        if is_new:
            options: dict[str, Any] = {"input": read_input(message)}
        elif task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            options = {"decisions": read_reply(message, task)}
        else:
            advice = "Send the message with its contextId and no taskId, once the task has ended."
            raise errors.UnsupportedOperationError(f"The task is {state_name(task)}. {advice}")

        async def record_start() -> None:
            await self._ledger.record_start(task, message, context)
            if has_hook and is_new:  # after the task, which says whose session the config is for
                await self._pusher.configs.set_info(task.id, hook, context)

        try:
            return task, await self._runner.start(
                caller_of(context),
                task.context_id,
                request_id=task.id,
                on_start=record_start,
                **options,
            )
        except RunPaused as paused:
            reason = "waits. Send this once it has ended"
            if any(not call.approver for call in paused.pending):
                reason = "needs input. Reply with its taskId"
            raise errors.InvalidParamsError(
                f"A task in this context {reason}, or cancel it."
            ) from paused

    async def _task_for(self, message: Message, context: ServerCallContext) -> tuple[Task, bool]:
        """Find the message's task, or make one. Sending a message twice finds the same task."""
        if message.task_id:
            task = await self._get(message.task_id, context)
            if message.context_id not in ("", task.context_id):
                raise errors.InvalidParamsError("The task belongs to another context.")
            return task, False
        seed = digest(self._runner.agent.name, context.user.user_name, MessageToDict(message))
        if known := await self._tasks.get(id := str(uuid.UUID(seed)), context):
            return await self._ledger.refreshed(known, context), False
        return Task(id=id, context_id=message.context_id or str(uuid.UUID(digest(seed)))), True

    async def _updates(
        self, task: Task, run: ServedRun | None, context: ServerCallContext
    ) -> AsyncGenerator[Event, None]:
        """Yield what follows `task`, up to and including one status in which it rests."""
        while True:
            draft = Draft(task)
            if run and not is_settled(task.status.state):
                async for event in run.events():
                    if update := draft.hear(event):
                        yield update
            earlier, task = task.status, await self._get(task.id, context)
            if task.status != earlier:
                for each in draft.ending(task):
                    yield each
                if is_settled(task.status.state):
                    return
            if self._runner.is_draining:
                raise errors.InternalError("The server is restarting. Subscribe to the task again.")
            await asyncio.sleep(POLL_SECONDS)  # it waits, or another process has it
            run = await self._run_of(task, context)

    async def _run_of(self, task: Task, context: ServerCallContext) -> ServedRun | None:
        if is_settled(task.status.state):
            return None
        run = await self._runner.join(caller_of(context), task.context_id)
        return run if run and run.request_id == task.id else None

    async def _record_end(self, run: ServedRun) -> None:
        await self._ledger.record_end(run)

    async def _get(self, id: str, context: ServerCallContext) -> Task:
        if (task := await self._tasks.get(id, context)) is None:
            raise errors.TaskNotFoundError
        return await self._ledger.refreshed(task, context)
