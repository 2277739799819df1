"""The methods that run an `AIAgent`. A context is a session, and a task is a run.

The SDK's handler answers the rest. Its own way of running cannot take a task up after a restart,
and saves the whole task for every streamed word.
"""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers import validate_request_params
from a2a.server.tasks import TaskStore
from a2a.types import (
    AgentCard,
    CancelTaskRequest,
    Message,
    SendMessageRequest,
    SubscribeToTaskRequest,
    Task,
    TaskState,
)
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length
from google.protobuf.json_format import MessageToDict

from koog import AIAgent, PendingCall, RunPaused
from koog.errors import JournalMismatch, SessionNotFound
from koog_a2a._handler import CallerAsUser, Handler, caller_of
from koog_a2a._messages import is_settled, is_terminal, state_name
from koog_a2a._push import Pusher
from koog_a2a._push_store import check_size
from koog_a2a._records import digest
from koog_a2a._tasks import Draft, ask_again, move, read_input, read_reply, settle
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

    def open(self) -> None:
        self._runner.open()

    async def drain(self) -> None:
        await self._runner.drain()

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
                await self._runner.cancel(caller_of(context), task.context_id, task.id)
            if not is_terminal(task := await self._get(task.id, context)):
                move(task, TaskState.TASK_STATE_CANCELED)
                await self._publish(task, context)
            if task.status.state == TaskState.TASK_STATE_CANCELED:
                return task
        raise errors.TaskNotCancelableError(f"The task is already {state_name(task)}.")

    async def _send(
        self, params: SendMessageRequest, context: ServerCallContext
    ) -> tuple[Task, ServedRun | None]:
        validate_history_length(params.configuration)
        message, hook = params.message, params.configuration.task_push_notification_config
        if has_hook := params.configuration.HasField("task_push_notification_config"):
            if not self.agent_card.capabilities.push_notifications:
                raise errors.PushNotificationNotSupportedError
            check_size(hook)
            await self._pusher.check(hook.url)
        task, is_new = await self._task_for(message, context)
        if has_hook and not is_new:
            await self._pusher.configs.set_info(task.id, hook, context)
        if not is_new and (not message.task_id or _was_sent(message, task)):
            return task, await self._run_of(task, context)
        if is_new:
            options: dict[str, Any] = {"input": read_input(message)}
        elif task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            options = {"decisions": read_reply(message, task)}
        else:
            advice = "Send the message with its contextId and no taskId, once the task has ended."
            raise errors.UnsupportedOperationError(f"The task is {state_name(task)}. {advice}")
        move(task, TaskState.TASK_STATE_WORKING)
        task.history.append(message)
        task.history[-1].task_id, task.history[-1].context_id = task.id, task.context_id

        async def record_start() -> None:
            await self._tasks.save(task, context)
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
            advice = "Reply with its taskId, or cancel it."
            raise errors.InvalidParamsError(
                f"A task in this context needs input. {advice}"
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
            return known, False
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
            if task.status != earlier and is_settled(task.status.state):
                for each in draft.ending(task):
                    yield each
                return
            if self._runner.is_draining:
                raise errors.InternalError("The server is restarting. Subscribe to the task again.")
            await asyncio.sleep(POLL_SECONDS)  # it waits for input, or another process has it
            run = await self._run_of(task, context)

    async def _run_of(self, task: Task, context: ServerCallContext) -> ServedRun | None:
        if is_settled(task.status.state):
            return None
        run = await self._runner.join(caller_of(context), task.context_id)
        return run if run and run.request_id == task.id else None

    async def _record_end(self, run: ServedRun) -> None:
        assert run.request_id is not None
        assert run.outcome is not None
        context = ServerCallContext(user=CallerAsUser(run.caller))
        task = await self._tasks.get(run.request_id, context)
        task = task or Task(id=run.request_id, context_id=run.session)
        if is_terminal(task):
            return
        if isinstance(run.outcome, JournalMismatch) and (pending := await self._pending_in(run)):
            ask_again(task, run.outcome, pending)
        else:
            settle(task, run.outcome)
        await self._publish(task, context)

    async def _pending_in(self, run: ServedRun) -> Sequence[PendingCall]:
        info = await self._runner.agent.sessions.info(run.caller.session(run.session))
        return info.pending

    async def _publish(self, task: Task, context: ServerCallContext) -> None:
        await self._tasks.save(task, context)
        await self._pusher.send_notification(task.id, task)

    async def _get(self, id: str, context: ServerCallContext) -> Task:
        if (task := await self._tasks.get(id, context)) is None:
            raise errors.TaskNotFoundError
        return task


def _was_sent(message: Message, task: Task) -> bool:
    """A repeated yes must not approve what the task has asked for since."""
    return any((m.message_id, m.parts) == (message.message_id, message.parts) for m in task.history)
