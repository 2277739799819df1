"""Reaching a session from any process, whether or not a run holds it."""

from __future__ import annotations

import asyncio
import time
from contextlib import aclosing, suppress
from typing import Literal

from koog.errors import SessionBusy, SessionNotFound
from koog.journal import _bell as bell
from koog.journal._catalog import newest_info
from koog.journal._ids import not_found
from koog.journal._inbox import Inbox, InboxItem
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._marks import of_request, of_signal
from koog.journal._sorting import UNFINISHED, cancel_run
from koog.journal._state import State
from koog.journal._store import Store

_CANCEL_SECONDS = 5.0
_POLL_SECONDS = 0.05


async def inbox_of(store: Store, session: str) -> tuple[Inbox, str | None]:
    """Return the inbox of a session's newest thread, and its agent, or `None` if it is new."""
    store.session_index()
    try:
        info = await newest_info(store, session)
    except SessionNotFound:
        return Inbox(store, session), None
    return Inbox(store, info.id), info.agent


async def deliver(
    store: Store, session: str, item: InboxItem, *, agent: str, may_be_repeat: bool
) -> None:
    """Post a message or a signal. `agent` gets it if the session has none of its own yet."""
    inbox, own_agent = await inbox_of(store, session)
    if own_agent is None and item.kind == "signal" and not await inbox.items():
        # Its first message may have left the inbox between the two reads.
        own_agent = (await newest_info(store, session)).agent
    if not (may_be_repeat and await _is_known(inbox, item)):
        await inbox.post(item, own_agent or agent)


async def ask_to_halt(store: Store, state: State, how: Literal["cancel", "stop"]) -> None:
    """Ask whoever holds this session, or holds it next, to halt its last run."""
    assert state.current is not None
    await Inbox(store, state.session).post(InboxItem(how, state.current.id), state.agent)


async def cancel(store: Store, session: str, request_id: str | None = None) -> bool:
    """Cancel a session's unfinished run, and say whether it had one.

    A live run is given a few seconds to end. If it takes longer, the inbox still has the request.
    """
    store.session_index()
    news = asyncio.Event()
    deadline = time.monotonic() + _CANCEL_SECONDS
    asked: str | None = None
    thread = (await inbox_of(store, session))[0].session
    with bell.listening(thread, news.set):
        while True:
            with suppress(SessionBusy):
                return await _cancel_if_free(store, thread, request_id, asked)
            state = (await Log.read(store, thread)).state
            run = state.current
            if asked is None and run and _is_wanted(state, request_id):
                await ask_to_halt(store, state, "cancel")
                asked = run.id
            has_moved_on = run is not None and asked not in (None, run.id)
            if has_moved_on or time.monotonic() > deadline:
                break
            await bell.pause(news, _POLL_SECONDS)
    if asked is None:
        raise SessionBusy(f"Session {session!r} is in use, but by no run to cancel. Try again.")
    return True


async def _cancel_if_free(
    store: Store, session: str, request_id: str | None, asked: str | None
) -> bool:
    journal = Journal(store, session)
    try:
        await journal.open()
        if not journal.state.seq:
            raise not_found(session)
        if asked is not None:
            return True  # closing carries it out, if the run's holder has not
        is_wanted = _is_wanted(journal.state, request_id)
        if is_wanted:
            cancel_run(journal)
        return is_wanted
    finally:
        await journal.close()


def _is_wanted(state: State, request_id: str | None) -> bool:
    run = state.current
    if run is None or request_id not in (None, run.request_id):
        return False
    return run.status in UNFINISHED or run.is_owed or bool(state.pending)


async def _is_known(inbox: Inbox, item: InboxItem) -> bool:
    # The inbox is read first: an item that leaves it in between is then in the journal.
    if any((each.kind, each.id) == (item.kind, item.id) for each in await inbox.items()):
        return True
    mark = of_signal(item.id) if item.kind == "signal" else of_request(item.id)
    async with aclosing((await Log.read(inbox.store, inbox.session)).threads()) as threads:
        async for thread in threads:
            if await thread.find([mark], limit=1):
                return True
    return False
