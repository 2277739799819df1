"""A conversation as a chat interface shows it, and finding a client's message in it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from koog import Message, PendingCall, Role, errors
from koog.journal import SessionInfo
from koog_server._caller import Caller
from koog_server._runner import Runner

_FIRST_PAGE = 16
_EDIT_MARK = "\tedit "  # no client's id has a tab


def is_input(message: Message) -> bool:
    return message.role is Role.USER and not message.tool_results


def request_of_edit(message_id: str) -> str:
    """A client keeps a message's id when it edits it, but a rewound request's id is used up."""
    return f"{message_id}{_EDIT_MARK}{os.urandom(6).hex()}"


def message_of_request(request_id: str | None) -> str:
    return (request_id or "").partition(_EDIT_MARK)[0]


class ChatHistory:
    """One conversation of one caller, with only what that caller may see of it."""

    def __init__(self, runner: Runner, caller: Caller, session: str) -> None:
        self._sessions = runner.agent.sessions
        self._visibility = runner.visibility
        self._stored = caller.session(session)

    async def messages(self) -> list[Message]:
        """Return all that was said, the oldest first. A conversation not yet begun is empty."""
        return await self._back_to(lambda message: False)

    async def last_turn(self) -> list[Message]:
        """Return the user's last message, and all that came after it."""
        return await self._back_to(is_input)

    async def pending(self) -> tuple[PendingCall, ...]:
        """Return the calls that hold the conversation up until its user answers them."""
        info = await self._info()
        calls = info.pending if info else ()
        own = [call for call in calls if not call.approver and not call.background]
        return self._visibility.of_pending(own)

    async def _info(self) -> SessionInfo | None:
        with suppress(errors.SessionNotFound):
            return await self._sessions.info(self._stored)
        return None

    async def _has_stored_id(self, id: str) -> bool:
        """Whether this is the journal's id for a message, as a client has after it loaded them."""
        with suppress(errors.SessionError):
            await self._sessions.history(self._stored, limit=1, before=id)
            return True
        return False

    async def _from_input(self, id: str) -> list[Message]:
        """Return the message that a client calls `id` and all later ones, or none if it is unknown.

        A message that the client wrote itself is known only by its request, in the whole journal.
        """
        info = await self._info()
        if info is None:
            return []
        starts = [
            each for each in await self._sessions.entries(info.id) if each.type == "run.start"
        ]
        times = [x.time for x in starts if message_of_request(x.data.get("request_id")) == id]

        def is_it(message: Message) -> bool:
            is_by_request = bool(times) and abs((message.time or 0) - times[-1]) < 1e-6
            return is_input(message) and (is_by_request or message.id == id)

        found = await self._back_to(is_it)
        return found if found and is_it(found[0]) else []

    async def _back_to(self, is_first: Callable[[Message], bool]) -> list[Message]:
        """Return the messages from the newest that `is_first`, or else all of them."""
        limit = _FIRST_PAGE
        while True:
            try:
                # Pages could part a result from its call, so it reads again from the end.
                found = await self._sessions.history(self._stored, limit=limit)
            except errors.SessionNotFound:
                return []
            firsts = [place for place, message in enumerate(found) if is_first(message)]
            if firsts or len(found) < limit:
                shown = found[max(firsts, default=0) :]
                return [self._visibility.of_message(message) for message in shown]
            limit *= 8


class Unstored(ChatHistory):
    """For a message that an interceptor answered itself, so that the journal has no turn for it."""

    async def last_turn(self) -> list[Message]:
        return []
