"""Reading what is new in a session's journal, and showing it."""

from __future__ import annotations

from contextlib import suppress

from koog import Message, ToolResult
from koog.errors import SessionNotFound
from koog.journal import SessionInfo, Sessions
from koog_acp._display import Display

_PAGE = 32


class Reader:
    def __init__(self, sessions: Sessions, session: str, display: Display) -> None:
        self.thread = session
        """Where the conversation lives now, which a compaction may change."""
        self._sessions = sessions
        self._display = display
        self._seen: set[str | None] = set()
        self._version: tuple[str, int] | None = None

    async def info(self) -> SessionInfo | None:
        """Return `None` until the session's first message is stored."""
        try:
            info = await self._sessions.info(self.thread)
        except SessionNotFound:
            return None
        self.thread = info.id
        self._display.background |= info.background
        return info

    async def skip(self) -> None:
        """Take it that the editor has the history so far."""
        history = await self._sessions.history(self.thread, limit=_PAGE)
        self._seen.update([message.id for message in history])

    async def catch_up(self) -> SessionInfo | None:
        """Show at least all that the returned info tells of."""
        info = await self.info()
        if info is None or self._version == (info.id, info.entries):
            return info
        await self._end_background_calls(info)
        for message in await self._new_messages():
            await self._display.message(message)
            self._seen.add(message.id)
        self._version = (info.id, info.entries)
        return info

    async def _new_messages(self) -> list[Message]:
        pages: list[list[Message]] = []
        before = None
        while True:
            page = await self._sessions.history(self.thread, limit=_PAGE, before=before)
            pages.append([message for message in page if message.id not in self._seen])
            if len(pages[-1]) < _PAGE:
                break
            before = page[0].id
        # Two pages may share a result, since each lists results in the order of their calls.
        by_id = {message.id: message for page in reversed(pages) for message in page}
        return list(by_id.values())

    async def _end_background_calls(self, info: SessionInfo) -> None:
        background = self._display.background
        for call in [call for call in background if call not in info.background]:
            result = await self._result_in(background[call])
            del background[call]
            if result is None:
                await self._display.update(call, status="failed")
            else:
                await self._display.result(result)

    async def _result_in(self, session: str) -> ToolResult | None:
        """Return a background call's result, or `None` if it was cancelled before it had one."""
        with suppress(SessionNotFound):
            for entry in await self._sessions.entries(session):
                if entry.type == "tool.result":
                    stored = {"role": "user", "parts": [entry.data["result"]]}
                    return Message.from_json(stored).tool_results[0]
        return None
