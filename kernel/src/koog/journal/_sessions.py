"""What can be done with stored sessions without running them."""

from __future__ import annotations

import builtins
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from itertools import takewhile
from typing import Any, NamedTuple

from koog.errors import FormatError, SessionError
from koog.journal._changes import MetadataSet, Redirected
from koog.journal._checkpoints import AgentCheckpoint, is_checkpoint
from koog.journal._entry import FORMAT_VERSION, Entry, check_version
from koog.journal._held import HeldSession
from koog.journal._ids import child_id, next_thread, not_found
from koog.journal._journal import Journal, fold
from koog.journal._session import PARENT_KEY, Session
from koog.journal._state import State
from koog.journal._store import SessionPage, Store
from koog.journal._typed import TypedEntry
from koog.journal._writer import check_session_id


class _Read(NamedTuple):
    state: State
    typed: list[TypedEntry]
    stored: list[Entry]


class Sessions:
    """The sessions in a store.

    The id of one that was compacted into a new thread stands for that thread. `entries`, `records`,
    `record`, `hold`, `delete` and `follow=False` take the id as it is.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    async def get(self, session: str, *, follow: bool = True) -> Session:
        """Read a session, or raise `SessionNotFound`."""
        read = await self._read(session, follow=follow)
        return read.state.to_session()

    async def entries(self, session: str) -> builtins.list[Entry]:
        """Return a session's journal, or raise `SessionNotFound`."""
        entries = await self.store.read(check_session_id(session))
        if not entries:
            raise not_found(session)
        return entries

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        """Return a page of sessions, newest first. Pass its `cursor` to get the next."""
        return await self.store.list(limit=limit, cursor=cursor, prefix=prefix)

    async def delete(self, session: str) -> bool:
        """Remove a session, and say whether it existed. Its forks and threads stay."""
        return await self.store.delete(check_session_id(session))

    async def records(self, session: str, type: str, *, after: int = 0) -> builtins.list[Entry]:
        """Return a plugin's entries of one type whose `seq` is above `after`, oldest first."""
        entries = await self.store.read(check_session_id(session), after)
        return [entry for entry in entries if entry.type == type]

    async def record(self, session: str, type: str, data: Mapping[str, Any]) -> Entry:
        """Store an entry of a plugin's own, whose type is `"plugin:type"`, and return it.

        This raises `SessionBusy` during a run. There, use `context.record`.
        """
        async with self.hold(session) as held:
            return await held.record(type, data)

    @asynccontextmanager
    async def hold(self, session: str) -> AsyncIterator[HeldSession]:
        """Claim a session or raise `SessionBusy`, to record what depends on its entries so far."""
        journal = Journal(self.store, session)
        try:
            await journal.open()
            yield HeldSession(journal)
        finally:
            await journal.close()

    async def checkpoints(
        self, session: str, *, follow: bool = True
    ) -> builtins.list[AgentCheckpoint]:
        """Return the points that the session can be forked from, oldest first."""
        state, typed, _ = await self._read(session, follow=follow)
        return [AgentCheckpoint(state.session, typed, e.seq) for e in typed if is_checkpoint(e)]

    async def fork(
        self,
        session: str,
        checkpoint: AgentCheckpoint | int | None = None,
        *,
        to: str | None = None,
        follow: bool = True,
    ) -> str:
        """Copy a session up to a checkpoint, and return the id of the copy, ready to resume.

        The default is the whole session, or its last checkpoint if a run is unfinished. The copy
        has fresh idempotency keys, and asks again for every approval after that point.
        """
        if isinstance(checkpoint, AgentCheckpoint):
            # One that was listed before a compaction belongs to an earlier thread.
            read = await self._read(session, follow=follow, until=checkpoint._session)
            seq = _fork_point(read, checkpoint.checkpoint_id)
        else:
            read = await self._read(session, follow=follow)
            seq = _fork_point(read, checkpoint)
        parent = read.state.session
        to = child_id(parent) if to is None else to
        await self._create(to, read.stored[:seq], parent=parent)
        return to

    async def export(self, session: str, *, follow: bool = True) -> str:
        """Return a session as JSON Lines: a header, and then its entries."""
        entries = await self.entries(session)
        if follow and any(entry.type == Redirected.TYPE for entry in entries):
            entries = (await self._read(session, follow=True)).stored
        header = json.dumps({"v": FORMAT_VERSION, "session": session, "entries": len(entries)})
        return "".join(f"{line}\n" for line in (header, *[entry.dumps() for entry in entries]))

    async def import_(self, exported: str, *, to: str | None = None) -> str:
        """Store what `export` returned, under its own id or `to`, which must be unused."""
        session, entries = _parse_export(exported)
        to = check_session_id(session if to is None else to)
        if to != session:
            await fold(to, entries)  # damage after the redirect is damage too
            entries = _before_redirect(entries)
        await self._create(to, entries)
        return to

    async def _read(self, session: str, *, follow: bool, until: str | None = None) -> _Read:
        seen = {session}
        while True:
            stored = await self.entries(session)
            state, typed = await fold(session, stored)
            if not follow or state.redirect is None or session == until:
                return _Read(state, typed, stored)
            session = next_thread(state.redirect, seen)

    async def _create(
        self, session: str, entries: builtins.list[Entry], parent: str | None = None
    ) -> None:
        journal = Journal(self.store, session)
        try:
            await journal.open()
            if journal.entries:
                raise SessionError(f"Session {session!r} already exists. Choose another id.")
            await journal.adopt(entries)
            if parent is not None:
                journal.record(MetadataSet({PARENT_KEY: parent}))
        finally:
            await journal.close()


def _fork_point(read: _Read, wanted: int | None) -> int:
    run = read.state.current
    if wanted is None and (run is None or run.answer):
        return len(_before_redirect(read.stored))
    found = [entry.seq for entry in read.typed if is_checkpoint(entry)]
    seq = max(found, default=0) if wanted is None else wanted
    if seq not in found:
        session = read.state.session
        raise SessionError(f"Session {session!r} has no checkpoint {seq}. List them first.")
    return seq


def _before_redirect(entries: list[Entry]) -> list[Entry]:
    """What a copy gets. With the redirect, it would go on in the original's thread."""
    return list(takewhile(lambda entry: entry.type != Redirected.TYPE, entries))


def _parse_export(exported: str) -> tuple[str, list[Entry]]:
    lines = [x for x in re.split(r"[\r\n]", exported.removeprefix("\ufeff")) if x.strip()]
    try:
        header = json.loads(lines[0])
        check_version(header["v"])
        session = header["session"]
        count = header["entries"]
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise FormatError("This is not an exported session: it has no header line.") from error
    entries = [Entry.loads(line) for line in lines[1:]]
    if not entries or len(entries) != count:
        raise FormatError(f"The export should have {count} entries, and has {len(entries)}.")
    return session, entries
