"""One session, open for writing: its state, and the only way to change it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from koog.journal._changes import receipt_for
from koog.journal._codec import Change
from koog.journal._entry import Entry
from koog.journal._path import ROOT, Path
from koog.journal._state import State
from koog.journal._store import Store
from koog.journal._typed import TypedEntry, decode
from koog.journal._writer import Writer

_LONG = 2000


class Journal:
    """Call `close` whatever happens. Without `open`, it is a new session that only memory holds."""

    def __init__(self, store: Store, session: str) -> None:
        self.writer = Writer(store, session)
        self.state = State(session)
        self.entries: Sequence[TypedEntry] = ()
        """What the session held when it was opened."""

    @property
    def session(self) -> str:
        return self.state.session

    async def open(self) -> None:
        """Claim the session, and read it."""
        await self.writer.claim()
        stored = await self.writer.store.read(self.session)
        self.state, self.entries = await fold(self.session, stored)

    def record(
        self, change: Change, run: str = "", path: Path = ROOT, thread: str = ""
    ) -> TypedEntry:
        """Apply a change now. It is stored with the writer's next flush."""
        with self.writer.lock:
            entry = TypedEntry(self.state.seq + 1, run, path, thread, round(time.time(), 6), change)
            self.state.apply(entry)
            self.writer.add(entry)
        return entry

    async def adopt(self, entries: Sequence[Entry]) -> None:
        """Make another session's entries the first of this empty one, exactly as they are."""
        self.state, self.entries = await fold(self.session, entries)
        for entry in entries:
            self.writer.add(entry)

    def keep_only_costs(self) -> None:
        """Drop the entries that are held back, but not what their model calls were paid.

        The state has taken the dropped entries in, so nothing but `close` may follow.
        """
        if not self.writer.is_holding:
            return
        dropped = [each for each in self.writer.unwritten if isinstance(each, TypedEntry)]
        self.writer.drop_unwritten()
        self.writer.is_holding = False
        seq = self.state.seq - len(dropped)
        for entry in dropped:
            if receipt := receipt_for(entry.change):
                seq += 1
                self.writer.add(entry._replace(seq=seq, path=ROOT, thread="", change=receipt))

    def entry_at(self, seq: int) -> TypedEntry:
        return self.entries[seq - 1]

    async def state_at(self, seq: int) -> State:
        """Return the state as it was after one of the entries that the session was opened with."""
        earlier = State(self.session)
        if seq < _LONG:
            earlier.apply_stored(self.entries[:seq])
        else:
            await asyncio.to_thread(earlier.apply_stored, self.entries[:seq])
        return earlier

    async def close(self) -> None:
        await self.writer.close()


async def fold(session: str, stored: Sequence[Entry]) -> tuple[State, list[TypedEntry]]:
    """Read a session's entries. A long one is read in a thread, so that other runs go on."""
    if len(stored) < _LONG:
        return _fold(session, stored)
    return await asyncio.to_thread(_fold, session, stored)


def _fold(session: str, stored: Sequence[Entry]) -> tuple[State, list[TypedEntry]]:
    entries = [decode(session, each) for each in stored]
    state = State(session)
    state.apply_stored(entries)
    return state, entries
