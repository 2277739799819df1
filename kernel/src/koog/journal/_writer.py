"""Appending to one session."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from koog._loops import uninterrupted
from koog._support import get_logger
from koog.errors import ConfigError, StoreError
from koog.journal._entry import Entry
from koog.journal._store import Claim, Store


class Writer:
    """Numbers entries as they are added, and stores them in batches when asked.

    Until it holds a claim it only collects them, which is all that a run without a session needs.
    Once a write has failed, every later one fails too, so the journal never has a hole.
    """

    def __init__(self, store: Store, session: str) -> None:
        self.store, self.session = store, check_session_id(session)
        self.held = False
        """While set, nothing is written: a run is not admitted yet, or an edit is not done."""
        self._claim: Claim | None = None
        self._pending: list[Entry] = []
        self._last = self._stored = 0
        self._writing: asyncio.Task[None] | None = None
        self._failure: BaseException | None = None

    @property
    def is_claimed(self) -> bool:
        return self._claim is not None

    async def open(self) -> list[Entry]:
        """Claim the session and return what it holds. Call `close` whatever happens."""
        await self.claim()
        entries = await self.store.read(self.session)
        self._last = self._stored = len(entries)
        return entries

    async def claim(self) -> None:
        async def take() -> None:
            self._claim = await self.store.claim(self.session)

        await uninterrupted(take())

    def add(self, run: str, path: str, type: str, data: Mapping[str, Any]) -> None:
        self._last += 1
        self._pending.append(Entry(self._last, run, path, type, round(time.time(), 6), data))

    def drop(self) -> int:
        """Forget the entries that were held back, and say how many there were."""
        count, self._pending, self._last = len(self._pending), [], self._stored
        return count

    def adopt(self, entries: list[Entry]) -> None:
        """Add another session's entries to this empty one."""
        self._pending, self._last = list(entries), len(entries)

    async def flush(self, *, boundaries: bool = True) -> None:
        """Return once everything added so far is stored. Concurrent callers share a write.

        With `boundaries=False`, a lone node boundary waits for the next write.
        """
        if self._claim is None or self.held:
            return
        if not boundaries and self._last == self._stored + 1:
            if self._pending and self._pending[0].type == "node":
                return
        target = self._last
        while self._stored < target:
            if self._failure:
                raise self._failure
            if self._writing is None:
                self._writing = asyncio.create_task(self._write(self._claim))
            await asyncio.shield(self._writing)

    async def _write(self, claim: Claim) -> None:
        batch, self._pending = self._pending, []
        try:
            await claim.append(batch)
            self._stored = batch[-1].seq
        except StoreError as error:
            self._failure = error
        except (Exception, asyncio.CancelledError) as error:
            self._failure = StoreError(f"The journal could not be written: {error!r}")
            self._failure.__cause__ = error
        finally:
            self._writing = None

    async def close(self) -> None:
        """Store what is left and give the session up, even if the caller is being cancelled."""
        if self._claim is not None:
            await uninterrupted(self._close(self._claim))

    async def _close(self, claim: Claim) -> None:
        try:
            if not self._failure:
                await self.flush()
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
