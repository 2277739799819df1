"""Following a run that another process holds, by what it stores.

Its text then comes a reply at a time, and not a word at a time.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from koog import Message, Role, RunHandle, SessionStatus, ToolCall, TurnEvent, TurnResult, Usage
from koog.errors import (
    AgentError,
    AgentStopped,
    FormatError,
    RunCancelled,
    RunPaused,
    SessionNotFound,
    StoreError,
)
from koog.journal import SessionInfo, Sessions
from koog.llm import TextDelta
from koog.run import (
    EventScope,
    ModelResponseReceived,
    StreamChunkReceived,
    ToolCallPending,
    ToolCallResult,
    TurnStarted,
)
from koog_supervisor._run import Outcome, SupervisedRun

_POLL_SECONDS = 0.1
_PAGE = 16


def is_going_on(info: SessionInfo) -> bool:
    """Whether its last run is running, or will be once a supervisor gets to it."""
    is_live = info.status is SessionStatus.RUNNING and bool(info.alive)
    return is_live or info.supervisor is not None


class FollowedRun(SupervisedRun):
    """It reads the store only while someone waits for it."""

    def __init__(
        self,
        sessions: Sessions,
        session: str,
        info: SessionInfo,
        cancel: Callable[[SupervisedRun], Awaitable[object]],
        stop: RunHandle,
    ) -> None:
        super().__init__(session, info.request_id, cancel)
        self._sessions = sessions
        self._thread = info.id
        self._started = info.started or 0.0
        self._stop = stop
        self._entries = 0
        self._messages: dict[str | None, Message] = {}
        self._calls: dict[str, ToolCall] = {}
        self._reading = asyncio.Lock()
        self._next_read = 0.0
        self._admit(None)

    async def _next_news(self) -> None:
        known = len(self._events)
        async with self._reading:
            while len(self._events) == known and not self._ended.is_set():
                await asyncio.sleep(self._next_read - time.monotonic())
                self._next_read = time.monotonic() + _POLL_SECONDS
                await self._read_or_end()

    async def _read_or_end(self) -> None:
        with suppress(StoreError):  # the run outlasts an outage, and so should its listener
            try:
                await self._read()
            except (SessionNotFound, FormatError) as error:
                self.outcome = error
        if self.outcome is None and self._stop.stopping:
            self._interrupt()
        if self.outcome is not None:
            self._end()

    async def _read(self) -> None:
        info = await self._sessions.info(self._thread, follow=False)
        has_moved_on = (info.started or 0.0) != self._started
        if info.entries != self._entries:
            for message in await self._new_messages():
                is_next_input = self._messages and _is_input(message)
                if is_next_input or (has_moved_on and (message.time or 0) >= (info.started or 0)):
                    break
                self._events += self._events_of(message)
                self._messages[message.id] = message
            self._entries = info.entries
        if has_moved_on or not is_going_on(info):
            self.outcome = self._outcome(None if has_moved_on else info)

    async def _new_messages(self) -> list[Message]:
        found: list[Message] = []
        while True:
            before = min(found, key=lambda each: each.time or 0).id if found else None
            page = await self._sessions.history(self._thread, limit=_PAGE, before=before)
            new = [each for each in page if each.id not in self._messages]
            new = [each for each in new if (each.time or 0) >= self._started]
            found = new + found
            if len(new) < _PAGE:
                return found

    def _events_of(self, message: Message) -> list[TurnEvent]:
        where = EventScope(self._thread, path=f"/{len(self._messages)}")
        events: list[TurnEvent] = []
        if not self._messages:
            input = message if _is_input(message) else Message.user()  # a tool began it
            events.append(TurnStarted(input, resumed=True, scope=where))
        for result in message.tool_results:
            call = self._calls.get(result.id) or ToolCall(result.id, result.tool)
            events.append(ToolCallResult(call, result, result.is_error, scope=where))
        if message.role is Role.ASSISTANT:
            if message.text:
                events.append(StreamChunkReceived(TextDelta(message.text), scope=where))
            events.append(ModelResponseReceived(message, message.usage, scope=where))
            for call in message.tool_calls:
                self._calls[call.id] = call
                events.append(ToolCallPending(call, scope=where))
        return events

    def _outcome(self, info: SessionInfo | None) -> Outcome:
        """Without `info`, another run has begun since, and only the messages can tell."""
        messages = list(self._messages.values())
        if info is not None and info.status is not SessionStatus.COMPLETED:
            return _halt_of(info)
        if not messages or messages[-1].role is not Role.ASSISTANT:
            return RunCancelled("The run was left behind by a later one.")
        if info is None and messages[-1].tool_calls:
            return RunCancelled("The run was left behind by a later one.")
        return _result_of(messages, self._thread)


def _is_input(message: Message) -> bool:
    return message.role is Role.USER and not message.tool_results


def _result_of(messages: Sequence[Message], session: str) -> TurnResult[str]:
    results = tuple([result for message in messages for result in message.tool_results])
    usage = sum([message.usage for message in messages if message.usage], Usage())
    return TurnResult(messages[-1], results, usage, session, messages[-1].text)


def _halt_of(info: SessionInfo) -> Exception:
    if info.status is SessionStatus.PAUSED:
        paused = RunPaused(f"Session {info.id!r} waits.")
        paused.session = info.id
        paused.pending = tuple([call for call in info.pending if not call.background])
        paused.signals = info.signals
        paused.wake_at = info.wake_at
        return paused
    if info.status is SessionStatus.CANCELLED:
        return RunCancelled("The run was cancelled.")
    if info.status in (SessionStatus.FAILED, SessionStatus.SET_ASIDE):
        return AgentError("The run failed. The session's error says why.")
    return AgentStopped("The run has stopped.")
