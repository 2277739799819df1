"""Getting entries into a store, in order and in batches."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence

from koog._loops import uninterrupted
from koog._support import get_logger
from koog.errors import ConfigError, StoreError
from koog.journal._changes import NodeReached
from koog.journal._entry import Entry
from koog.journal._index import IndexUpdate
from koog.journal._store import Claim, Store
from koog.journal._typed import TypedEntry, encode


class Writer:
    """Collects one session's entries, and stores them when asked.

    Until it holds a claim it only collects them, which is all that a run without a session needs.
    Once a write has failed, every later one fails too, so the journal never has a hole.
    """

    def __init__(
        self, store: Store, session: str, index_update: Callable[[], IndexUpdate | None]
    ) -> None:
        self.store = store
        self.session = check_session_id(session)
        self.is_holding = False
        """While set, nothing is written: a run is not admitted yet, or an edit is not done."""
        self.lock = threading.Lock()
        """Held to number and add an entry, since plain tools record theirs from threads."""
        self._index_update = index_update
        self._claim: Claim | None = None
        self._claiming: asyncio.Task[None] | None = None
        self._unwritten: list[TypedEntry | Entry] = []
        self._added = 0
        self._stored = 0
        self._writing: asyncio.Task[None] | None = None
        self._failure: BaseException | None = None

    @property
    def is_claimed(self) -> bool:
        return self._claim is not None

    @property
    def unwritten(self) -> Sequence[TypedEntry | Entry]:
        return self._unwritten

    async def claim(self) -> None:
        """Become the session's one writer. Call `close` whatever happens."""

        async def take() -> None:
            self._claim = await self.store.claim(self.session)

        # Concurrent calls in a run without a session may each find that it needs one.
        self._claiming = self._claiming or asyncio.create_task(take())
        await uninterrupted(self._claiming)

    def add(self, entry: TypedEntry | Entry) -> None:
        self._unwritten.append(entry)
        self._added += 1

    def drop_unwritten(self) -> None:
        self._added -= len(self._unwritten)
        self._unwritten = []

    async def flush(self) -> None:
        """Return once everything added so far is stored. Concurrent callers share a write."""
        if self._claim is None or self.is_holding:
            return
        target = self._added
        while self._stored < target:
            if self._failure:
                raise self._failure
            if self._writing is None:
                self._writing = asyncio.create_task(self._write(self._claim))
            await asyncio.shield(self._writing)

    async def flush_unless_only_a_boundary(self) -> None:
        """Like `flush`, but a lone node boundary can wait: walking there again costs nothing."""
        if self._added == self._stored + 1 and self._unwritten:
            only = self._unwritten[0]
            if isinstance(only, TypedEntry) and isinstance(only.change, NodeReached):
                return
        await self.flush()

    async def close(self, last_work: Callable[[], Awaitable[None]]) -> None:
        """Store what is left and give the session up, even if the caller is being cancelled."""
        if self._claim is not None:
            await uninterrupted(self._close(self._claim, last_work))

    async def _write(self, claim: Claim) -> None:
        try:
            with self.lock:
                batch = self._unwritten
                self._unwritten = []
                update = self._index_update()
            if update:
                claim.stage_index_update(update)
            await claim.append([e if isinstance(e, Entry) else encode(e) for e in batch])
            self._stored += len(batch)
        except StoreError as error:
            self._failure = error
        except (Exception, asyncio.CancelledError) as error:
            self._failure = StoreError(f"The journal could not be written: {error!r}")
            self._failure.__cause__ = error
        finally:
            self._writing = None

    async def _close(self, claim: Claim, last_work: Callable[[], Awaitable[None]]) -> None:
        try:
            if not self._failure:
                await last_work()
        finally:
            self._failure = self._failure or StoreError("The run is over; nothing more is stored.")
            try:
                await claim.release()
            except StoreError as error:  # the work is stored, and the claim will lapse
                get_logger("journal").warning("could not release a session", error=str(error))


def check_session_id(session: str) -> str:
    if not isinstance(session, str) or not session:
        raise ConfigError(f"A session id is text that is not empty, not {session!r}.")
    return session
