"""The index of the store in memory. It is the shortest example of a `SessionIndex`."""

from __future__ import annotations

import itertools
import threading
from bisect import bisect_left, insort
from collections.abc import Container, Mapping, Sequence

import attrs

from koog.journal._entry import Entry
from koog.journal._index import InboxItem, IndexHit, IndexRow, IndexUpdate, SessionIndex


@attrs.define
class Stored:
    """All that the store has of one session."""

    number: int
    created: float
    updated: float = 0.0
    lines: list[str] = attrs.Factory(list)
    summary: str | None = None
    labels: Mapping[int, float] = attrs.Factory(dict)
    snapshot: str | None = None
    marks: dict[int, list[int]] = attrs.Factory(dict)
    """For each mark, the `seq` of its entries, ascending."""


class MemoryIndex(SessionIndex):
    """`apply` and `forget` are for the store, which holds the lock when it calls them."""

    def __init__(
        self, lock: threading.Lock, sessions: Mapping[str, Stored], claimed: Container[str]
    ) -> None:
        self._lock = lock
        self._sessions = sessions
        self._claimed = claimed
        self._sorted: dict[tuple[int, bool], list[IndexHit]] = {}
        """For each label, its sessions by time, and again with a time of zero."""
        self._unsummarized: set[str] = set()
        self._inboxes: dict[str, list[InboxItem]] = {}
        self._numbers = itertools.count(1)

    def apply(self, session: str, update: IndexUpdate | None) -> None:
        stored = self._sessions[session]
        if update is None:
            stored.summary = None
            self._unsummarized.add(session)
            return
        if update.summary is not None:
            stored.summary = update.summary
            self._unsummarized.discard(session)
            self._label(session, update.labels)
        if update.snapshot is not None:
            stored.snapshot = update.snapshot
        for mark, seq in update.marks:
            marked = stored.marks.setdefault(mark, [])
            at = bisect_left(marked, seq)
            if marked[at : at + 1] != [seq]:
                marked.insert(at, seq)
        if update.taken:
            items = self._inboxes.pop(session, [])
            if left := [item for item in items if item.number not in update.taken]:
                self._inboxes[session] = left

    def forget(self, session: str) -> None:
        self._inboxes.pop(session, None)
        self._unsummarized.discard(session)
        if session in self._sessions:
            self._label(session, {})

    def _label(self, session: str, labels: Mapping[int, float]) -> None:
        stored = self._sessions[session]
        for by_time in (True, False):
            for label, time in stored.labels.items():
                hits = self._sorted[label, by_time]
                del hits[bisect_left(hits, (time if by_time else 0, stored.number))]
                if not hits:
                    del self._sorted[label, by_time]
            for label, time in labels.items():
                hit = IndexHit(time if by_time else 0, stored.number, session)
                insort(self._sorted.setdefault((label, by_time), []), hit)
        stored.labels = labels

    async def snapshot(self, session: str) -> str | None:
        stored = self._sessions.get(session)
        return stored.snapshot if stored and stored.marks else None

    async def find(
        self, session: str, marks: Sequence[int], *, before: int, limit: int
    ) -> list[Entry]:
        stored = self._sessions.get(session)
        if stored is None:
            return []
        found: set[int] = set()
        for mark in marks:
            marked = stored.marks.get(mark, [])
            end = bisect_left(marked, before)
            found.update(marked[max(end - limit, 0) : end])
        return [Entry.loads(stored.lines[seq - 1]) for seq in sorted(found, reverse=True)[:limit]]

    async def rows(self, sessions: Sequence[str]) -> list[IndexRow]:
        with self._lock:
            found = {id: self._sessions[id] for id in sessions if id in self._sessions}
            return [
                IndexRow(id, s.created, s.updated, len(s.lines), s.summary, id in self._claimed)
                for id, s in found.items()
            ]

    async def search(
        self,
        labels: Sequence[int],
        *,
        prefix: str,
        by_time: bool,
        after: IndexHit | None,
        limit: int,
    ) -> list[IndexHit]:
        with self._lock:
            rarest = min([self._sorted.get((label, by_time), []) for label in labels], key=len)
            end = len(rarest)
            if after:
                end = bisect_left(rarest, (after.time if by_time else 0, after.number))
            found: list[IndexHit] = []
            for at in reversed(range(end)):
                hit = rarest[at]
                own = self._sessions[hit.id].labels
                if hit.id.startswith(prefix) and all(label in own for label in labels):
                    found.append(hit._replace(time=own[labels[0]]))
                if len(found) == limit:
                    break
            return found

    async def outdated(self) -> list[str]:
        with self._lock:
            waiting = {id for id in self._inboxes if id in self._sessions}
            return sorted(self._unsummarized | waiting)

    async def repair(self, session: str, entries: int, update: IndexUpdate) -> None:
        with self._lock:
            stored = self._sessions.get(session)
            if stored and len(stored.lines) == entries:
                self.apply(session, update)

    async def post(self, session: str, text: str) -> None:
        with self._lock:
            self._inboxes.setdefault(session, []).append(InboxItem(next(self._numbers), text))

    async def inbox(self, session: str) -> list[InboxItem]:
        return list(self._inboxes.get(session, ()))
