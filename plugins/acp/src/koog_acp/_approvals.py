"""Putting a session's pending calls to the editor's user."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Sequence

import acp
from acp import schema

from koog import Approve, Deny, PendingCall, ToolCall
from koog.journal import Decision
from koog_acp._calls import describe, fenced
from koog_acp._display import Display
from koog_acp._settings import Settings
from koog_supervisor import log_failure

EDITOR = "editor"
"""Who the journal says has decided."""

_OPTIONS = [
    schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once"),
]
_DECISIONS: dict[str, Decision] = {"allow": Approve(by=EDITOR), "reject": Deny(by=EDITOR)}


class Approvals:
    """Each call is put once. One that gets no decision stays pending, until `ask_again`."""

    def __init__(
        self,
        editor: acp.Client,
        session: str,
        settings: Settings,
        display: Display,
        on_reply: Callable[[], object],
    ) -> None:
        self._editor = editor
        self._session = session
        self._settings = settings
        self._display = display
        self._on_reply = on_reply
        self._put: set[str] = set()
        self._requested: set[str] = set()
        """Those that were put as requests for permission, and not in words."""
        self._requests: dict[str, asyncio.Task[Decision | None]] = {}

    async def put(self, pending: Sequence[PendingCall]) -> None:
        """Put the calls that are new, and take back those that were settled some other way."""
        for id in self._requests.keys() - {call.id for call in pending}:
            self._requests.pop(id).cancel()
        for call in pending:
            if call.id not in self._put:
                self._put.add(call.id)
                await self._put_one(call)

    def decisions(self) -> dict[str, Decision]:
        """Return the user's decisions. Each is given until `forget`, or its call is settled."""
        replies = {id: task.result() for id, task in self._requests.items() if task.done()}
        self.forget([id for id, decision in replies.items() if decision is None])
        return {id: decision for id, decision in replies.items() if decision is not None}

    def forget(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._requests.pop(id, None)

    def is_passed_over(self, call: PendingCall) -> bool:
        """Whether it was the user's to decide, and nothing more will come of asking."""
        is_asked = call.id in self._put and self._settings.may_decide(call)
        return is_asked and call.id not in self._requests

    def ask_again(self) -> None:
        self._put -= self._requested - self._requests.keys()

    def close(self) -> None:
        for request in self._requests.values():
            request.cancel()
        self._requests.clear()

    async def _put_one(self, call: PendingCall) -> None:
        await self._display.call(ToolCall(call.id, call.tool, dict(call.arguments)))
        await self._display.update(call.id, status="pending")
        if not self._settings.may_decide(call):
            await self._display.say(f"\n\n{call.tool} waits for approval by {call.approver}.\n\n")
        elif is_question(call):
            await self._display.say(f"\n\n{call.prompt}\n\n")
        else:
            request = asyncio.create_task(self._ask(call))
            request.add_done_callback(lambda _: self._on_reply())
            self._requests[call.id] = request
            self._requested.add(call.id)

    async def _ask(self, call: PendingCall) -> Decision | None:
        fields = describe(call.tool, call.arguments, self._settings)
        if prompt := self._settings.prompt_of(call):
            question = schema.ContentToolCallContent(content=fenced(prompt))
            fields["content"] = [*(fields.get("content") or []), question]
        shown = schema.ToolCallUpdate(tool_call_id=call.id, **fields)
        try:
            reply = await self._editor.request_permission(
                session_id=self._session, tool_call=shown, options=_OPTIONS
            )
        except ConnectionError:
            return None  # the editor has gone, and the next one is asked
        except Exception as error:
            log_failure("acp", "the editor gave no decision", error, session=self._session)
            return None
        if isinstance(reply.outcome, schema.AllowedOutcome):
            return _DECISIONS.get(reply.outcome.option_id)
        return None


def is_question(call: PendingCall) -> bool:
    """Whether it wants words and not a yes, so that the user's next message answers it."""
    return call.kind != "approval" and not call.background
