"""Sorting a session's inbox, which whoever holds the session does before giving it up.

Updates and cancellations need no agent, so they are carried out. Each other item is filed by when a
supervisor should look at it. One that must wait for something else gets no due time, so that an
idle supervisor never meets it, however many there are. That loses no wake-up, because:

- Items are filed by number, so one that arrives meanwhile keeps the due time that it came with.
- A message gets its due time back before the pause that held it can end: `expect_end_of_pause`.
- A wait looks for its signal as it begins, and nothing is filed until its run has let go.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from koog.errors import SessionNotFound
from koog.journal import _bell as bell
from koog.journal import _changes as changes
from koog.journal._catalog import newest_info
from koog.journal._codec import Change
from koog.journal._decisions import CANCELLED
from koog.journal._due import AT_ONCE, has_outcome_to_send, signals_of
from koog.journal._ids import owner_of
from koog.journal._inbox import HALTS, INPUTS, Inbox, InboxItem, due_of, load_item, queue_of
from koog.journal._index import InboxRow
from koog.journal._log import Log
from koog.journal._marks import of_signal
from koog.journal._stand_ins import stand_in_for
from koog.journal._state import State
from koog.journal._status import SessionStatus
from koog.journal._store import Store

UNFINISHED = (
    SessionStatus.RUNNING,
    SessionStatus.PAUSED,
    SessionStatus.STOPPED,
    SessionStatus.SET_ASIDE,
)


class Holder(Protocol):
    """The `Journal` that is about to be closed."""

    state: State
    past: Log
    taken: dict[int, InboxItem]

    def record(self, change: Change, run: str = "") -> object: ...
    def take(self, item: InboxItem) -> None: ...
    async def flush(self) -> None: ...


async def sort_inbox(journal: Holder, inbox: Inbox) -> bool:
    """Return whether any item is left with a due time."""
    rows = await inbox.index.inbox(inbox.session)
    items = [load_item(row) for row in rows]
    take_updates(journal, items)
    if any(cancels(item, journal.state) for item in items):
        cancel_run(journal)
    if has_outcome_to_send(journal.state):
        await _send_outcome(journal, inbox.store)
    if not items:
        return False

    await journal.flush()  # an item may go only once what it asked for is stored
    callers = await _waiting_calls(journal.state, inbox.store, items)
    spent = []
    filed = []
    for row, item in zip(rows, items, strict=True):
        if item.number in journal.taken:
            continue
        if _is_spent(item, journal.state, items):
            spent.append(item)
        elif item.kind == "signal" and callers.get(item.name):
            if await is_repeated_signal(journal, item, items):
                spent.append(item)
            else:
                journal.record(changes.SignalPassedOn(item.id, item.number))
                filed.append(row._replace(session=callers[item.name].pop(0), due=AT_ONCE))
        else:
            filed.append(_filed(row, item, journal.state))
    await journal.flush()
    if moved := list(set(filed) - set(rows)):
        await inbox.index.refile(moved)
        for session in {row.session for row in moved} - {inbox.session}:
            bell.ring(session, is_work=True)
    await inbox.discard(spent)
    return any(row.due is not None for row in filed)


async def expect_end_of_pause(inbox: Inbox) -> None:
    """Give held messages their due time back. If the pause lasts, sorting takes it away again."""
    held = [row for row in await inbox.index.inbox(inbox.session) if row.due is None]
    items = zip(held, map(load_item, held), strict=True)
    if rows := [row._replace(due=due_of(item)) for row, item in items if item.kind in INPUTS]:
        await inbox.index.refile(rows)


def take_updates(journal: Holder, items: Sequence[InboxItem]) -> None:
    for item in items:
        if item.kind == "update" and item.number not in journal.taken:
            journal.record(changes.MetadataSet(item.metadata))
            journal.take(item)


def cancels(item: InboxItem, state: State) -> bool:
    return item.kind == "cancel" and state.current is not None and item.name == state.current.id


def cancel_run(journal: Holder) -> None:
    """End for good a run that is not running. Its pending calls are denied."""
    state = journal.state
    run = state.current
    if run is None:
        return
    for pending in state.undecided:
        journal.record(changes.CallDecided(pending.id, CANCELLED), run.id)
    if run.status in UNFINISHED or run.is_owed:
        for call in state.transcript.open_calls():
            journal.record(changes.ToolClosed(stand_in_for(call, run.started)), run.id)
        journal.record(changes.RunEnded(SessionStatus.CANCELLED), run.id)


async def is_repeated_signal(journal: Holder, item: InboxItem, items: Sequence[InboxItem]) -> bool:
    """Two senders of one signal may both have found it new."""
    twins = [each for each in items if each.kind == "signal" and each.id == item.id]
    for twin in (*twins[:1], *journal.taken.values()):
        if (twin.kind, twin.id) == (item.kind, item.id) and twin.number != item.number:
            return True
    for entry in await journal.past.find([of_signal(item.id)]):
        change = entry.change
        # After a crash, a signal may be recorded as passed on and still be here.
        if not isinstance(change, changes.SignalPassedOn) or change.number != item.number:
            return True
    return False


async def tell_owner(store: Store, call: State, item: InboxItem) -> None:
    """Post an item from a background call's session to the conversation that made the call."""
    with suppress(SessionNotFound):  # it was deleted, and nobody is left to tell
        owner = await newest_info(store, owner_of(call.session) or "")
        await Inbox(store, owner.id).post(item, owner.agent or call.agent)


async def _send_outcome(journal: Holder, store: Store) -> None:
    """A crash in between posts it twice, and the owner drops the second."""
    state = journal.state
    assert state.current is not None
    await journal.flush()
    await tell_owner(store, state, InboxItem("outcome", state.session))
    journal.record(changes.OutcomeSent(), state.current.id)


async def _waiting_calls(
    state: State, store: Store, items: Sequence[InboxItem]
) -> dict[str, list[str]]:
    """Return, by a signal's name, the sessions of the background calls that still need one."""
    callers: dict[str, list[str]] = {}
    if not any(item.kind == "signal" for item in items):
        return callers
    for call in state.background.values():
        # In this order, a signal that the call takes meanwhile is never counted as missing.
        sent = [item.name for item in await Inbox(store, call.session).items()]
        run = (await Log.read(store, call.session)).state.current
        if run is None or run.status not in (SessionStatus.RUNNING, SessionStatus.PAUSED):
            continue
        for name in {wait.signal for wait in run.waits.values()}:
            if name is not None and name not in sent and name not in signals_of(state):
                callers.setdefault(name, []).append(call.session)
    return callers


def _is_spent(item: InboxItem, state: State, items: Sequence[InboxItem]) -> bool:
    if item.kind in (*HALTS, "look"):
        return True
    if item.kind == "outcome" and state.redirect is None:
        return all(call.session != item.name for call in state.background.values())
    # It may have been posted just as its session was deleted.
    return not state.seq and all(each.kind != "message" for each in items)


def _filed(row: InboxRow, item: InboxItem, state: State) -> InboxRow:
    if state.redirect is not None:
        return row._replace(session=state.redirect, due=due_of(item))
    owner = owner_of(state.session)
    if owner is not None and state.current and state.current.is_outcome_sent:
        return row._replace(session=owner, due=AT_ONCE)  # a signal that came too late for the call
    is_held = item.name not in signals_of(state) if item.kind == "signal" else state.is_paused
    queue = queue_of(state.agent) if state.agent else row.queue
    return row._replace(queue=queue, due=None if is_held else due_of(item))
