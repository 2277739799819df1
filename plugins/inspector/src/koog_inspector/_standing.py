"""How a session stands, in more words than the journal's statuses have."""

from __future__ import annotations

from koog import SessionStatus
from koog.errors import FormatError, UnsupportedError
from koog.journal import Due, SessionInfo, Sessions
from koog_inspector._recent import Recent
from koog_inspector._text import Json, link_to

STORED_AS = {
    **{status.value: status for status in SessionStatus},
    "crashed": SessionStatus.RUNNING,
    "forked": SessionStatus.RUNNING,
    "waiting": SessionStatus.PAUSED,
    "due": SessionStatus.PAUSED,
}


def is_evaluation(info: SessionInfo) -> bool:
    return info.agent.startswith("eval:")


def conversation_of(session: str) -> str:
    """Return the session itself, or the one that it is a background call of."""
    return Due(session).conversation


class Standings:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._read_whole = Recent[SessionInfo](5000)
        try:
            sessions.store.session_index()
        except UnsupportedError:
            self.has_index = False
        else:
            self.has_index = True

    async def complete(self, listed: SessionInfo) -> SessionInfo:
        """Add what a store without an index has not listed. A damaged session keeps no status."""
        if listed.status is not None:
            return listed
        if known := self._read_whole.get(listed):
            return known
        try:
            info = await self._sessions.info(listed.id, follow=False)
        except FormatError:
            info = listed
        return self._read_whole.put(listed, info)

    async def row(self, info: SessionInfo) -> Json:
        return {
            **link_to(info.id),
            "created": info.created,
            "updated": info.updated,
            "title": info.title,
            "status": await self._status(info),
        }

    async def _status(self, info: SessionInfo) -> str:
        match info.status:
            case None:
                return "unreadable"
            case SessionStatus.RUNNING if await self._is_new_fork(info):
                return "forked"
            case SessionStatus.RUNNING if info.alive is False:
                return "crashed"
            case SessionStatus.PAUSED if all(call.background for call in info.pending):
                return "waiting" if info.signals or info.wake_at is not None else "due"
        return info.status.value

    async def _is_new_fork(self, info: SessionInfo) -> bool:
        """A fork of an unfinished run is not running until someone resumes it."""
        if not info.metadata.get("parent_thread_id"):
            return False
        tail = await self._sessions.store.read(info.id, info.entries - 1)
        return bool(tail) and not tail[-1].run
