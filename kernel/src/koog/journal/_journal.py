"""One session, open for writing: its state, and the only way to change it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress

import attrs

from koog.errors import StoreError
from koog.journal import _bell as bell
from koog.journal import _changes as changes
from koog.journal import _sorting as sorting
from koog.journal._codec import Change
from koog.journal._due import due_time
from koog.journal._entry import Entry
from koog.journal._fold import fold, off_loop_if_long
from koog.journal._inbox import Inbox, InboxItem
from koog.journal._index import IndexUpdate
from koog.journal._log import Log, index_of
from koog.journal._path import ROOT, EntryPath
from koog.journal._recent import RecentLogs
from koog.journal._session import Charge
from koog.journal._spending import charge_of
from koog.journal._status import SessionStatus
from koog.journal._store import Store
from koog.journal._summary import summarize
from koog.journal._typed import TypedEntry
from koog.journal._writer import Writer

# While a run goes on, only these are worth the cost of a new summary.
_NEWS = (
    changes.RunStarted,
    changes.RunResumed,
    changes.MetadataSet,
    changes.ToolPaused,
    changes.BackgroundBegun,
)


class Journal:
    """Call `close` whatever happens. Without `open`, it is a new session that only memory holds."""

    def __init__(self, store: Store, session: str, recent: RecentLogs | None = None) -> None:
        self.writer = Writer(store, session, self._take_index_update)
        self.past = Log(store, session)
        """The entries that the session was opened with."""
        self.state = self.past.state
        self._index = index_of(store)
        self.inbox = Inbox(store, session) if self._index else None
        self.taken: dict[int, InboxItem] = {}
        """By number, the items that have been taken, which the inbox may still show."""
        self._recorded: list[TypedEntry] = []
        self._due = IndexUpdate()
        self._recent = recent
        self._new_snapshot: str | None = None
        self._is_closed = False
        self._has_news = True
        self._has_mail = False
        self._past_charges: list[Charge] | None = None

    @property
    def session(self) -> str:
        return self.state.session

    async def open(self) -> None:
        """Claim the session, and read it."""
        await self.writer.claim()
        known = self._recent.take(self.session) if self._recent else None
        self.past = await Log.read(self.writer.store, self.session, known)
        self.state = self.past.state
        if self.inbox and self.state.is_paused:
            await sorting.expect_end_of_pause(self.inbox)

    def record(
        self, change: Change, run: str = "", path: EntryPath = ROOT, thread: str = ""
    ) -> TypedEntry:
        """Apply a change now. It is stored with the writer's next flush."""
        with self.writer.lock:
            if self._is_closed:  # a plain tool's thread outlives a run that is cancelled
                raise StoreError("The run is over; nothing more is stored.")
            entry = self._next_entry(change, run, path, thread)
            self.state.apply(entry)
            self._add(entry)
        return entry

    async def rewind(self, change: changes.Rewound, run: str) -> None:
        """Record a rewind. It changes what earlier entries mean, so they are applied anew."""
        log = self.past if change.to >= self.past.tail_start else await self.past.whole()
        entry = self._next_entry(change, run, ROOT, "")
        entries = [*log.tail, *self._recorded, entry]
        self.state = await off_loop_if_long(entries, lambda: fold(log.state_before_tail(), entries))
        self._add(entry)

    async def adopt(self, entries: Sequence[Entry]) -> None:
        """Make another session's entries the first of this empty one, exactly as they are."""
        self.past = await Log.of(self.writer.store, self.session, entries)
        self.state = self.past.state
        for entry in entries:
            self.writer.add(entry)

    def keep_only_costs(self) -> None:
        """Drop the entries that are held back, but not what their model calls were paid."""
        if not self.writer.is_holding:
            return
        dropped = [each for each in self.writer.unwritten if isinstance(each, TypedEntry)]
        self.writer.drop_unwritten()
        self.writer.is_holding = False
        if not dropped:
            return
        del self._recorded[-len(dropped) :]
        self.state = fold(self.past.state_before_tail(), [*self.past.tail, *self._recorded])
        for entry in dropped:
            receipt = changes.receipt_for(entry.change)
            # A session is not made only to say that a call's cost is unknown.
            if receipt and (self.state.seq or receipt.message.usage):
                self.record(receipt, entry.run)

    async def take_snapshot_if_due(self) -> None:
        """Have the next write store the present state. Call this only between runs."""
        if self._index and not self._recorded:
            self._due = await self.past.new_snapshot(self.state) or self._due
            self._new_snapshot = self._due.snapshot

    def take(self, item: InboxItem) -> None:
        """Have an item leave the inbox with the entry that was just recorded for it."""
        self.taken[item.number] = item
        self._due = attrs.evolve(self._due, taken=[*self._due.taken, item.number])

    async def take_updates(self) -> None:
        """Record the metadata that was sent to the inbox while the session was claimed."""
        if self.inbox and self.writer.is_claimed:
            sorting.take_updates(self, await self.inbox.items())

    async def flush(self) -> None:
        """Return once all that was recorded is stored."""
        await self.writer.flush()

    def charges(self) -> list[Charge]:
        """Return every model call that the session has paid for. The first use may wait."""
        if self._past_charges is None:
            self._past_charges = self.past.wait_for_charges()
        return [*self._past_charges, *filter(None, map(charge_of, self._recorded))]

    async def close(self) -> None:
        was_open = self.writer.is_claimed and not self._is_closed
        await self.writer.close(last_work=self._finish)
        if was_open:
            bell.ring(self.session, is_work=self._has_mail or due_time(self.state) is not None)

    async def _finish(self) -> None:
        self.keep_only_costs()
        await self.writer.flush()
        if self.inbox:
            with suppress(StoreError):  # then the items stay as they are, for the next to sort
                self._has_mail = await sorting.sort_inbox(self, self.inbox)
        with self.writer.lock:
            self._is_closed = True
        await self.writer.flush()
        if self._recent and self._recorded:
            self._recent.put(self.past.continued(self.state, self._recorded, self._new_snapshot))

    def _next_entry(self, change: Change, run: str, path: EntryPath, thread: str) -> TypedEntry:
        now = round(time.time() * 1e6) / 1e6  # three times as fast as rounding to six digits
        return TypedEntry(self.state.seq + 1, run, path, thread, now, change)

    def _add(self, entry: TypedEntry) -> None:
        self._recorded.append(entry)
        self.writer.add(entry)
        if isinstance(entry.change, _NEWS):
            self._has_news = True

    def _take_index_update(self) -> IndexUpdate | None:
        """Return what goes with a write of all the entries so far."""
        if self._index is None:
            return None
        update = self._due
        if self._has_news or self.state.status is not SessionStatus.RUNNING:
            summary, labels = summarize(self.state)
            update = attrs.evolve(update, summary=summary, labels=labels)
        self._due = IndexUpdate()
        self._has_news = False
        return update
