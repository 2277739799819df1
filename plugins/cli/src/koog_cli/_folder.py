"""Keeping a run in the folder in which it began.

Tools read relative paths from the working directory. So a call that was approved for one folder
would, if its run were resumed elsewhere, act on another's files.
"""

import os
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from koog import SessionStatus
from koog.errors import SessionError
from koog.journal import Entry, SessionInfo, Sessions, Store

_KEY = "koog:folder"


def folder_metadata(folder: str) -> dict[str, Any]:
    """What a run stores. Only a changed value is journalled, so the time gives each run its own."""
    return {_KEY: {"path": folder, "time": time.time()}}


async def require_folder(sessions: Sessions, session: str, folder: str) -> None:
    """Raise `SessionError` if the session has an unfinished run that began in another folder."""
    began = await _folder_of_unfinished_run(sessions, session)
    if began is not None and not _is_same(began, folder):
        raise SessionError(
            f"The run of session {session!r} began in {began}, and its tools would now act on "
            f"{folder}. Resume it from that folder, or pass --here to go on in this one."
        )


async def require_folder_to_undo(sessions: Sessions, session: str, folder: str) -> None:
    """Raise `SessionError` if the command last ran this session in another folder."""
    last = (await sessions.info(session)).metadata.get(_KEY)
    if last is not None and not _is_same(last["path"], folder):
        raise SessionError(
            f"Session {session!r} last ran in {last['path']}, and an undo would now act on "
            f"{folder}. Undo it from that folder, or pass --here."
        )


async def _folder_of_unfinished_run(sessions: Sessions, session: str) -> str | None:
    """A run that a program began has none, even if the command ran earlier in its session."""
    found = await sessions.info(session)
    if _KEY not in found.metadata or found.status in (SessionStatus.COMPLETED, SessionStatus.IDLE):
        return None
    folders: dict[str, str] = {}
    last_run = None
    async with aclosing(_newest_first(sessions.store, found)) as entries:
        async for entry in entries:
            if last_run is not None and entry.run != last_run:
                break  # a run's metadata may come just before its start
            if entry.type == "run.start":
                last_run = entry.run
            elif entry.type == "metadata" and _KEY in entry.data["set"]:
                folders.setdefault(entry.run, entry.data["set"][_KEY]["path"])
    return folders.get(last_run or "")


async def _newest_first(store: Store, session: SessionInfo) -> AsyncGenerator[Entry, None]:
    """Yield the entries that were not rewound, reading only as far back as is asked for."""
    end = session.entries
    size = 64
    while end > 0:
        for entry in reversed(await store.read(session.id, max(end - size, 0))):
            if entry.seq <= end:
                yield entry
                end = entry.data["to"] if entry.type == "rewind" else entry.seq - 1
        end = min(end, session.entries - size)  # it ends even if the session was deleted meanwhile
        size *= 4


def _is_same(began: str, folder: str) -> bool:
    try:
        return os.path.samefile(began, folder)
    except OSError:  # it was moved, or is on another machine
        return False
