"""The index of the store in memory. It is the shortest example of a `SessionIndex`."""

from __future__ import annotations

import itertools
import threading
from bisect import bisect_left, insort
from collections.abc import Container, Mapping, Sequence

import attrs

from koog.journal._entry import Entry
from koog.journal._index import InboxRow, IndexHit, IndexRow, IndexUpdate, SessionIndex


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
        self._items: dict[int, InboxRow] = {}
        self._inboxes: dict[str, set[int]] = {}
        self._queues: dict[int, list[IndexHit]] = {}
        """For each queue, its items that have a `due`, in order."""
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
        for number in update.taken:
            self._remove_item(number)

    def forget(self, session: str) -> None:
        for number in list(self._inboxes.get(session, ())):
            self._remove_item(number)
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

    def _add_item(self, row: InboxRow) -> None:
        self._items[row.number] = row
        self._inboxes.setdefault(row.session, set()).add(row.number)
        if row.due is not None:
            hit = IndexHit(row.due, row.number, row.session)
            insort(self._queues.setdefault(row.queue, []), hit)

    def _remove_item(self, number: int) -> InboxRow | None:
        row = self._items.pop(number, None)
        if row is None:
            return None
        self._inboxes[row.session].remove(number)
        if not self._inboxes[row.session]:
            del self._inboxes[row.session]
        if row.due is not None:
            hits = self._queues[row.queue]
            del hits[bisect_left(hits, (row.due, number))]
        return row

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
            waiting = {hit.id for hit in self._queues.get(0, ()) if hit.id in self._sessions}
            return sorted(self._unsummarized | waiting)

    async def repair(self, session: str, entries: int, update: IndexUpdate) -> None:
        with self._lock:
            stored = self._sessions.get(session)
            if stored and len(stored.lines) == entries:
                self.apply(session, update)

    async def post(self, session: str, text: str, *, queue: int, due: float | None) -> None:
        with self._lock:
            self._add_item(InboxRow(next(self._numbers), session, queue, due, text))

    async def inbox(self, session: str) -> list[InboxRow]:
        with self._lock:
            return [self._items[number] for number in sorted(self._inboxes.get(session, ()))]

    async def due(self, queue: int, *, after: IndexHit | None, limit: int) -> list[IndexHit]:
        with self._lock:
            hits = self._queues.get(queue, [])
            start = bisect_left(hits, (after.time, after.number + 1)) if after else 0
            return hits[start : start + limit]

    async def refile(self, rows: Sequence[InboxRow]) -> None:
        with self._lock:
            for row in rows:
                if old := self._remove_item(row.number):
                    self._add_item(row._replace(text=old.text))

    async def discard(self, numbers: Sequence[int]) -> None:
        with self._lock:
            for number in numbers:
                self._remove_item(number)
