"""Forks, exports and imports: sessions that are made of another's entries."""

from __future__ import annotations

import json
import re
from itertools import takewhile

from koog.errors import FormatError, SessionError
from koog.journal._changes import MetadataSet, Redirected
from koog.journal._checkpoints import checkpoints_in
from koog.journal._entry import FORMAT_VERSION, Entry, check_version
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._session import PARENT_KEY
from koog.journal._store import Store


async def create(store: Store, session: str, entries: list[Entry], parent: str | None) -> None:
    journal = Journal(store, session)
    try:
        await journal.open()
        if journal.state.seq:
            raise SessionError(f"Session {session!r} already exists. Choose another id.")
        await journal.adopt(entries)
        if parent is not None:
            journal.record(MetadataSet({PARENT_KEY: parent}))
    finally:
        await journal.close()


def up_to_fork_point(log: Log, stored: list[Entry], wanted: int | None) -> list[Entry]:
    """`log` is the whole session, which `stored` are the entries of."""
    run = log.state.current
    if wanted is None and (run is None or run.answer):
        return before_redirect(stored)
    found = checkpoints_in(log.tail)
    seq = max(found, default=0) if wanted is None else wanted
    if seq not in found:
        raise SessionError(f"Session {log.session!r} has no checkpoint {seq}. List them first.")
    return stored[:seq]


def before_redirect(entries: list[Entry]) -> list[Entry]:
    """What a copy gets. With the redirect, it would go on in the original's thread."""
    return list(takewhile(lambda entry: entry.type != Redirected.TYPE, entries))


def dump_export(session: str, entries: list[Entry]) -> str:
    header = json.dumps({"v": FORMAT_VERSION, "session": session, "entries": len(entries)})
    return "".join(f"{line}\n" for line in (header, *[entry.dumps() for entry in entries]))


def parse_export(exported: str) -> tuple[str, list[Entry]]:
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
