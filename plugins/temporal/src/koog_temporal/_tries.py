"""Counting a job's attempts since its session last finished any work.

The count goes from one attempt to the next in the details of their heartbeats.
"""

from __future__ import annotations

from temporalio import activity

from koog_temporal._shift import Shift, info_of

_WORK = ("model", "tool.result", "step")


class Tries:
    def __init__(self, shift: Shift, session: str) -> None:
        self._shift = shift
        self._session = session
        self._number = activity.info().attempt
        excused, thread, seen = activity.info().heartbeat_details or (0, None, 0)
        self._excused: int = min(excused, self._number - 1)  # an operator can reset the number
        self._thread: str | None = thread
        self._seen: int = seen
        """How many of the thread's entries have been looked through."""

    @property
    def count(self) -> int:
        """This attempt included."""
        return self._number - self._excused

    def excuse(self) -> None:
        """Leave this attempt out of the next one's count."""
        self._excused += 1
        self._keep()

    async def note_earlier_work(self) -> None:
        """An attempt whose worker died could not note its own."""
        if self._number > 1:
            await self._note_work(by=self._number - 1)

    async def note_own_work(self) -> None:
        await self._note_work(by=self._number)

    async def _note_work(self, *, by: int) -> None:
        sessions = self._shift.sessions
        info = await info_of(sessions, self._session)
        if (info.id, info.entries) == (self._thread, self._seen):
            return
        if self._thread is not None:
            new = await sessions.store.read(self._thread, self._seen)
            if info.id != self._thread or any(entry.type in _WORK for entry in new):
                self._excused = max(self._excused, by - 1)
        self._thread = info.id
        self._seen = info.entries
        self._keep()

    def _keep(self) -> None:
        self._shift.keep(self._excused, self._thread, self._seen)
