"""Turning a run's events into the things that every chat protocol tells, each once."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from koog import Message, PendingCall, Role, ToolCall, ToolResult, TurnEvent, TurnResult, errors
from koog import run as events
from koog.llm import ReasoningDelta, TextDelta
from koog.prompt import Citation, Reasoning, Text
from koog_server._refusal import Refusal
from koog_server._ui_echo import Echo, Kind
from koog_server._ui_history import ChatHistory
from koog_server._views import show_event


class ChatWriter(ABC):
    """Writes one response of a chat protocol. A subclass says how each thing is put, with `send`.

    Only the main conversation is told, without its sub-agents and branches.
    """

    def __init__(self) -> None:
        self._frames: list[str] = []
        self._open_kind: Kind | None = None
        self._is_in_reply = False
        self._texts: set[str] = set()
        self._calls: set[str] = set()
        self._results: set[str] = set()
        self._sources: set[str] = set()
        self._coming: dict[str, tuple[Message, bool]] = {}
        """By call id, the reply that makes it, and whether the client has that reply's start."""
        self._echo = Echo()

    @abstractmethod
    async def begin(self, history: ChatHistory, *, is_new: bool) -> None:
        """Start the response. Unless it `is_new`, pass what came before to `tell` or `assume`."""

    @abstractmethod
    def start_reply(self) -> None:
        """A reply of the model begins."""

    @abstractmethod
    def start_words(self, kind: Kind) -> None:
        """Text or reasoning begins."""

    @abstractmethod
    def add_words(self, kind: Kind, words: str) -> None:
        """It goes on."""

    @abstractmethod
    def end_words(self, kind: Kind) -> None:
        """It is over."""

    @abstractmethod
    def add_source(self, citation: Citation) -> None:
        """The reply cites a URL."""

    @abstractmethod
    def add_call(self, call: ToolCall) -> None:
        """The reply calls a tool."""

    @abstractmethod
    def add_result(self, result: ToolResult) -> None:
        """A call has ended. Unless it succeeded, its output is for the model alone."""

    @abstractmethod
    def add_data(self, label: str, data: Any) -> None:
        """A tool or a node has emitted something."""

    @abstractmethod
    def finish(self, pending: Sequence[PendingCall]) -> None:
        """End the response. The client must answer these calls, if there are any."""

    @abstractmethod
    def fail(self, refusal: Refusal) -> None:
        """End the response of a run that failed, or was cancelled or interrupted."""

    def send(self, data: Mapping[str, Any] | str) -> None:
        """Add a server-sent event."""
        self._frames.append(f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n")

    def tell(self, messages: Iterable[Message]) -> None:
        """Tell stored replies and results as if they were happening now."""
        for message in messages:
            for result in message.tool_results:
                self._result(result)
            if message.role is not Role.ASSISTANT:
                continue
            for part in message.parts:
                if isinstance(part, Text | Reasoning):
                    self._words("text" if isinstance(part, Text) else "reasoning", part.text)
                elif isinstance(part, Citation):
                    self._source(part)
            self._announce(message, has_started=self._end_reply())
            self.assume([message])

    def assume(self, messages: Iterable[Message], *, calls: Iterable[str] = ()) -> None:
        """Note that the client has these stored messages and calls, so that none is repeated."""
        self._calls.update(calls)
        for message in messages:
            self._calls.update(call.id for call in message.tool_calls)
            self._results.update(result.id for result in message.tool_results)
            self._sources.update(each.url for each in message.citations if each.url)
            if message.role is Role.ASSISTANT:
                self._echo.expect(message)
                self._texts.add(message.text)

    def _take(self) -> str:
        frames = "".join(self._frames)
        self._frames.clear()
        return frames

    def _on_event(self, event: TurnEvent) -> None:
        if isinstance(event, events.ToolCallResult):
            # Also that of a sub-agent's call, if the client was asked about it.
            self._on_call(event.call)
            self._result(event.result)
        if event.scope.thread:
            return
        match event:
            case events.StreamChunkReceived(TextDelta(token)):
                self._on_words("text", token)
            case events.StreamChunkReceived(ReasoningDelta(token)):
                self._on_words("reasoning", token)
            case events.ModelResponseReceived(reply):
                self._on_reply(reply)
            case events.ToolCallPending(call):
                self._on_call(call)
            case events.Custom(_, label):
                shown = show_event(event)
                self.add_data(label, shown and shown[1].get("data"))

    def _on_words(self, kind: Kind, token: str) -> None:
        if not self._echo.replies:
            self._words(kind, token)
            return
        for each in self._echo.sift(kind, token):
            self._words(*each)

    def _on_reply(self, reply: Message) -> None:
        """A reply may be an aside, such as a judge's. So only what streams or runs is told."""
        for each in self._echo.end(reply):
            self._words(*each)
        if self._is_in_reply:
            self._texts.add(reply.text)
            for citation in reply.citations:
                self._source(citation)
        has_started = self._end_reply()
        self._coming |= {call.id: (reply, has_started) for call in reply.tool_calls}

    def _on_call(self, call: ToolCall) -> None:
        if call.id in self._coming and call.id not in self._calls:
            reply, has_started = self._coming[call.id]
            self._announce(reply, has_started=has_started)

    def _on_end(self, outcome: object, pending: Sequence[PendingCall]) -> None:
        if isinstance(outcome, TurnResult) and outcome.text not in self._texts:
            self._end_reply()
            self._words("text", outcome.text)  # a node or an interceptor wrote the answer
        self._end_reply()
        if isinstance(outcome, Exception) and not isinstance(outcome, errors.RunPaused):
            self.fail(Refusal.of(outcome))
            return
        unknown = [call for call in pending if call.id not in self._calls]  # a sub-agent's
        calls = [ToolCall(call.id, call.tool, dict(call.arguments)) for call in unknown]
        self._announce(Message.assistant(*calls), has_started=bool(self._calls))
        self.finish(pending)

    def _words(self, kind: Kind, words: str) -> None:
        if not words:
            return
        if kind != self._open_kind:
            self._close_words()
            if not self._is_in_reply:
                self._is_in_reply = True
                self.start_reply()
            self._open_kind = kind
            self.start_words(kind)
        self.add_words(kind, words)

    def _close_words(self) -> None:
        if self._open_kind:
            self.end_words(self._open_kind)
            self._open_kind = None

    def _end_reply(self) -> bool:
        """Return whether one had started."""
        self._close_words()
        had_started = self._is_in_reply
        self._is_in_reply = False
        return had_started

    def _source(self, citation: Citation) -> None:
        if citation.url and citation.url not in self._sources:
            self._sources.add(citation.url)
            self.add_source(citation)

    def _announce(self, reply: Message, *, has_started: bool) -> None:
        """Tell all of a reply's calls together, since clients answer them together."""
        if reply.tool_calls and not has_started:
            self.start_reply()
        for call in reply.tool_calls:
            self._calls.add(call.id)
            self.add_call(call)

    def _result(self, result: ToolResult) -> None:
        if result.id in self._calls and result.id not in self._results:
            self._results.add(result.id)
            self.add_result(result)
