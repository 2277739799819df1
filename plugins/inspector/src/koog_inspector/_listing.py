"""The list of sessions, and its search."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from koog.errors import FormatError, SessionNotFound
from koog.journal import SessionInfo, SessionPage, Sessions
from koog_inspector._recent import Recent
from koog_inspector._standing import STORED_AS, Standings
from koog_inspector._text import Json
from koog_inspector._timelines import Timelines

PAGE_SIZE = 50
MAX_SCANNED = 500
ERRORS = "errors"
"""The filter for sessions in which anything failed, a run or a tool."""


class _Found(NamedTuple):
    """The first step of each kind, or 0."""

    match: int
    error: int


class Listing:
    def __init__(self, sessions: Sessions, standings: Standings, timelines: Timelines) -> None:
        self._sessions = sessions
        self._standings = standings
        self._timelines = timelines
        self._found = Recent[_Found](20_000)

    async def search(self, prefix: str, words: str, status: str, cursor: str | None) -> Json:
        """Return a page of matches, or as many as are among the next `MAX_SCANNED` sessions."""
        rows: dict[str, Json] = {}

        async def add(sessions: Sequence[SessionInfo]) -> None:
            for info in sessions:
                with suppress(SessionNotFound):  # it was deleted just now
                    if row := await self._row_if_wanted(info, words, status):
                        rows.setdefault(info.id, row)

        if cursor is None and self._standings.has_index:
            # A long run sinks in the index's order, which goes by when it began.
            running = await self._page(prefix, "running", None)
            await add([info for info in running.sessions if info.alive])
        for _ in range(MAX_SCANNED // PAGE_SIZE):
            page = await self._page(prefix, status, cursor)
            await add(page.sessions)
            if (cursor := page.cursor) is None or len(rows) >= PAGE_SIZE:
                break
        return {"sessions": list(rows.values()), "cursor": cursor}

    async def _page(self, prefix: str, status: str, cursor: str | None) -> SessionPage:
        query: Json = {"limit": PAGE_SIZE, "cursor": cursor, "prefix": prefix}
        if self._standings.has_index:
            query |= {"order": "updated", "status": STORED_AS.get(status)}
        return await self._sessions.list(**query)

    async def _row_if_wanted(self, listed: SessionInfo, words: str, status: str) -> Json | None:
        info = await self._standings.complete(listed)
        row = await self._standings.row(info)
        if status == ERRORS:
            row["step"] = (await self._look_inside(info, words)).error
            if not row["step"]:
                return None
        elif status not in ("", row["status"]):
            return None
        if words in f"{info.id}\n{info.title or ''}".casefold():
            return row
        row["step"] = (await self._look_inside(info, words)).match
        return row if row["step"] else None

    async def _look_inside(self, info: SessionInfo, words: str) -> _Found:
        if known := self._found.get((info, words)):
            return known
        try:
            steps = list((await self._timelines.read(info.id)).steps.values())
        except FormatError:
            steps = []  # opening it says what is wrong, and it must not spoil the search
        matches = [step for step in steps if words and step.mentions(words)]
        # A model's reply repeats the arguments of its calls, whose own steps say more.
        match = min(matches, key=lambda step: step.kind == "model", default=None)
        error = next((step.id for step in steps if step.is_error), 0)
        return self._found.put((info, words), _Found(match.id if match else 0, error))
