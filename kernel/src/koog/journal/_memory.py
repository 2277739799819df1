"""A store that lasts as long as the process."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence

from koog.errors import ClaimLost, SessionBusy, StoreError
from koog.journal._entry import Entry
from koog.journal._index import IndexUpdate, SessionIndex
from koog.journal._memory_index import MemoryIndex, Stored
from koog.journal._store import Claim, SessionInfo, SessionPage, Store


class MemoryStore(Store):
    """The default store. It keeps entries as text, so it behaves like those on disk."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clock = itertools.count(1)
        self._sessions: dict[str, Stored] = {}
        self._owners: dict[str, int] = {}
        self._index = MemoryIndex(self._lock, self._sessions, self._owners)

    async def claim(self, session: str) -> Claim:
        with self._lock:
            self._check_free(session)
            token = next(self._clock)
            self._owners[session] = token
        return _MemoryClaim(self, session, token)

    async def read(self, session: str, after: int = 0) -> list[Entry]:
        stored = self._sessions.get(session)
        return [Entry.loads(line) for line in stored.lines[max(after, 0) :]] if stored else []

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        if limit < 1 or (cursor is not None and not cursor.isdecimal()):
            raise StoreError("Pass a limit above zero, and a cursor from an earlier page.")
        with self._lock:
            matches = (
                (id, stored)
                for id, stored in reversed(self._sessions.items())
                if id.startswith(prefix) and (cursor is None or stored.number < int(cursor))
            )
            found = [*itertools.islice(matches, limit + 1)]
        sessions = [SessionInfo(id, s.created, s.updated, len(s.lines)) for id, s in found[:limit]]
        return SessionPage(sessions, str(found[limit - 1][1].number) if found[limit:] else None)

    async def delete(self, session: str) -> bool:
        with self._lock:
            self._check_free(session)
            self._index.forget(session)
            return self._sessions.pop(session, None) is not None

    def session_index(self) -> SessionIndex:
        return self._index

    def _check_free(self, session: str) -> None:
        if session in self._owners:
            raise SessionBusy(f"Session {session!r} is in use by another run. Try again later.")


class _MemoryClaim(Claim):
    def __init__(self, store: MemoryStore, session: str, token: int) -> None:
        self._store = store
        self._session = session
        self._update: IndexUpdate | None = None
        self.token = token

    def stage_index_update(self, update: IndexUpdate) -> None:
        self._update = update

    async def append(self, entries: Sequence[Entry]) -> None:
        store = self._store
        update = self._update
        self._update = None
        lines = [entry.dumps() for entry in entries]
        with store._lock:
            if store._owners.get(self._session) != self.token:
                raise ClaimLost(f"This run no longer owns session {self._session!r}.")
            if not entries:
                return
            stored = store._sessions.get(self._session)
            stored = stored or Stored(next(store._clock), created=entries[0].time)
            if any(entry.seq != seq for seq, entry in enumerate(entries, len(stored.lines) + 1)):
                raise StoreError(f"The entries do not continue session {self._session!r}.")
            stored.lines += lines
            stored.updated = entries[-1].time
            store._sessions[self._session] = stored
            store._index.apply(self._session, update)

    async def release(self) -> None:
        with self._store._lock:
            if self._store._owners.get(self._session) == self.token:
                del self._store._owners[self._session]


def create(host: object, url: str) -> MemoryStore:
    return MemoryStore()
