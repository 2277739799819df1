"""A store that lasts as long as the process."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence

from koog.errors import ClaimLost, SessionBusy, StoreError
from koog.journal._entry import Entry
from koog.journal._store import Claim, SessionInfo, SessionPage, Store


class MemoryStore(Store):
    """The default store. It keeps entries as text, so it behaves like those on disk."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clock = itertools.count(1)
        self._sessions: dict[str, tuple[int, list[str]]] = {}
        self._owners: dict[str, int] = {}

    async def claim(self, session: str) -> Claim:
        with self._lock:
            self._check_free(session)
            self._owners[session] = token = next(self._clock)
        return _MemoryClaim(self, session, token)

    async def read(self, session: str, after: int = 0) -> list[Entry]:
        _, lines = self._sessions.get(session, (0, []))
        return [Entry.loads(line) for line in lines[max(after, 0) :]]

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        if limit < 1 or (cursor is not None and not cursor.isdecimal()):
            raise StoreError("Pass a limit above zero, and a cursor from an earlier page.")
        with self._lock:
            matches = (
                (born, id, lines)
                for id, (born, lines) in reversed(self._sessions.items())
                if id.startswith(prefix) and (cursor is None or born < int(cursor))
            )
            found = [*itertools.islice(matches, limit + 1)]
        sessions = [
            SessionInfo(id, Entry.loads(lines[0]).time, Entry.loads(lines[-1]).time, len(lines))
            for _, id, lines in found[:limit]
        ]
        return SessionPage(sessions, str(found[limit - 1][0]) if len(found) > limit else None)

    async def delete(self, session: str) -> bool:
        with self._lock:
            self._check_free(session)
            return self._sessions.pop(session, None) is not None

    def _check_free(self, session: str) -> None:
        if session in self._owners:
            raise SessionBusy(f"Session {session!r} is in use by another run. Try again later.")


class _MemoryClaim(Claim):
    def __init__(self, store: MemoryStore, session: str, token: int) -> None:
        self._store, self._session, self.token = store, session, token

    async def append(self, entries: Sequence[Entry]) -> None:
        store, encoded = self._store, [entry.dumps() for entry in entries]
        with store._lock:
            if store._owners.get(self._session) != self.token:
                raise ClaimLost(f"This run no longer owns session {self._session!r}.")
            born, lines = store._sessions.get(self._session) or (next(store._clock), [])
            if any(entry.seq != seq for seq, entry in enumerate(entries, len(lines) + 1)):
                raise StoreError(f"The entries do not continue session {self._session!r}.")
            if encoded:
                lines += encoded
                store._sessions[self._session] = born, lines

    async def release(self) -> None:
        with self._store._lock:
            if self._store._owners.get(self._session) == self.token:
                del self._store._owners[self._session]


def create(host: object, url: str) -> MemoryStore:
    return MemoryStore()
