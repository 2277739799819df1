"""Changing a session between its turns."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from koog.agent._opening import Opening
from koog.agent._wiring import Wiring
from koog.errors import SessionError
from koog.journal import Charge
from koog.journal._history import RunRecord
from koog.journal._replay import Replay
from koog.journal._session import PARENT_KEY
from koog.journal._sessions import child_id, new_id
from koog.journal._transcript import as_messages
from koog.journal._writer import Writer
from koog.prompt import Message
from koog.run import RunContext, SessionRedirect
from koog.run._emitter import Emitter
from koog.run._scope import RunState, Scope
from koog.run._tool_call import close_open_calls


class SessionEdit(RunContext):
    """A `RunContext` on a session that no run is using. `agent.edit` gives one.

    Its changes are stored together when the block ends. After an error, only their cost is.
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._saved_charges, self._has_moved = len(self.charges), False

    async def save(self) -> None:
        """Store the changes so far, whatever happens later."""
        writer = self._scope.run.writer
        if self._has_moved and writer.drop():
            raise SessionError(
                "A change after new_thread would be lost. Make it before, or edit the new thread."
            )
        writer.held, self._saved_charges = False, len(self.charges)
        await writer.flush()
        writer.held = True

    def _abandon(self) -> None:
        writer = self._scope.run.writer
        if writer.held and writer.drop() and not self._has_moved:
            _add_charges(writer, self.charges[self._saved_charges :])
            writer.held = False

    async def new_thread(self, messages: Iterable[Message]) -> str:
        """Start a child session with these messages, redirect this one to it, and return its id.

        The child has this session's metadata, and its charges, so that a spending cap still holds.
        """
        scope, stored = self._scope, [message.to_json() for message in as_messages(messages)]
        await self.save()
        child = Writer(scope.run.writer.store, child_id(self.session_id))
        try:
            await child.open()
            child.add("", "", "metadata", {"set": {**self.metadata, PARENT_KEY: self.session_id}})
            _add_charges(child, self.charges)
            child.add("", "", "replace", {"messages": stored})
            await child.flush()
        finally:
            await child.close()
        scope.write("", "redirect", {"to": child.session})
        await self.save()
        self._has_moved = True
        self.publish(
            SessionRedirect(self.session_id, child.session, len(self.messages), len(stored))
        )
        return child.session


def _add_charges(writer: Writer, charges: Iterable[Charge]) -> None:
    for charge in charges:
        receipt = Message("assistant", (), usage=charge.usage, model=charge.model)
        writer.add(charge.run, "", "model.discarded", {"message": receipt.to_json()})


@asynccontextmanager
async def edit_session(wiring: Wiring, session: str, deps: Any) -> AsyncIterator[SessionEdit]:
    opening, emitter = Opening(wiring.store, session), Emitter(wiring.observers)
    try:
        await opening.open(emitter)
        history, writer = opening.history, opening.writer
        if history.pending:
            raise opening.paused("Resume it before you change it.")
        limits = wiring.limits, wiring.max_iterations
        run = RunState(
            writer, history, RunRecord(new_id()), Replay(), emitter, *limits, RunContext, deps
        )
        run.record.input = Message.user()  # an edit has no input to refer to
        scope = Scope(run, wiring.bare_setup(), history.transcript, wiring.links)
        edit, writer.held = SessionEdit(scope), True
        scope.write("", "edit", {})
        close_open_calls(scope, history.current.started if history.current else set())
        try:
            yield edit
        except BaseException:
            edit._abandon()
            raise
        await edit.save()
    finally:
        try:
            await opening.writer.close()
        finally:
            await emitter.close()
