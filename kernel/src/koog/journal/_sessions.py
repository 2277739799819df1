"""What can be done with stored sessions without running them."""

from __future__ import annotations

import builtins
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, Literal

import attrs

from koog._support import require, suggest
from koog.errors import ConfigError, SessionBusy
from koog.journal import _catalog as catalog
from koog.journal import _copies as copies
from koog.journal import _family as family
from koog.journal import _summary as labels
from koog.journal._changes import MetadataSet, Redirected
from koog.journal._checkpoints import AgentCheckpoint, checkpoints_in
from koog.journal._entry import Entry
from koog.journal._held import HeldSession
from koog.journal._history import history
from koog.journal._ids import child_id, not_found
from koog.journal._inbox import Inbox, InboxItem, updated
from koog.journal._journal import Journal
from koog.journal._log import Log, index_of
from koog.journal._mail import Mail
from koog.journal._marks import of_record
from koog.journal._requests import StoredRequest, read_requests
from koog.journal._session import PARENT_KEY, Session
from koog.journal._status import SessionStatus
from koog.journal._store import SessionInfo, SessionPage, Store
from koog.journal._typed import encode
from koog.journal._writer import check_session_id
from koog.prompt import Message
from koog.tools import to_json

MAX_UPDATE_BYTES = 2**20


class Sessions(Mail):
    """The sessions in a store.

    The id of one that was compacted into a new thread stands for that thread. `entries`, `records`,
    `record`, `hold`, `delete`, `erase` and `follow=False` take the id as it is.

    Args:
        store: The store.
        agent: The name of the agent that gets what is sent to a session which has none yet.
    """

    def __init__(self, store: Store, agent: str = "agent") -> None:
        super().__init__(store, agent)

    # Finding and reading

    async def list(
        self,
        *,
        limit: int = 100,
        cursor: str | None = None,
        prefix: str = "",
        order: Literal["created", "updated"] = "created",
        status: SessionStatus | str | None = None,
        where: Mapping[str, Any] | None = None,
        pending: bool = False,
        approver: str | None = None,
    ) -> SessionPage:
        """Return a page of sessions, newest first. Pass its `cursor` to get the next.

        Args:
            limit: The most sessions on the page.
            cursor: That of the page before, with the other arguments as they were.
            prefix: What their ids start with. Plugins' records show only under `"koog:"`.
            order: Which time counts as newest.
            status: How their last run stands.
            where: Values that their metadata must equal.
            pending: Only those with a call that waits for a decision.
            approver: Only those with a call that waits for a decision by this role.
        """
        if order not in ("created", "updated"):
            raise ConfigError(f"order is 'created' or 'updated', not {order!r}.")
        require(where, Mapping | None, "where")
        wanted = [labels.metadata_label(*pair) for pair in to_json(where or {}).items()]
        if status is not None:
            wanted.append(labels.status_label(_as_status(status)))
        if approver is not None:
            wanted.append(labels.approver_label(approver))
        elif pending:
            wanted.append(labels.ASKING)

        def is_still_asking(info: SessionInfo) -> bool:
            # A background call keeps those labels on its owner until its outcome is back.
            roles = [call.approver for call in info.pending]
            return approver in roles if approver is not None else bool(roles) or not pending

        if order == "created" and not wanted:
            return await catalog.newest_first(self.store, prefix=prefix, cursor=cursor, limit=limit)
        wanted += labels.folder_labels(prefix)[-1:]
        return await catalog.search(
            self.store,
            wanted or [labels.LISTED],
            prefix=prefix,
            by_time=order == "updated",
            cursor=cursor,
            limit=limit,
            keep=is_still_asking,
        )

    async def info(self, session: str, *, follow: bool = True) -> SessionInfo:
        """Return how a session stands without reading its messages, or raise `SessionNotFound`."""
        read = catalog.newest_info if follow else catalog.info_of
        return await read(self.store, check_session_id(session))

    async def get(self, session: str, *, follow: bool = True) -> Session:
        """Read a session, or raise `SessionNotFound`."""
        log = await Log.read_existing(self.store, session, follow=follow)
        state = log.state
        if index_of(self.store) is None:
            return state.to_session(await log.charges())
        state.metadata = updated(state.metadata, await Inbox(self.store, log.session).items())
        found = state.to_session(await log.charges())
        calls = [call.session for call in state.background.values()]
        questions = await catalog.background_questions(self.store, calls) if calls else {}
        return attrs.evolve(found, pending=sum(questions.values(), found.pending))

    async def history(
        self, session: str, *, limit: int = 50, before: str | None = None
    ) -> builtins.list[Message]:
        """Return the newest `limit` messages that people said and saw, the oldest first.

        For the page before, pass the `id` of the first. This reaches back through compactions, and
        leaves out what was rewound and what was written only for the model.
        """
        if type(limit) is not int or limit < 1:
            raise ConfigError(f"limit must be a whole number above zero, not {limit!r}.")
        require(before, str | None, "before, the id of a message,")
        log = await Log.read_existing(self.store, session, follow=True)
        return await history(log, limit=limit, before=before)

    async def requests(self, session: str, *, follow: bool = True) -> builtins.list[StoredRequest]:
        """Return what each model call was sent, in the runs of agents with `keep_requests`."""
        return await read_requests(await Log.read_existing(self.store, session, follow=follow))

    async def entries(self, session: str) -> builtins.list[Entry]:
        """Return a session's journal, or raise `SessionNotFound`."""
        entries = await self.store.read(check_session_id(session))
        if not entries:
            raise not_found(session)
        return entries

    # Changing and removing

    async def update(self, session: str, metadata: Mapping[str, Any]) -> None:
        """Merge JSON values into a session's metadata, also while it runs or waits."""
        require(metadata, Mapping, "Metadata")
        values = to_json(metadata)
        if PARENT_KEY in values:
            raise ConfigError(f"{PARENT_KEY} says where a session came from, and cannot be set.")
        if len(json.dumps(values)) > MAX_UPDATE_BYTES:
            raise ConfigError("An update may hold 1 MB of metadata. Keep large values elsewhere.")
        thread = (await self.info(session)).id
        try:
            async with self._open(thread) as journal:
                if not journal.state.seq:
                    raise not_found(session)
                await journal.take_updates()  # they were sent first
                journal.record(MetadataSet(values))
        except SessionBusy:
            await Inbox(self.store, thread).post(InboxItem("update", metadata=values), self._agent)

    async def delete(self, session: str) -> bool:
        """Remove a session, and say whether it existed. Its forks and threads stay."""
        return await self.store.delete(check_session_id(session))

    async def erase(self, session: str) -> builtins.list[str]:
        """Remove a session with its forks, threads and plugins' records, and return their ids.

        Its background calls are cancelled. It raises `SessionBusy` if any other is in use. After
        a crash, call it again.
        """
        return await family.erase(self.store, check_session_id(session))

    async def prune(
        self,
        *,
        older_than: timedelta,
        prefix: str = "",
        keep: Callable[[SessionInfo], bool] | None = None,
    ) -> builtins.list[str]:
        """Erase each family in which no session runs, waits or has changed for this long.

        Args:
            older_than: How long that is.
            prefix: What the id of the family's first session starts with.
            keep: A family stays if this is true of any of its sessions.
        """
        require(older_than, timedelta, "older_than")
        if older_than < timedelta():
            raise ConfigError(f"older_than cannot be negative, as {older_than} is.")
        before = time.time() - older_than.total_seconds()
        return await family.prune(self.store, before, prefix=prefix, keep=keep)

    async def reindex(self, *, progress: Callable[[int, int], object] | None = None) -> None:
        """Make the index and the snapshots anew from the journals, while runs go on.

        `progress` is told how many sessions are done, and how many there are.
        """
        page = await self.store.list(limit=1000)
        ids = [each.id for each in page.sessions]
        while page.cursor:
            page = await self.store.list(limit=1000, cursor=page.cursor)
            ids += [each.id for each in page.sessions]
        await catalog.reindex(self.store, ids, progress or (lambda *_: None), trust_snapshots=False)

    # Plugins' entries

    async def records(self, session: str, type: str, *, after: int = 0) -> builtins.list[Entry]:
        """Return a plugin's entries of one type whose `seq` is above `after`, oldest first."""
        log = await Log.read(self.store, session)
        found = await log.find([of_record(type)])
        return [encode(entry) for entry in reversed(found) if entry.seq > after]

    async def record(self, session: str, type: str, data: Mapping[str, Any]) -> Entry:
        """Store an entry of a plugin's own, whose type is `"plugin:type"`, and return it.

        This raises `SessionBusy` during a run. There, use `context.record`.
        """
        async with self.hold(session) as held:
            return await held.record(type, data)

    @asynccontextmanager
    async def hold(self, session: str) -> AsyncIterator[HeldSession]:
        """Claim a session or raise `SessionBusy`, to record what depends on its entries so far."""
        async with self._open(session) as journal:
            yield HeldSession(journal)

    # Copies

    async def checkpoints(
        self, session: str, *, follow: bool = True
    ) -> builtins.list[AgentCheckpoint]:
        """Return the points that the session can be forked from, oldest first."""
        log = await (await Log.read_existing(self.store, session, follow=follow)).whole()
        return [AgentCheckpoint(log.session, log.tail, seq) for seq in checkpoints_in(log.tail)]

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
        log = await Log.read_existing(self.store, session, follow=follow)
        parent = log.session
        if isinstance(checkpoint, AgentCheckpoint):
            # One that was listed before a compaction belongs to an earlier thread.
            threads = [thread.session async for thread in log.threads()]
            parent = checkpoint._session if checkpoint._session in threads else parent
            checkpoint = checkpoint.checkpoint_id
        stored = await self.entries(parent)
        whole = await Log.of(self.store, parent, stored)
        to = child_id(parent) if to is None else to
        await copies.create(
            self.store, to, copies.up_to_fork_point(whole, stored, checkpoint), parent
        )
        return to

    async def export(self, session: str, *, follow: bool = True) -> str:
        """Return a session as JSON Lines: a header, and then its entries."""
        entries = await self.entries(session)
        if follow and any(entry.type == Redirected.TYPE for entry in entries):
            entries = await self.entries((await self.info(session)).id)
        return copies.dump_export(session, entries)

    async def import_(self, exported: str, *, to: str | None = None) -> str:
        """Store what `export` returned, under its own id or `to`, which must be unused."""
        session, entries = copies.parse_export(exported)
        to = check_session_id(session if to is None else to)
        if to != session:
            await Log.of(self.store, to, entries)  # damage after the redirect is damage too
            entries = copies.before_redirect(entries)
        await copies.create(self.store, to, entries, parent=None)
        return to

    @asynccontextmanager
    async def _open(self, session: str) -> AsyncIterator[Journal]:
        journal = Journal(self.store, session)
        try:
            await journal.open()
            yield journal
        finally:
            await journal.close()


def _as_status(status: SessionStatus | str) -> SessionStatus:
    names = [each.value for each in SessionStatus]
    if status not in names:
        raise ConfigError(f"There is no status {status!r}. {suggest(str(status), names)}")
    return SessionStatus(status)
