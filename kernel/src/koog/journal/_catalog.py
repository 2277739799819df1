"""Finding sessions through the index, and mending the index where it has fallen behind."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import attrs

from koog._support import get_logger
from koog.errors import FormatError, StoreError
from koog.journal._ids import is_record, next_thread, not_found
from koog.journal._inbox import Inbox, updated
from koog.journal._index import IndexHit, IndexRow, IndexUpdate
from koog.journal._log import Log, index_of
from koog.journal._store import SessionInfo, SessionPage, Store
from koog.journal._summary import LISTED, read_summary, summarize
from koog.prompt._pending import PendingCall

Progress = Callable[[int, int], object]
_Questions = tuple[PendingCall, ...]

_SECONDS_BETWEEN_REPORTS = 2
_UNREADABLE = "unreadable"
"""The summary of a damaged session, which keeps each search from reading it again."""


async def info_of(store: Store, session: str) -> SessionInfo:
    index = index_of(store)
    if index is None:
        log = await Log.read_existing(store, session, follow=False)
        row = IndexRow(session, log.tail[0].time, log.state.time, log.state.seq, None, False)
        return attrs.evolve(_described(row, summarize(log.state)[0]), alive=None)
    # The inbox is read first: an update that leaves it in between is then in the summary.
    items = await Inbox(store, session).items()
    rows = await index.rows([session])
    if not rows:
        raise not_found(session)
    info = read_summary(rows[0]) or await _mend(store, rows[0])
    [info] = await _with_background_questions(store, [info])
    return attrs.evolve(info, metadata=updated(info.metadata, items))


async def newest_info(store: Store, session: str) -> SessionInfo:
    """Like `info_of`, for the thread that the session goes on in."""
    seen = {session}
    info = await info_of(store, session)
    while info.moved_to:
        info = await info_of(store, next_thread(info.moved_to, seen))
    return info


async def newest_first(store: Store, *, prefix: str, cursor: str | None, limit: int) -> SessionPage:
    """Page as every store can, and add what the index knows, if there is one."""
    found: list[SessionInfo] = []
    while True:
        page = await store.list(limit=limit - len(found), cursor=cursor, prefix=prefix)
        found += [each for each in page.sessions if is_record(prefix) or not is_record(each.id)]
        cursor = page.cursor
        if cursor is None or len(found) >= limit:
            break
    if index_of(store):
        await catch_up(store)
        found = await describe(store, [each.id for each in found])
    return SessionPage(found, cursor)


async def search(
    store: Store,
    labels: Sequence[int],
    *,
    prefix: str,
    by_time: bool,
    cursor: str | None,
    limit: int,
    keep: Callable[[SessionInfo], bool],
) -> SessionPage:
    """Return a page of the sessions that have these labels, and that `keep` is true of."""
    index = store.session_index()
    after = _read_cursor(cursor, limit)
    await catch_up(store)
    sessions: list[SessionInfo] = []
    while room := limit - len(sessions):
        hits = await index.search(
            labels, prefix=prefix, by_time=by_time, after=after, limit=room + 1
        )
        sessions += filter(keep, await describe(store, [hit.id for hit in hits[:room]]))
        if len(hits) <= room:
            return SessionPage(sessions)
        after = hits[room - 1]
    assert after is not None
    return SessionPage(sessions, f"{after.number}_{after.time!r}")


async def describe(store: Store, ids: Sequence[str]) -> list[SessionInfo]:
    """Return those of the sessions that exist, in this order. A damaged one has no status."""
    rows = {row.id: row for row in await store.session_index().rows(ids)}
    found = []
    for row in [rows[id] for id in ids if id in rows]:
        info = read_summary(row)
        if info is None and row.summary != _UNREADABLE:
            with suppress(FormatError):
                info = await _mend(store, row)
        found.append(info or SessionInfo(*row[:4], alive=row.alive))
    return await _with_background_questions(store, found)


async def background_questions(store: Store, sessions: Iterable[str]) -> dict[str, _Questions]:
    """Return the pending calls of background calls' sessions, by the session."""
    return {
        info.id: tuple([attrs.evolve(call, background=True) for call in info.pending])
        for info in await describe(store, list(sessions))
    }


async def _with_background_questions(store: Store, infos: list[SessionInfo]) -> list[SessionInfo]:
    """A background call is decided without its owner's claim, so only its own session can say."""
    sessions = [session for info in infos for session in info.background.values()]
    if not sessions:
        return infos
    questions = await background_questions(store, sessions)
    merged = []
    for info in infos:
        own = [call for each in info.background.values() for call in questions.get(each, ())]
        merged.append(attrs.evolve(info, pending=(*info.pending, *own)))
    return merged


async def catch_up(store: Store) -> None:
    """Index what is not yet: all of a store that was just upgraded, and else next to nothing."""
    await reindex(store, await store.session_index().outdated(), _Reporter())


async def reindex(
    store: Store, ids: Sequence[str], progress: Progress, *, trust_snapshots: bool = True
) -> None:
    index = store.session_index()
    for done, id in enumerate(ids, 1):
        try:
            if trust_snapshots:
                log = await Log.read(store, id)
            else:
                log = await Log.of(store, id, await store.read(id))
            await index.repair(id, log.state.seq, await _derive(log))
        except FormatError as error:
            get_logger("journal").warning("cannot index a session", session=id, error=str(error))
            for row in await index.rows([id]):
                labels = {} if is_record(id) else {LISTED: row.updated}
                await index.repair(id, row.entries, IndexUpdate(summary=_UNREADABLE, labels=labels))
        progress(done, len(ids))


async def _mend(store: Store, row: IndexRow) -> SessionInfo:
    log = await Log.read(store, row.id)
    update = await _derive(log)
    await store.session_index().repair(row.id, log.state.seq, update)
    return _described(row, update.summary)


async def _derive(log: Log) -> IndexUpdate:
    """Return all that the index should have of a session."""
    state = log.state
    update = None
    if state.current and state.current.first_seq > log.tail_start:
        update = await log.new_snapshot(await log.state_at(state.current.first_seq - 1))
    state.metadata = updated(state.metadata, await Inbox(log.store, log.session).items())
    summary, labels = summarize(state)
    return attrs.evolve(update or IndexUpdate(), summary=summary, labels=labels)


def _described(row: IndexRow, summary: str | None) -> SessionInfo:
    info = read_summary(row._replace(summary=summary))
    assert info is not None
    return info


def _read_cursor(cursor: str | None, limit: int) -> IndexHit | None:
    with suppress(ValueError):
        if limit > 0 and cursor is None:
            return None
        number, when = (cursor or "").split("_")
        if limit > 0 and 0 <= int(number) < 2**63 and math.isfinite(float(when)):
            return IndexHit(float(when), int(number), "")
    raise StoreError("Pass a limit above zero, and a cursor from an earlier page.")


class _Reporter:
    """Says how far indexing has got, once it takes long enough for someone to wonder."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_REPORTS:
            self._last = time.monotonic()
            get_logger("journal").warning("indexing sessions", done=done, total=total)
