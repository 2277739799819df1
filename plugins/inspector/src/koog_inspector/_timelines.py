"""Reading timelines from a store, and keeping those that are looked at up to date."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from koog.errors import FormatError
from koog.journal import Entry, Sessions
from koog_inspector._recent import Recent
from koog_inspector._timeline import Timeline


class Timelines:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._open = Recent[Timeline](8)

    async def follow(self, session: str) -> Timeline:
        """Return a timeline, and keep it, so that the next time only what is new is read."""
        timeline = self._open.get(session)
        last = timeline.last if timeline else None
        entries = await self._sessions.store.read(session, last.seq - 1) if last else []
        self._open.forget(session)  # a failure leaves no half-read one behind
        if timeline and last and entries and entries[0].time == last.time:
            await _extend(timeline, session, entries)
        else:  # it is new to us, or was made anew
            timeline = await self.read(session)
        return self._open.put(session, timeline)

    async def read(self, session: str) -> Timeline:
        timeline = Timeline()
        await _extend(timeline, session, await self._sessions.entries(session))
        return timeline


async def _extend(timeline: Timeline, session: str, entries: Sequence[Entry]) -> None:
    for entry in entries:
        try:
            timeline.add(entry)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise FormatError(
                f"Entry {entry.seq} of session {session!r} is damaged. Restore a backup."
            ) from error
        if not entry.seq % 256:
            await asyncio.sleep(0)
