"""The ids of runs, sessions, forks and threads."""

import os
import re

from koog.errors import FormatError, SessionNotFound

_BACKGROUND = "koog:call/"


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


def is_record(session: str) -> bool:
    """Whether this is the id of a plugin's own record, and not of a conversation."""
    return session.startswith("koog:")


def background_id(owner: str, key: str) -> str:
    """Name the session of a background call, which `owner_of` reads."""
    return f"{_BACKGROUND}{owner}/{key}"


def owner_of(session: str) -> str | None:
    """Return the session that made the call, if this is a background call's own."""
    if not session.startswith(_BACKGROUND):
        return None
    return session.removeprefix(_BACKGROUND).rpartition("/")[0]
