"""Erasing a caller's conversations."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from koog import SessionBusy, SessionStatus
from koog.errors import SessionNotFound, UnsupportedError
from koog.journal import SessionInfo, Sessions
from koog_server._caller import Caller, owns

_PARENT = "parent_thread_id"
_NOT_IDLE = (SessionStatus.RUNNING, SessionStatus.PAUSED, None)


async def erase(sessions: Sessions, caller: Caller, stored: str) -> None:
    try:
        await sessions.erase(await _first_thread(sessions, caller, stored))
    except UnsupportedError:
        await _delete_threads(sessions, stored)


async def _first_thread(sessions: Sessions, caller: Caller, stored: str) -> str:
    """A compacted conversation is shown under its newest thread's id, and is deleted by it too."""
    info = await sessions.info(stored, follow=False)
    seen = {stored}
    with suppress(SessionNotFound):
        newest = (await sessions.info(stored)).id
        while (parent := info.metadata.get(_PARENT)) and parent not in seen:
            if not owns(caller, parent) or (await sessions.info(parent)).id != newest:
                break  # it was forked from that one, which stays
            seen.add(parent)
            info = await sessions.info(parent, follow=False)
    return info.id


async def _delete_threads(sessions: Sessions, stored: str) -> None:
    """Without an index, forks cannot be found."""
    thread = await sessions.get(stored)
    while thread.id != stored and (parent := thread.parent_thread_id):
        await sessions.delete(thread.id)
        thread = await sessions.get(parent, follow=False)
    await sessions.delete(stored)


async def prune(sessions: Sessions, caller: Caller, before: float) -> list[str]:
    """Apply the rule of `Sessions.prune`, which would take every caller's, to this caller's."""
    own = {info.id: info async for info in _all(sessions, prefix=caller.prefix, order="updated")}
    erased: list[str] = []
    for info in own.values():
        if info.updated >= before or not owns(caller, info.id):
            continue
        if await _has_parent(sessions, info):
            continue  # it goes with its family, or not at all
        family = await _family(sessions, info)
        if all([await _is_old_and_idle(sessions, member, before) for member in family]):
            with suppress(SessionBusy):  # it has just come back to life
                erased += await sessions.erase(info.id)
    return erased


async def _has_parent(sessions: Sessions, info: SessionInfo) -> bool:
    parent = info.metadata.get(_PARENT)
    return bool(parent and await sessions.store.session_index().rows([parent]))


async def _family(sessions: Sessions, root: SessionInfo) -> list[SessionInfo]:
    # By their names, descendants are also found past a fork that was deleted.
    stem = root.id.partition("~")[0]
    family = {each.id: each async for each in _all(sessions, prefix=f"{stem}~")}
    family[root.id] = root
    waiting = list(family)
    while waiting:
        async for child in _all(sessions, where={_PARENT: waiting.pop()}):
            if child.id not in family:
                family[child.id] = child
                waiting.append(child.id)
    return list(family.values())


async def _is_old_and_idle(sessions: Sessions, info: SessionInfo, before: float) -> bool:
    if info.updated >= before or info.alive or info.pending or info.status in _NOT_IDLE:
        return False
    return not await sessions.store.session_index().inbox(info.id)


async def _all(sessions: Sessions, **filters: Any) -> AsyncIterator[SessionInfo]:
    cursor = None
    while True:
        page = await sessions.list(limit=1000, cursor=cursor, **filters)
        for info in page.sessions:
            yield info
        cursor = page.cursor
        if cursor is None:
            return
