"""What can be done with stored sessions without running them."""

from __future__ import annotations

import asyncio
import builtins
import json
import os
import re
from collections.abc import Sequence
from itertools import takewhile

from koog.errors import FormatError, SessionError, SessionNotFound
from koog.journal._checkpoints import AgentCheckpoint, is_checkpoint
from koog.journal._entry import FORMAT_VERSION, Entry, check_version
from koog.journal._history import History
from koog.journal._session import PARENT_KEY, Session
from koog.journal._store import SessionPage, Store
from koog.journal._writer import Writer, check_session_id

_LONG = 2000


class Sessions:
    """The sessions in a store.

    The id of one that was compacted into a new thread stands for that thread. `entries`, `delete`
    and `follow=False` take the id as it is.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    async def get(self, session: str, *, follow: bool = True) -> Session:
        """Read a session, or raise `SessionNotFound`."""
        return (await self._read(session, follow))[0].to_session()

    async def entries(self, session: str) -> builtins.list[Entry]:
        """Return a session's journal, or raise `SessionNotFound`."""
        if entries := await self.store.read(check_session_id(session)):
            return entries
        raise not_found(session)

    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        """Return a page of sessions, newest first. Pass its `cursor` to get the next."""
        return await self.store.list(limit=limit, cursor=cursor, prefix=prefix)

    async def delete(self, session: str) -> bool:
        """Remove a session, and say whether it existed. Its forks and threads stay."""
        return await self.store.delete(check_session_id(session))

    async def checkpoints(
        self, session: str, *, follow: bool = True
    ) -> builtins.list[AgentCheckpoint]:
        """Return the points that the session can be forked from, oldest first."""
        history, entries = await self._read(session, follow)
        return [
            AgentCheckpoint(history.session, entries, e.seq) for e in entries if is_checkpoint(e)
        ]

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
        # A checkpoint that was listed before a compaction belongs to an earlier thread.
        until = checkpoint._session if isinstance(checkpoint, AgentCheckpoint) else None
        history, entries = await self._read(session, follow, until)
        session, run = history.session, history.current
        found = [entry.seq for entry in entries if is_checkpoint(entry)]
        seq = checkpoint.checkpoint_id if isinstance(checkpoint, AgentCheckpoint) else checkpoint
        if seq is None and (run is None or run.answer):
            seq = len(_before_redirect(entries))
        elif (seq := max(found, default=0) if seq is None else seq) not in found:
            raise SessionError(f"Session {session!r} has no checkpoint {seq}. List them first.")
        to = child_id(session) if to is None else to
        await create(self.store, to, entries[:seq], parent=session)
        return to

    async def export(self, session: str, *, follow: bool = True) -> str:
        """Return a session as JSON Lines: a header, and then its entries."""
        entries = await self.entries(session)
        if follow and any(entry.type == "redirect" for entry in entries):
            entries = (await self._read(session, follow))[1]
        header = json.dumps({"v": FORMAT_VERSION, "session": session, "entries": len(entries)})
        return "".join(f"{line}\n" for line in (header, *[entry.dumps() for entry in entries]))

    async def import_(self, exported: str, *, to: str | None = None) -> str:
        """Store what `export` returned, under its own id or `to`, which must be unused."""
        lines = [x for x in re.split(r"[\r\n]", exported.removeprefix("\ufeff")) if x.strip()]
        try:
            header = json.loads(lines[0])
            check_version(header["v"])
            session, count = header["session"], header["entries"]
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise FormatError("This is not an exported session: it has no header line.") from error
        entries = [Entry.loads(line) for line in lines[1:]]
        if not entries or len(entries) != count:
            raise FormatError(f"The export should have {count} entries, and has {len(entries)}.")
        to = check_session_id(session if to is None else to)
        await read_history(to, entries)
        await create(self.store, to, entries if to == session else _before_redirect(entries))
        return to

    async def _read(
        self, session: str, follow: bool, until: str | None = None
    ) -> tuple[History, builtins.list[Entry]]:
        seen = {session}
        while True:
            history = await read_history(session, entries := await self.entries(session))
            if not follow or history.redirect is None or session == until:
                return history, entries
            session = next_thread(history.redirect, seen)


def _before_redirect(entries: list[Entry]) -> list[Entry]:
    """What a copy gets. With the redirect, it would go on in the original's thread."""
    return list(takewhile(lambda entry: entry.type != "redirect", entries))


async def read_history(session: str, entries: Sequence[Entry]) -> History:
    if len(entries) < _LONG:
        return History(session, entries)
    return await asyncio.to_thread(History, session, entries)  # let other runs go on meanwhile


async def create(
    store: Store, session: str, entries: list[Entry], parent: str | None = None
) -> None:
    writer = Writer(store, session)
    try:
        if await writer.open():
            raise SessionError(f"Session {session!r} already exists. Choose another id.")
        writer.adopt(entries)
        if parent is not None:
            writer.add("", "", "metadata", {"set": {PARENT_KEY: parent}})
    finally:
        await writer.close()


def new_id() -> str:
    return os.urandom(8).hex()


def child_id(session: str) -> str:
    """Name a fork or thread. It starts like its parent, so it stays in any prefix that owns it."""
    return f"{re.sub(r'~[0-9a-f]{16}$', '', session)}~{new_id()}"


def next_thread(session: str, seen: set[str]) -> str:
    if session in seen:
        raise FormatError(f"Session {session!r} redirects in a circle. Delete one of its threads.")
    seen.add(session)
    return session


def not_found(session: str) -> SessionNotFound:
    return SessionNotFound(f"The store has no session {session!r}. Check the id and the store.")
