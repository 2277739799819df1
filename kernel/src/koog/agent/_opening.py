"""Claiming the session that a caller means."""

from __future__ import annotations

import time

from koog.errors import RunPaused
from koog.journal import Store
from koog.journal._changes import Redirected
from koog.journal._due import signals_of, wake_time
from koog.journal._ids import new_id, next_thread
from koog.journal._journal import Journal
from koog.journal._marks import REQUESTS, of_request, request_ids_in
from koog.journal._recent import RecentLogs
from koog.journal._state import State
from koog.run import EventScope, SessionRedirect
from koog.run._emitter import Emitter


class Opening:
    """Holds whichever journal is claimed so far. Call `close` whatever happens."""

    def __init__(
        self, store: Store, session: str | None, recent: RecentLogs | None = None, prefix: str = ""
    ) -> None:
        self._store = store
        self._recent = recent
        self._is_named = session is not None
        self._session = prefix + new_id() if session is None else session
        self.journal = Journal(store, self._session, recent)

    async def open(self, emitter: Emitter, request_id: str | None = None) -> None:
        """Claim the session, or the thread that it was compacted into.

        A request that is repeated stays in the thread where it ran.
        """
        if not self._is_named:
            return  # nobody else knows the id, so it is claimed only if the run pauses
        first = self.journal
        seen = {first.session}
        await first.open()
        try:
            while target := await _next_stop(self.journal, request_id):
                left = self.journal
                if left is not first:
                    await _record_shortcut(first, left)
                    await left.close()
                self.journal = Journal(self._store, next_thread(target, seen), self._recent)
                await self.journal.open()
                emitter.emit(_redirect(left.state, self.journal.state))
        finally:
            if self.journal is not first:
                await first.close()

    async def start_over(self) -> None:
        """Give up whatever is claimed, so that `open` can be tried again."""
        await self.journal.close()
        self.journal = Journal(self._store, self._session, self._recent)

    async def close(self) -> None:
        await self.journal.close()


async def _next_stop(journal: Journal, request_id: str | None) -> str | None:
    if journal.state.redirect and request_id is not None:
        for entry in await journal.past.find([of_request(request_id)], limit=1):
            return entry.change.past if isinstance(entry.change, Redirected) else None
    return journal.state.redirect


async def _record_shortcut(first: Journal, passed: Journal) -> None:
    """Let the caller's id skip a thread, so that a turn costs the same however many there are."""
    if first.state.redirect != passed.session or passed.state.redirect is None:
        return
    requests = [id for each in await passed.past.find([REQUESTS]) for id in request_ids_in(each)]
    await first.take_snapshot_if_due()
    first.record(Redirected(passed.state.redirect, passed.session, tuple(requests)))


def _redirect(old: State, new: State) -> SessionRedirect:
    before = len(old.transcript.messages)
    after = len(new.transcript.messages)
    return SessionRedirect(old.session, new.session, before, after, scope=EventScope(new.session))


def paused_error(state: State, advice: str = "Resume it with decisions.") -> RunPaused:
    signals = signals_of(state)
    wake_at = wake_time(state)
    if state.pending:
        tools = ", ".join(dict.fromkeys(call.tool for call in state.pending))
        reason = f"waits for a decision on {tools}. {advice}"
    else:
        awaited = [f"the signal {name!r}" for name in signals]
        if wake_at is not None:
            awaited.append(time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(wake_at)))
        reason = f"waits for {' or '.join(awaited)}. A supervisor wakes it then, or resume it."
    error = RunPaused(f"Session {state.session!r} {reason}")
    error.session = state.session
    error.pending = state.pending
    error.signals = signals
    error.wake_at = wake_at
    error.messages = tuple(state.transcript.messages)
    if state.current:
        error.text = state.current.text
        error.usage = state.current.usage
    return error
