"""Writing AG-UI's events. They are plain JSON, since a model of the SDK for each costs too much."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from koog import PendingCall, Role, ToolCall, ToolResult
from koog.prompt import Citation
from koog_agui import _messages
from koog_agui._request import ANSWER_MARK, APPROVAL
from koog_server import ChatHistory, ChatWriter, Refusal


class Writer(ChatWriter):
    """Unless it answers a new message, a response begins with a snapshot of the conversation."""

    def __init__(self, thread: str, run: str | None) -> None:
        super().__init__()
        self._run = {"threadId": thread, "runId": run or _new_id()}
        self._reply = _new_id()
        self._block = ""

    async def begin(self, history: ChatHistory, *, is_new: bool) -> None:
        self.send({"type": "RUN_STARTED", **self._run})
        if is_new:
            return
        messages = await history.messages()
        self.send({"type": "MESSAGES_SNAPSHOT", "messages": _messages.show(messages)})
        inputs = [n for n, x in enumerate(messages) if x.role is Role.USER and not x.tool_results]
        self.assume(messages[max(inputs, default=0) :])

    def start_reply(self) -> None:
        self._reply = _new_id()

    def start_words(self, kind: str) -> None:
        if kind == "text":
            self._block = self._reply
            self._send_block("TEXT_MESSAGE_START", role="assistant")
        else:
            self._block = _new_id()
            self._send_block("REASONING_START")
            self._send_block("REASONING_MESSAGE_START", role="reasoning")

    def add_words(self, kind: str, words: str) -> None:
        type = "TEXT_MESSAGE_CONTENT" if kind == "text" else "REASONING_MESSAGE_CONTENT"
        self.send({"type": type, "messageId": self._block, "delta": words})

    def end_words(self, kind: str) -> None:
        if kind == "text":
            self._send_block("TEXT_MESSAGE_END")
        else:
            self._send_block("REASONING_MESSAGE_END")
            self._send_block("REASONING_END")

    def add_source(self, citation: Citation) -> None:
        self.add_data("citation", {"url": citation.url, "title": citation.title})

    def add_call(self, call: ToolCall) -> None:
        id = {"toolCallId": call.id}
        named = {"toolCallName": call.tool, "parentMessageId": self._reply}
        self.send({"type": "TOOL_CALL_START", **id, **named})
        self.send({"type": "TOOL_CALL_ARGS", **id, "delta": json.dumps(call.arguments)})
        self.send({"type": "TOOL_CALL_END", **id})

    def add_result(self, result: ToolResult) -> None:
        ids = {"messageId": _new_id(), "toolCallId": result.id}
        self.send({"type": "TOOL_CALL_RESULT", **ids, "content": _messages.show_result(result)})

    def add_data(self, label: str, data: Any) -> None:
        self.send({"type": "CUSTOM", "name": label, "value": data})

    def finish(self, pending: Sequence[PendingCall]) -> None:
        # An outcome has interrupts or front-end calls. The latter wait for the next run's end.
        interrupts = [_interrupt(call) for call in pending if call.kind != "front_end"]
        outcome: dict[str, Any] = {"type": "success"}
        if interrupts:
            outcome = {"type": "interrupt", "interrupts": interrupts}
        elif pending:
            outcome["pendingToolCallIds"] = [call.id for call in pending]
        self.send({"type": "RUN_FINISHED", **self._run, "outcome": outcome})

    def fail(self, refusal: Refusal) -> None:
        if refusal.code == "cancelled":
            self.send({"type": "RUN_FINISHED", **self._run, "outcome": {"type": "cancelled"}})
        else:
            self.send({"type": "RUN_ERROR", "message": str(refusal), "code": refusal.code})

    def _send_block(self, type: str, **more: str) -> None:
        self.send({"type": type, "messageId": self._block, **more})


def _interrupt(call: PendingCall) -> dict[str, Any]:
    shown: dict[str, Any] = {"toolCallId": call.id, "message": call.prompt}
    if call.deadline is not None:
        shown["expiresAt"] = datetime.fromtimestamp(call.deadline, UTC).isoformat()
    if call.kind == "approval":
        return {"id": call.id, "reason": "tool_call", "responseSchema": APPROVAL, **shown}
    return {"id": ANSWER_MARK + call.id, "reason": "input_required", **shown}


def _new_id() -> str:
    """Never the journal's id: a client keeps what a snapshot names in place, ahead of the rest."""
    return os.urandom(8).hex()
