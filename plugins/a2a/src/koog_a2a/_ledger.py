"""Keeping tasks in step with their runs.

A task that is simply working is ours: the supervisor tells of its end, also after a crash. One that
has waited may be taken on by anybody, such as another server or `agent.resume`. It is *open*, and
is held against the journal whenever it is read. Every change is made under the task's claim, so
that of several replicas only one makes it, and only one calls the webhooks.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import AbstractAsyncContextManager, suppress

from a2a.server.context import ServerCallContext
from a2a.server.tasks import TaskStore
from a2a.types import Message, Task, TaskState

from koog import AgentStopped, AIAgent, RunPaused, SessionStatus
from koog.errors import JournalMismatch, SessionError, SessionNotFound
from koog.journal import SessionInfo
from koog_a2a._handler import context_of, owner_of, session_of
from koog_a2a._messages import is_terminal
from koog_a2a._push import Pusher
from koog_a2a._records import digest, holding
from koog_a2a._stored_runs import runs_in, stored_outcome
from koog_a2a._tasks import Outcome, ask_again, go_on, is_open, move, settle, was_sent
from koog_server import Runner, ServedRun
from koog_supervisor import log_failure

WATCH_SECONDS = 2.0
_CLOCKS_APART_SECONDS = 10.0


class Ledger:
    def __init__(self, agent: AIAgent, tasks: TaskStore, pusher: Pusher, runner: Runner) -> None:
        self._sessions = agent.sessions
        self._name = agent.name
        self._tasks = tasks
        self._pusher = pusher
        self._runner = runner

    async def record_start(self, task: Task, message: Message, context: ServerCallContext) -> None:
        """Store that `message` has set the task to work, and bring `task` up to date."""
        async with self._claim(task):
            if stored := await self._tasks.get(task.id, context):
                task.CopyFrom(stored)
            if not is_terminal(task):
                move(task, TaskState.TASK_STATE_WORKING)
            if not was_sent(message, task):
                task.history.append(message)
                task.history[-1].task_id = task.id
                task.history[-1].context_id = task.context_id
            await self._tasks.save(task, context)

    async def record_end(self, run: ServedRun) -> None:
        context = context_of(run.caller)
        with suppress(SessionNotFound):  # it was erased, and its tasks with it
            if task := await self._task_of(run, context):
                await self._update(task, context, run.outcome)

    async def record_cancel(self, task: Task, context: ServerCallContext) -> Task:
        """The run was told to end, but may have completed first."""
        async with self._claim(task):
            task = await self._tasks.get(task.id, context) or task
            if is_terminal(task):
                return task
            with suppress(SessionNotFound):
                await self._follow_journal(task, context)
            if not is_terminal(task):
                move(task, TaskState.TASK_STATE_CANCELED)
            await self._publish(task, context)
        return task

    async def refreshed(self, task: Task, context: ServerCallContext) -> Task:
        if is_open(task):
            trial = Task()
            trial.CopyFrom(task)
            with suppress(SessionNotFound):
                if await self._follow_journal(trial, context):  # most reads need no claim
                    return await self._update(task, context, None)
        return task

    async def watch(self) -> None:
        """Notice what others do with open tasks, for the webhooks of those that nobody reads."""
        since = time.time()
        seen: dict[str, int] = {}
        is_failing = False
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            now = time.time()
            try:
                changed = await self._changed_since(since - _CLOCKS_APART_SECONDS)
                for info in changed:
                    if seen.get(info.id) != info.entries:
                        await self._refresh_task_in(info)
            except Exception as error:
                if not is_failing:  # once for each outage
                    log_failure("a2a", "could not look for changed tasks", error)
                is_failing = True
            else:
                since, is_failing = now, False
                seen = {info.id: info.entries for info in changed}

    async def _changed_since(self, since: float) -> list[SessionInfo]:
        found: list[SessionInfo] = []
        cursor = None
        while True:
            page = await self._sessions.list(order="updated", limit=20, cursor=cursor)
            fresh = [info for info in page.sessions if info.updated >= since]
            found += fresh
            cursor = page.cursor
            if cursor is None or len(fresh) < len(page.sessions):
                return found

    async def _refresh_task_in(self, info: SessionInfo) -> None:
        if info.agent == self._name and info.request_id and info.status != SessionStatus.RUNNING:
            context = context_of(owner_of(info.id))
            if task := await self._tasks.get(info.request_id, context):
                await self.refreshed(task, context)

    async def _task_of(self, run: ServedRun, context: ServerCallContext) -> Task | None:
        """A run that no message began gets a task, through which its caller can read or reply."""
        task = await self._tasks.get(run.request_id, context) if run.request_id else None
        # A compaction may have moved the context to a thread, whose id goes on after a tilde.
        if task and task.context_id.partition("~")[0] == run.session.partition("~")[0]:
            return task
        runs = await runs_in(self._sessions, run.caller.prefix + run.session)
        for each in reversed(runs):  # a later run may have begun and ended already
            if each.request_id == run.request_id and each.has_ended_in(run.outcome):
                return Task(id=each.start.run, context_id=run.session)
        return None

    async def _update(
        self, task: Task, context: ServerCallContext, outcome: Outcome | None
    ) -> Task:
        async with self._claim(task):
            task = await self._tasks.get(task.id, context) or task
            if not is_terminal(task) and await self._apply(task, context, outcome):
                await self._publish(task, context)
        return task

    async def _apply(self, task: Task, context: ServerCallContext, outcome: Outcome | None) -> bool:
        """Change the task as `outcome` or else the journal says. Return whether it has changed."""
        if isinstance(outcome, JournalMismatch):
            paused = await self._stored_outcome(task, context)
            if isinstance(paused, RunPaused):
                return ask_again(task, outcome, paused)
        # A pause may be over by now, and a `SessionError` says only that somebody else went on.
        elif outcome is None or isinstance(outcome, RunPaused | SessionError):
            return await self._follow_journal(task, context)
        return settle(task, outcome)

    async def _follow_journal(self, task: Task, context: ServerCallContext) -> bool:
        outcome = await self._stored_outcome(task, context)
        if outcome is None or isinstance(outcome, AgentStopped):
            return go_on(task)
        return settle(task, outcome)

    async def _stored_outcome(self, task: Task, context: ServerCallContext) -> Outcome | None:
        outcome = await stored_outcome(self._sessions, session_of(task, context), task.id)
        if isinstance(outcome, RunPaused):
            outcome.pending = self._runner.show_pending(outcome.pending)
        return outcome

    async def _publish(self, task: Task, context: ServerCallContext) -> None:
        await self._tasks.save(task, context)
        await self._pusher.send_notification(task.id, task)

    def _claim(self, task: Task) -> AbstractAsyncContextManager[object]:
        return holding(self._sessions.store, f"koog:a2a-claim/{digest(task.id)}")
