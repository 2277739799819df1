"""Erasing a caller's conversations."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta

from koog.errors import SessionNotFound, UnsupportedError
from koog.journal import Sessions
from koog_server._caller import Caller, owns

_PARENT = "parent_thread_id"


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


async def prune(sessions: Sessions, caller: Caller, older_than: timedelta) -> list[str]:
    # The owner has no prefix, so a prefix alone would give it every caller's.
    return await sessions.prune(
        older_than=older_than, prefix=caller.prefix, keep=lambda info: not owns(caller, info.id)
    )
