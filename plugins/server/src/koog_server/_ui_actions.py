"""Doing what a chat interface asks. Each action returns the run to follow, if there is one."""

from __future__ import annotations

import itertools
from contextlib import suppress
from typing import Any

from koog import Deny, Message, Role, errors
from koog_server._caller import Caller
from koog_server._refusal import Refusal, bad_request, has_index
from koog_server._runner import Runner
from koog_server._served import ServedRun
from koog_server._ui_history import ChatHistory, is_input, message_of_request, request_of_edit
from koog_server._ui_request import ChatRequest, fitting


class Actions:
    def __init__(self, runner: Runner, caller: Caller, asked: ChatRequest, when_busy: str) -> None:
        self._runner = runner
        self._caller = caller
        self._asked = asked
        self._when_busy = when_busy if has_index(runner.agent) else "reject"
        self._history = ChatHistory(runner, caller, asked.session)

    async def carry_out(self) -> ServedRun | None:
        message = self._asked.message
        if message is None:
            return await self._decide()
        if self._asked.action == "edit":
            return await self._edit(message)
        if self._asked.action == "regenerate":
            return await self._regenerate(message)
        is_stored = await self._history._has_stored_id(self._asked.message_id)
        if is_stored or (self._asked.decisions and await self._is_current_request()):
            return await self._decide()
        if not all(isinstance(each, Deny) for each in self._asked.decisions.values()):
            raise bad_request("Send the decisions first, and then the new message.")
        return await self._send(message, self._asked.message_id)

    async def _decide(self) -> ServedRun | None:
        info = await self._history._info()
        if decisions := fitting(self._asked.decisions, info.pending if info else ()):
            return await self._start(decisions=decisions)
        return await self._join()

    async def _send(self, message: Message, request_id: str) -> ServedRun | None:
        options = {"input": message, "request_id": request_id, "when_busy": self._when_busy}
        try:
            return await self._start(**options)
        except errors.RunPaused as paused:
            if await self._is_current_request():
                return None
            # A user may move on from their own questions, but not end a wait or a staff's review.
            if not paused.pending or any(call.approver for call in paused.pending):
                text = "The conversation waits for something else. Send this later, or cancel it."
                raise Refusal(409, "paused", text) from None
        except Refusal as refusal:
            if refusal.code == "not_resumable" and await self._is_current_request():
                return await self._join()  # it repeats a message that it has edited since
            raise
        return await self._start(**options, discard_pending=True)

    async def _edit(self, message: Message) -> ServedRun | None:
        later = await self._from_message()
        if not later:
            return await self._send_missing(message)
        is_last = not any(map(is_input, later[1:]))
        if is_last and later[0].parts == message.parts:  # it is sent again, and not changed
            return await self._join() or await self._resume()
        await self._rewind(later[0])
        return await self._send(message, request_of_edit(self._asked.message_id))

    async def _regenerate(self, message: Message) -> ServedRun | None:
        """This is also how clients retry, so the message or its reply may never have come."""
        later = await self._from_message()
        if not later:
            return await self._send_missing(message)
        answer = list(itertools.takewhile(lambda each: not is_input(each), later[1:]))
        next_turns = later[1 + len(answer) :]
        if not next_turns and (run := await self._join()):
            return run
        if answer and answer[-1].role is Role.ASSISTANT:
            await self._rewind(answer[-1])
        elif next_turns:
            await self._rewind(next_turns[0])
        return await self._resume()

    async def _send_missing(self, message: Message) -> ServedRun | None:
        """Either it never arrived, or it was rewound for an edit that was then refused."""
        try:
            return await self._send(message, self._asked.message_id)
        except Refusal as refusal:
            if refusal.code != "not_resumable":
                raise
        return await self._send(message, request_of_edit(self._asked.message_id))

    async def _resume(self) -> ServedRun | None:
        with suppress(errors.RunPaused):
            return await self._start()
        return None

    async def _from_message(self) -> list[Message]:
        later = await self._history._from_input(self._asked.message_id)
        info = await self._history._info()
        if not later and info and info.id != self._caller.session(self._asked.session):
            raise _not_rewindable()  # it may be in an earlier thread
        return later

    async def _rewind(self, before: Message) -> None:
        assert before.id is not None
        if run := await self._join():
            await run.cancel()
        try:
            await self._runner.agent.rewind(
                self._caller.session(self._asked.session), before=before.id
            )
        except errors.SessionBusy:
            raise
        except errors.SessionError as error:
            raise _not_rewindable() from error

    async def _is_current_request(self) -> bool:
        info = await self._history._info()
        return info is not None and message_of_request(info.request_id) == self._asked.message_id

    async def _start(self, **options: Any) -> ServedRun:
        return await self._runner.start(self._caller, self._asked.session, **options)

    async def _join(self) -> ServedRun | None:
        return await self._runner.join(self._caller, self._asked.session)


def _not_rewindable() -> Refusal:
    text = "That message is from before the conversation was compacted. Send a new one."
    return Refusal(409, "not_rewindable", text)
