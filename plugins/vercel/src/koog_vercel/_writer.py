"""Writing the UI message stream."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from koog import Message, PendingCall, ToolCall, ToolResult
from koog.prompt import Citation, ToolOutcome
from koog_server import ChatHistory, ChatWriter, Refusal
from koog_vercel._messages import reply_id, show_error, show_output, show_source
from koog_vercel._request import decisions_in


class Writer(ChatWriter):
    """A response is one message of the assistant's, from its start unless the client `has` that."""

    def __init__(self, has: Mapping[str, Any] | None) -> None:
        super().__init__()
        self._has = has
        self._blocks = 0
        self._is_in_step = False

    async def begin(self, history: ChatHistory, *, is_new: bool) -> None:
        turn = await history.last_turn()
        known = self._count_known(turn, self._has) if self._has else 0
        named = {"messageId": reply_id(turn[0])} if turn else {}
        self.send({"type": "start", **named})
        if self._has:
            self.assume(turn[:known], calls=decisions_in(self._has))
        if not is_new:
            self.tell(turn[known:])

    def start_reply(self) -> None:
        self._end_step()
        self._is_in_step = True
        self.send({"type": "start-step"})

    def start_words(self, kind: str) -> None:
        self._blocks += 1
        self.send({"type": f"{kind}-start", "id": str(self._blocks)})

    def add_words(self, kind: str, words: str) -> None:
        self.send({"type": f"{kind}-delta", "id": str(self._blocks), "delta": words})

    def end_words(self, kind: str) -> None:
        self.send({"type": f"{kind}-end", "id": str(self._blocks)})

    def add_source(self, citation: Citation) -> None:
        self.send(show_source(citation))

    def add_call(self, call: ToolCall) -> None:
        self._send_call(call, is_ours=True)

    def add_result(self, result: ToolResult) -> None:
        call = {"toolCallId": result.id, "providerExecuted": True}
        if result.outcome is ToolOutcome.OK:
            self.send({"type": "tool-output-available", **call, "output": show_output(result)})
        elif result.outcome is ToolOutcome.DENIED:
            self.send({"type": "tool-output-denied", "toolCallId": result.id})
        else:
            self.send({"type": "tool-output-error", **call, "errorText": show_error(result)})

    def add_data(self, label: str, data: Any) -> None:
        # It is not in the journal, so it is kept out of the client's messages too.
        self.send({"type": f"data-{label}", "data": data, "transient": True})

    def finish(self, pending: Sequence[PendingCall]) -> None:
        for call in pending:
            if call.kind == "approval":
                ids = {"approvalId": call.id, "toolCallId": call.id}
                self.send({"type": "tool-approval-request", **ids})
            else:
                self._send_call(call, is_ours=False)
        self._end({"type": "finish", "finishReason": "tool-calls" if pending else "stop"})

    def fail(self, refusal: Refusal) -> None:
        if refusal.code == "cancelled":
            self._end({"type": "abort"})
        else:
            self._end({"type": "error", "errorText": str(refusal)})

    def _send_call(self, call: ToolCall | PendingCall, *, is_ours: bool) -> None:
        """The client runs its `onToolCall` for any call that is not `providerExecuted`."""
        named = {"toolCallId": call.id, "toolName": call.tool, "input": dict(call.arguments)}
        self.send({"type": "tool-input-available", **named, "providerExecuted": is_ours})

    def _end_step(self) -> None:
        if self._is_in_step:
            self.send({"type": "finish-step"})

    def _end(self, last: Mapping[str, Any]) -> None:
        self._end_step()
        self.send(last)
        self.send("[DONE]")

    @staticmethod
    def _count_known(turn: Sequence[Message], has: Mapping[str, Any]) -> int:
        """The client has the turn as far as the last reply whose calls it holds."""
        ids = {part.get("toolCallId") for part in has["parts"]}
        for count in range(len(turn), 0, -1):
            if any(call.id in ids for call in turn[count - 1].tool_calls):
                return count
        # An error, since after an empty stream `sendAutomaticallyWhen` would post it for ever.
        raise Refusal(409, "not_pending", "No call of that message waits. Load the messages again.")
