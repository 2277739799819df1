"""Calls that wait for a decision: those of one session, and the queue of all."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from koog import PendingCall
from koog.errors import SessionNotFound
from koog.journal import SessionInfo, Sessions
from koog_inspector._actions import may_decide, may_edit
from koog_inspector._listing import MAX_SCANNED, PAGE_SIZE
from koog_inspector._recent import Recent
from koog_inspector._standing import is_evaluation
from koog_inspector._text import Json, as_text, link_to
from koog_inspector._timeline import Timeline
from koog_inspector._timelines import Timelines
from koog_server import Caller

Askers = Mapping[str, list[str]]
"""By call id, the tools and branches through which the session's agent got to that call."""

_SHORT_LINE = 60


def askers_in(timeline: Timeline, info: SessionInfo) -> Askers:
    tools = timeline.calls.tools
    return {call.id: tools[call.id].inside for call in info.pending if call.id in tools}


def cards(info: SessionInfo, askers: Askers, caller: Caller) -> list[Json]:
    session = {**link_to(info.id), "title": info.title}
    return [
        {
            **_whole(call),
            "session": session,
            "asker": [info.agent or "agent", *askers.get(call.id, [])],
            "may_decide": may_decide(caller, call),
            "may_edit": may_edit(caller),
        }
        for call in info.pending
    ]


def _whole(call: PendingCall) -> Json:
    """However long it is: a person must be able to read all that they approve."""
    line = as_text(call.arguments, None)
    return {
        "id": call.id,
        "tool": call.tool,
        "kind": call.kind,
        "prompt": call.prompt,
        "arguments": line if len(line) <= _SHORT_LINE else as_text(call.arguments),
        "approver": call.approver,
        "deadline": call.deadline,
        "background": call.background,
    }


class Queue:
    def __init__(self, sessions: Sessions, timelines: Timelines) -> None:
        self._sessions = sessions
        self._timelines = timelines
        self._askers = Recent[Askers](5000)

    async def count(self, caller: Caller) -> Json:
        """Count the calls of the first page, which reads no journal."""
        asking, cursor = await self._asking(caller, None)
        return {"count": sum(len(info.pending) for info in asking), "is_more": cursor is not None}

    async def page(self, caller: Caller, cursor: str | None) -> Json:
        asking, cursor = await self._asking(caller, cursor)
        calls: list[Json] = []
        for info in asking:
            with suppress(SessionNotFound):  # it was deleted just now
                calls += cards(info, await self._askers_of(info), caller)
        return {"calls": calls, "cursor": cursor}

    async def _asking(
        self, caller: Caller, cursor: str | None
    ) -> tuple[list[SessionInfo], str | None]:
        found: list[SessionInfo] = []
        for _ in range(MAX_SCANNED // PAGE_SIZE):
            page = await self._sessions.list(
                pending=True, order="updated", prefix=caller.prefix, limit=PAGE_SIZE, cursor=cursor
            )
            found += [info for info in page.sessions if not is_evaluation(info)]
            if (cursor := page.cursor) is None or len(found) >= PAGE_SIZE:
                break
        return found, cursor

    async def _askers_of(self, info: SessionInfo) -> Askers:
        if (known := self._askers.get(info)) is not None:
            return known
        return self._askers.put(info, askers_in(await self._timelines.read(info.id), info))
