"""Claiming the session that a caller means."""

from __future__ import annotations

from koog.errors import RunPaused
from koog.journal import Store
from koog.journal._ids import new_id, next_thread
from koog.journal._journal import Journal
from koog.journal._state import State
from koog.run import EventScope, SessionRedirect
from koog.run._emitter import Emitter


class Opening:
    """Holds whichever journal is claimed so far. Call `close` whatever happens."""

    def __init__(self, store: Store, session: str | None) -> None:
        self._store = store
        self._is_named = session is not None
        self.journal = Journal(store, new_id() if session is None else session)

    async def open(self, emitter: Emitter, request_id: str | None = None) -> None:
        """Claim the session, or the thread that it was compacted into.

        A request that is repeated stays in the thread where it ran.
        """
        if not self._is_named:
            return  # nobody else knows the id, so it is claimed only if the run pauses
        seen = {self.journal.session}
        await self.journal.open()
        while (state := self.journal.state).redirect and not state.run_of_request(request_id):
            await self.journal.close()
            self.journal = Journal(self._store, next_thread(state.redirect, seen))
            await self.journal.open()
            emitter.emit(_redirect(state, self.journal.state))

    async def close(self) -> None:
        await self.journal.close()


def _redirect(old: State, new: State) -> SessionRedirect:
    before = len(old.transcript.messages)
    after = len(new.transcript.messages)
    return SessionRedirect(old.session, new.session, before, after, scope=EventScope(new.session))


def paused_error(state: State, advice: str = "Resume it with decisions.") -> RunPaused:
    tools = ", ".join(dict.fromkeys(call.tool for call in state.pending))
    error = RunPaused(f"Session {state.session!r} waits for a decision on {tools}. {advice}")
    error.session = state.session
    error.pending = state.pending
    error.messages = tuple(state.transcript.messages)
    if state.current:
        error.text = state.current.text
        error.usage = state.current.usage
    return error
