"""What the editor shows of one session.

A run that the editor began is told from its events, word by word. All else is told from the
journal: earlier turns, runs that woke by themselves, and those of other processes. Both ways
lead through here, so that nothing is told twice.
"""

from __future__ import annotations

import time
from typing import Any

import acp
from acp import schema

from koog import Attachment, Message, Role, SessionStatus, ToolCall, ToolResult, TurnEvent
from koog import run as events
from koog.journal import SessionInfo
from koog.llm import ReasoningDelta, StreamChunk, TextDelta
from koog.prompt import Reasoning, Text, ToolOutcome
from koog_acp._calls import content_of, describe
from koog_acp._content import block_of
from koog_acp._settings import Settings


class Display:
    def __init__(self, editor: acp.Client, session: str, settings: Settings) -> None:
        self.background: dict[str, str] = {}
        """By call id, the sessions of the background calls whose outcome is yet to be told."""
        self.has_next_input = False
        """Whether the next input in the journal is the editor's own, which it shows already."""
        self.told_wait = ""
        self._editor = editor
        self._session = session
        self._settings = settings
        self._calls: set[str] = set()
        self._diffs: dict[str, list[Any]] = {}
        self._outcomes: dict[str, ToolOutcome] = {}
        self._streamed_replies: list[tuple[str, ...]] = []
        """Those that have not come by as history yet. An event's reply has no id to go by."""
        self._streamed_path: str | None = None
        self._streamed_words: list[str] = []
        """Those of a reply that is not known to be stored."""

    async def event(self, event: TurnEvent) -> None:
        match event:
            # A sub-agent's calls are shown, since they may need approval. Its talk is not.
            case events.ToolCallPending(call):
                await self.call(call)
                await self.update(call.id, status="in_progress")
            case events.ToolCallResult(call, result):
                await self.call(call)
                await self.result(result)
            case _ if event.scope.thread:
                pass
            case events.StreamChunkReceived(chunk):
                self._streamed_path = event.scope.path
                await self._chunk(chunk)
            # A reply that did not stream may be an aside. If it is not, the history has it.
            case events.ModelResponseReceived(reply) if event.scope.path == self._streamed_path:
                await self._reply(reply)
                self._streamed_replies.append(_gist(reply))

    async def message(self, message: Message) -> None:
        """Tell a message of the history, as far as no event has."""
        if message.tool_results:
            for result in message.tool_results:
                await self.result(result)
        elif message.role is Role.ASSISTANT:
            if _gist(message) in self._streamed_replies:
                self._streamed_replies.remove(_gist(message))
            else:
                await self._reply(message)
        elif self.has_next_input:
            self.has_next_input = False
        else:
            await self._input(message)

    async def wait(self, info: SessionInfo | None) -> None:
        """Say what the run waits for, once, unless that is a decision."""
        ends = []
        is_paused = info is not None and info.status is SessionStatus.PAUSED
        if info and is_paused and all(call.background for call in info.pending):
            ends = [f"the signal {name}" for name in info.signals]
            if info.wake_at is not None:
                ends.append(time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(info.wake_at)))
        wait = ", or ".join(ends)
        if wait and wait != self.told_wait:
            await self.say(f"\n\nWaiting until {wait}.\n\n")
        self.told_wait = wait

    async def say(self, text: str) -> None:
        await self._send(schema.AgentMessageChunk(content=_text(text)))

    async def call(self, call: ToolCall) -> None:
        if call.id in self._calls:
            return
        self._calls.add(call.id)
        fields = describe(call.tool, call.arguments, self._settings)
        if fields.get("content"):
            self._diffs[call.id] = fields["content"]
        await self._send(schema.ToolCallStart(tool_call_id=call.id, status="pending", **fields))

    async def result(self, result: ToolResult) -> None:
        # A call that was cut off has a stand-in for a result, and may get a real one later.
        if result.id in self.background or self._outcomes.get(result.id) is result.outcome:
            return
        await self.call(ToolCall(result.id, result.tool))
        self._outcomes[result.id] = result.outcome
        diff = self._diffs.pop(result.id, [])
        content = [] if result.is_error else diff
        content += content_of(result, self._settings) or []
        status = "failed" if result.is_error else "completed"
        await self.update(result.id, status=status, content=content)

    async def update(self, call: str, **fields: Any) -> None:
        await self._send(schema.ToolCallProgress(tool_call_id=call, **fields))

    def end_of_stream(self) -> None:
        """Forget the reply that was streaming, since it is told or was not kept."""
        self._streamed_words.clear()
        self._streamed_path = None

    async def _chunk(self, chunk: StreamChunk) -> None:
        if isinstance(chunk, TextDelta):
            self._streamed_words.append(chunk.token)
            await self.say(chunk.token)
        elif isinstance(chunk, ReasoningDelta):
            await self._send(schema.AgentThoughtChunk(content=_text(chunk.token)))

    async def _input(self, message: Message) -> None:
        for part in message.parts:
            if isinstance(part, Text):
                await self._send(schema.UserMessageChunk(content=_text(part.text)))
            elif isinstance(part, Attachment):
                await self._send(schema.UserMessageChunk(content=block_of(part)))

    async def _reply(self, reply: Message) -> None:
        """Tell what has not streamed of it."""
        streamed = "".join(self._streamed_words)
        with_reasoning = self._streamed_path is None
        self.end_of_stream()
        for part in reply.parts:
            if with_reasoning and isinstance(part, Reasoning) and part.text:
                await self._send(schema.AgentThoughtChunk(content=_text(part.text)))
        if not reply.text.startswith(streamed):  # an interceptor has changed it
            await self.say("\n\n")
        if rest := reply.text.removeprefix(streamed):
            await self.say(rest)
        for attachment in reply.attachments:
            await self._send(schema.AgentMessageChunk(content=block_of(attachment)))
        for call in reply.tool_calls:
            await self.call(call)

    async def _send(self, update: Any) -> None:
        await self._editor.session_update(session_id=self._session, update=update)


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def _gist(reply: Message) -> tuple[str, ...]:
    return (reply.text, *[call.id for call in reply.tool_calls])
