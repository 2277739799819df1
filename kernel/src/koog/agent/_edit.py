"""Changing a session between its turns."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import attrs

from koog.agent._opening import Opening, paused_error
from koog.agent._wiring import Wiring
from koog.errors import SessionError
from koog.journal._changes import (
    EditBegun,
    MessagesReplaced,
    MetadataSet,
    Redirected,
)
from koog.journal._ids import child_id, new_id
from koog.journal._journal import Journal
from koog.journal._path import ROOT
from koog.journal._requests import RequestEncoder
from koog.journal._session import PARENT_KEY
from koog.journal._transcript import as_messages
from koog.prompt import Message
from koog.run import RunContext, SessionRedirect
from koog.run._calls import CALLS
from koog.run._emitter import Emitter
from koog.run._scope import LiveRun, Scope
from koog.run._tool_call import close_open_calls


class SessionEdit(RunContext):
    """A `RunContext` on a session that no run is using. `agent.edit` gives one.

    Its changes are stored together when the block ends. After an error, only their cost is.
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._journal = scope.run.journal
        self._has_moved = False

    async def save(self) -> None:
        """Store the changes so far, whatever happens later."""
        writer = self._journal.writer
        if self._has_moved and writer.unwritten:
            raise SessionError(
                "A change after new_thread would be lost. Make it before, or edit the new thread."
            )
        writer.is_holding = False
        await writer.flush()
        writer.is_holding = True

    async def new_thread(self, messages: Iterable[Message]) -> str:
        """Start a child session with these messages, redirect this one to it, and return its id.

        The child has this session's metadata, and its spending, so that a spending cap still holds.
        """
        kept = tuple(as_messages(messages))
        await self._journal.take_updates()
        await self.save()
        child = Journal(self._journal.writer.store, child_id(self.session_id))
        try:
            await child.open()
            child.record(MetadataSet({**self.metadata, PARENT_KEY: self.session_id}))
            for receipt in self._journal.state.spending.as_receipts():
                child.record(receipt)
            child.record(MessagesReplaced(kept))
            for call in self._journal.state.background.values():
                child.record(attrs.evolve(call, owner=child.session))
            await child.writer.flush()
        finally:
            await child.close()
        self._scope.record(ROOT, Redirected(child.session))
        await self.save()
        self._has_moved = True
        self.publish(SessionRedirect(self.session_id, child.session, len(self.messages), len(kept)))
        return child.session


@asynccontextmanager
async def edit_session(wiring: Wiring, session: str, deps: Any) -> AsyncIterator[SessionEdit]:
    opening = Opening(wiring.store, session)
    emitter = Emitter(wiring.observers)
    try:
        await opening.open(emitter)
        edit = _begin(wiring, opening.journal, emitter, deps)
        yield edit
        await edit.save()
    finally:
        try:
            await opening.close()
        finally:
            await emitter.close()


def _begin(wiring: Wiring, journal: Journal, emitter: Emitter, deps: Any) -> SessionEdit:
    state = journal.state
    if state.is_paused:
        raise paused_error(state, "Resume it before you change it.")
    scope = scope_between_turns(wiring, journal, emitter, deps)
    started = state.current.started if state.current else ()
    journal.writer.is_holding = True
    scope.record(ROOT, EditBegun())
    close_open_calls(scope, started)
    return SessionEdit(scope)


def scope_between_turns(wiring: Wiring, journal: Journal, emitter: Emitter, deps: Any) -> Scope:
    run = LiveRun(
        id=new_id(),
        number=0,
        input=Message.user(),
        journal=journal,
        calls=CALLS,
        emitter=emitter,
        limits=wiring.limits,
        max_iterations=wiring.max_iterations,
        deps=deps,
        requests=RequestEncoder() if wiring.keep_requests else None,
    )
    return Scope(run, wiring.bare_setup(), journal.state.transcript, wiring.interceptors)
