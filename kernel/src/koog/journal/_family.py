"""Removing a session together with its forks, its threads and the plugins' records of it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from koog.errors import SessionBusy, SessionNotFound
from koog.journal._catalog import catch_up, describe
from koog.journal._ids import is_record, owner_of
from koog.journal._inbox import Inbox
from koog.journal._index import IndexHit
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._reaching import cancel
from koog.journal._status import SessionStatus
from koog.journal._store import SessionInfo, Store
from koog.journal._summary import LISTED, child_label, folder_labels

_PAGE = 500
_NOT_IDLE = (SessionStatus.RUNNING, SessionStatus.PAUSED, None)


async def erase(store: Store, session: str) -> list[str]:
    await catch_up(store)
    family = await _with_descendants(store, session)
    for member in family:
        if member.alive and owner_of(member.id) is None:
            raise SessionBusy(
                f"Session {member.id!r} is in use by a run, so nothing was erased. "
                "Cancel that run, or try again later."
            )
    for member in family:
        if member.background:
            await _end_background_calls(store, member)
    return await _delete(store, family)


async def _end_background_calls(store: Store, owner: SessionInfo) -> None:
    """The owner is held meanwhile, so that no supervisor makes a turn of their outcomes."""
    journal = Journal(store, owner.id)
    try:
        await journal.open()
        for session in owner.background.values():
            with suppress(SessionNotFound):
                await cancel(store, session)
            await store.delete(session)
        inbox = Inbox(store, owner.id)
        await inbox.discard([item for item in await inbox.items() if item.kind == "outcome"])
    finally:
        await journal.close()


async def prune(
    store: Store, before: float, *, prefix: str, keep: Callable[[SessionInfo], bool] | None
) -> list[str]:
    await catch_up(store)
    erased: list[str] = []
    narrowest = [LISTED, *folder_labels(prefix)][-1]
    async for id in _labelled(store, narrowest, prefix=prefix, before=before):
        if await _has_parent(store, id):
            continue  # it goes with its family, or not at all
        family = await _with_descendants(store, id)
        if keep and any(keep(member) for member in family if not is_record(member.id)):
            continue
        if all([await _is_old_and_idle(store, member, before) for member in family]):
            try:
                erased += await _delete(store, family)
            except SessionBusy:
                continue  # it has just come back to life
    return erased


async def _with_descendants(store: Store, session: str) -> list[SessionInfo]:
    ids = [session]
    seen = {session}
    for parent in ids:  # it grows as children are found
        async for child in _labelled(store, child_label(parent)):
            if child not in seen:
                seen.add(child)
                ids.append(child)
    return await describe(store, ids)


async def _delete(store: Store, family: list[SessionInfo]) -> list[str]:
    """Children go before their parents, so that after a crash the rest can still be found."""
    for member in reversed(family):
        await store.delete(member.id)
    return [member.id for member in family if not is_record(member.id)]


async def _labelled(
    store: Store, label: int, *, prefix: str = "", before: float | None = None
) -> AsyncIterator[str]:
    index = store.session_index()
    after = None if before is None else IndexHit(before, 0, "")
    while hits := await index.search(
        [label], prefix=prefix, by_time=True, after=after, limit=_PAGE
    ):
        for hit in hits:
            yield hit.id
        after = hits[-1]


async def _has_parent(store: Store, session: str) -> bool:
    if not any(info.status for info in await describe(store, [session])):
        return False  # it is gone, or damaged
    parents = (await Log.read(store, session)).state.parents
    return bool(await store.session_index().rows(parents))


async def _is_old_and_idle(store: Store, member: SessionInfo, before: float) -> bool:
    if member.updated >= before or member.alive or member.pending or member.status in _NOT_IDLE:
        return False
    if member.supervisor is not None:
        return False
    # A signal that nothing ever waited for is no reason to keep a session.
    return all(item.kind == "signal" for item in await Inbox(store, member.id).items())
