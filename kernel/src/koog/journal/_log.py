"""Reading a session: its snapshot, the entries after it, and older entries by their marks.

    entries   1 ........................ 9,950 | 9,951 ............ 10,000
              found through the store's index  |  the tail, in memory
                                           snapshot

Without a snapshot, which a short session and a store without an index never have, the tail is the
whole journal. So nothing here needs the index unless the index gave a snapshot.
"""

from __future__ import annotations

import asyncio
import sys
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import takewhile

from koog.errors import UnsupportedError
from koog.journal._changes import Rewound
from koog.journal._entry import Entry
from koog.journal._fold import decode_all, fold, off_loop_if_long
from koog.journal._ids import next_thread, not_found
from koog.journal._index import IndexUpdate, SessionIndex
from koog.journal._marks import CHARGE, as_number, marks_of
from koog.journal._run_record import RunRecord
from koog.journal._session import Charge
from koog.journal._snapshot import dump_snapshot, load_snapshot
from koog.journal._spending import charge_of, is_fork_point
from koog.journal._state import State
from koog.journal._status import SessionStatus
from koog.journal._store import Store
from koog.journal._typed import TypedEntry
from koog.journal._writer import check_session_id

SNAPSHOT_EVERY = 48
"""How many entries, which is about eight turns, the tail may have before a run takes a snapshot."""

_ALL = sys.maxsize


def index_of(store: Store) -> SessionIndex | None:
    try:
        return store.session_index()
    except UnsupportedError:
        return None


class Log:
    """One session as it was at one moment."""

    def __init__(self, store: Store, session: str) -> None:
        self.store = store
        self.session = session
        self.state = State(session)
        self.tail: list[TypedEntry] = []
        self.tail_start = 0
        """The `seq` of the last entry before the tail."""
        self._snapshot: str | None = None

    @classmethod
    async def read(cls, store: Store, session: str, known: Log | None = None) -> Log:
        """Read a session from its snapshot if that is usable, and else whole.

        `known` is how the session was a while ago. It is returned if nothing has changed since.
        """
        log = cls(store, check_session_id(session))
        index = index_of(store)
        snapshot = await index.snapshot(session) if index else None
        if known and known._snapshot == snapshot and await known._is_up_to_date():
            return known
        if snapshot and await log._start_from(snapshot):
            return log
        return await cls.of(store, session, await store.read(session))

    @classmethod
    async def read_existing(cls, store: Store, session: str, *, follow: bool) -> Log:
        """Like `read`, but raise `SessionNotFound`, and perhaps go on to the newest thread."""
        seen = {session}
        while True:
            log = await cls.read(store, session)
            if log.state.seq == 0:
                raise not_found(session)
            if not follow or log.state.redirect is None:
                return log
            session = next_thread(log.state.redirect, seen)

    @classmethod
    async def of(cls, store: Store, session: str, stored: Sequence[Entry]) -> Log:
        """Read a whole journal that is at hand."""
        log = cls(store, session)
        log.tail = await decode_all(session, stored)
        log.state = await log.state_at(_ALL)
        return log

    async def _start_from(self, snapshot: str) -> bool:
        state = load_snapshot(self.session, snapshot)
        if state is None:
            return False
        start = state.seq
        # Its own last entry is read too, to be sure that it was taken of this very journal.
        stored = await self.store.read(self.session, start - 1)
        if not stored or stored[0].time != state.time:
            return False
        tail = await decode_all(self.session, stored[1:])
        if any(isinstance(each.change, Rewound) and each.change.to < start for each in tail):
            return False
        await off_loop_if_long(tail, lambda: fold(state, tail))
        self.state = state
        self.tail = tail
        self.tail_start = start
        self._snapshot = snapshot
        return self._has_unfinished_run_whole()

    def _has_unfinished_run_whole(self) -> bool:
        """It has not if the run that the snapshot was taken for was refused before it started."""
        run = self.state.current
        return not run or run.first_seq > self.tail_start or run.status is SessionStatus.COMPLETED

    async def _is_up_to_date(self) -> bool:
        stored = await self.store.read(self.session, self.state.seq - 1)
        is_same = [each.time for each in stored] == [self.state.time]
        return is_same and self._has_unfinished_run_whole()

    def continued(self, state: State, entries: Sequence[TypedEntry], snapshot: str | None) -> Log:
        """Return the log after more entries, and perhaps a snapshot from just before them."""
        log = Log(self.store, self.session)
        log.state = state
        log.tail = list(entries) if snapshot else [*self.tail, *entries]
        log.tail_start = state.seq - len(log.tail)
        log._snapshot = snapshot or self._snapshot
        return log

    async def whole(self) -> Log:
        """Return the same session with every entry in its tail."""
        if not self.tail_start:
            return self
        stored = await self.store.read(self.session)
        return await Log.of(self.store, self.session, stored[: self.tail_start + len(self.tail)])

    def entry_at(self, seq: int) -> TypedEntry:
        return self.tail[seq - self.tail_start - 1]

    async def state_at(self, seq: int) -> State:
        """Return the state as it was just after an entry of the tail."""
        entries = self.tail[: seq - self.tail_start]
        return await off_loop_if_long(entries, lambda: fold(self.state_before_tail(), entries))

    def state_before_tail(self) -> State:
        state = load_snapshot(self.session, self._snapshot) if self._snapshot else None
        return state or State(self.session)

    async def run_record(self, id: str) -> RunRecord | None:
        """Return all that is known of an earlier run, or `None` if it was rewound."""
        found: list[RunRecord] = []

        def watch(state: State, entry: TypedEntry) -> None:
            if entry.run == id and state.runs[id].number:
                found[:] = [state.runs[id]]

        await off_loop_if_long(self.tail, lambda: fold(self.state_before_tail(), self.tail, watch))
        if found or not self.tail_start:
            return found[0] if found else None
        return await (await self.whole()).run_record(id)

    async def find(
        self, marks: Collection[str], *, before: int = _ALL, limit: int = _ALL
    ) -> list[TypedEntry]:
        """Return the entries that have any of these marks, the newest first, rewound ones too."""
        in_tail = {seq for mark in marks for seq in self._marked.get(mark, ()) if seq < before}
        found = [self.entry_at(seq) for seq in sorted(in_tail, reverse=True)[:limit]]
        if len(found) == limit or not self.tail_start or not marks:
            return found
        stored = await self.store.session_index().find(
            self.session,
            [as_number(mark) for mark in marks],
            before=min(before, self.tail_start + 1),
            limit=limit - len(found),
        )
        return found + await decode_all(self.session, stored)

    @cached_property
    def _marked(self) -> dict[str, list[int]]:
        marked = defaultdict(list)
        for entry in self.tail:
            for mark in marks_of(entry):
                marked[mark].append(entry.seq)
        return marked

    async def charges(self) -> list[Charge]:
        """Return every model call that the session itself has paid for, the oldest first."""
        return _own_charges(await self.find([CHARGE]))

    def wait_for_charges(self) -> list[Charge]:
        """`charges` for a caller that cannot await. A store works from any event loop."""
        if not self.tail_start:
            return _own_charges(reversed(self.tail))
        with ThreadPoolExecutor(1) as other_thread:
            return other_thread.submit(asyncio.run, self.charges()).result()

    async def threads(self) -> AsyncGenerator[Log, None]:
        """Yield this session, the one that was compacted into it, and so on."""
        log = self
        seen = set()
        while log.state.seq and log.session not in seen:
            seen.add(log.session)
            yield log
            if log.state.continues is None:
                return
            log = await Log.read(self.store, log.state.continues)

    async def new_snapshot(self, state: State) -> IndexUpdate | None:
        """Return a snapshot of `state`, with its marks, if the tail is long enough."""
        entries = self.tail[: state.seq - self.tail_start]
        if len(entries) < SNAPSHOT_EVERY:
            return None

        def make() -> IndexUpdate:
            marks = {(as_number(mark), each.seq) for each in entries for mark in marks_of(each)}
            return IndexUpdate(snapshot=dump_snapshot(state), marks=sorted(marks))

        return await off_loop_if_long(entries, make)


def _own_charges(newest_first: Iterable[TypedEntry]) -> list[Charge]:
    own = takewhile(lambda entry: not is_fork_point(entry), newest_first)
    return list(filter(None, map(charge_of, own)))[::-1]
