"""Waiting for a time or a signal. It is a pause: the code gets here again on each resume."""

from __future__ import annotations

import time

from koog.errors import RunPaused, UnsupportedError
from koog.journal import _path as paths
from koog.journal._changes import WaitBegun, WaitEnded
from koog.journal._ids import owner_of
from koog.journal._inbox import Inbox, InboxItem
from koog.journal._journal import Journal
from koog.journal._path import EntryPath
from koog.journal._replay import label_of
from koog.journal._sorting import is_repeated_signal, tell_owner
from koog.run._failures import CannotWait
from koog.run._scope import Scope


async def wait(scope: Scope, signal: str | None, seconds: float | None) -> WaitEnded:
    """Return how the wait ended, or raise `RunPaused`."""
    run = scope.run
    path = scope.next_path()
    if ended := run.replay.find(path, WaitEnded, label_of(WaitEnded(signal))):
        scope.catch_up(path)
        return ended

    inbox = _require_resumable(scope, path)
    until = run.record.deadlines.get(path, None if seconds is None else time.time() + seconds)
    item = None if signal is None else await _find_signal(run.journal, inbox, signal, until)
    if item is None and (until is None or time.time() < until):
        scope.record(path, WaitBegun(signal, until))
        if signal is not None and owner_of(inbox.session) is not None:
            # Signals come to the conversation, which passes one on when it sees this wait.
            await run.flush()
            await tell_owner(inbox.store, run.state, InboxItem("look"))
        raise RunPaused

    ended = WaitEnded(signal, item.id, item.value) if item else WaitEnded(signal)
    scope.catch_up(path)
    scope.record(path, ended)
    if item:
        run.journal.take(item)
    await run.flush()
    return ended


def _require_resumable(scope: Scope, path: EntryPath) -> Inbox:
    writer = scope.run.journal.writer
    for place in paths.lineage(path):
        if tool := scope.run.unrepeatable.get(place):
            raise CannotWait(
                f"The tool {tool!r} waits, so it must be entered again from its top. Mark it "
                "idempotent=True, and put each of its effects in a context.step."
            )
    if writer.is_holding or not scope.run.number:
        raise CannotWait("Only a run that has started can wait. Wait in a tool or a node.")
    try:
        return Inbox(writer.store, writer.session)
    except UnsupportedError as error:
        raise CannotWait(str(error)) from None


async def _find_signal(
    journal: Journal, inbox: Inbox, name: str, until: float | None
) -> InboxItem | None:
    """A signal that came after the deadline does not count, however late the run is woken."""
    items = await inbox.items()
    for item in items:
        if (item.kind, item.name) != ("signal", name) or (until is not None and item.time > until):
            continue
        if await is_repeated_signal(journal, item, items):
            if item.number not in journal.taken:
                await inbox.discard([item])
        elif item.number not in journal.taken:  # a concurrent wait may have had it meanwhile
            return item
    return None
