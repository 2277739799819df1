"""Handing a call to a session of its own, where a supervisor carries it out.

That session holds one run, whose input is the call. It is stored as paused: for its question if it
has one, and else for nothing, which makes it due at once. From there on it is resumed like any run.
When it ends, `journal/_sorting.py` tells the inbox of the conversation.
"""

from __future__ import annotations

import asyncio

from koog.errors import SessionBusy, UnsupportedError
from koog.journal import SessionStatus
from koog.journal import _changes as changes
from koog.journal import _path as paths
from koog.journal._ids import background_id, owner_of
from koog.journal._journal import Journal
from koog.journal._session import PARENT_KEY
from koog.prompt import Message, Role, ToolCall
from koog.prompt._pending import PendingCall
from koog.run._failures import CannotWait
from koog.run._scope import Scope
from koog.tools import Tool

BACKGROUND_STRATEGY = "background"
"""What the journal says in place of a strategy's name."""

_LATER = "Its outcome will come in a later message. Do not call it again, and go on without it."


def goes_to_background(scope: Scope, tool: Tool) -> bool:
    """A supervisor knows only the agent's own tools, so those of a sub-agent stay in its run."""
    if not tool.background or scope.setup.depth:
        return False
    return owner_of(scope.run.journal.session) is None


async def begin(scope: Scope, call: ToolCall, question: PendingCall | None, key: str) -> str:
    """Store the call, unless an earlier try has, and return what the model is told."""
    journal = scope.run.journal
    try:
        journal.writer.store.session_index()
    except UnsupportedError as error:
        raise CannotWait(str(error)) from None
    if not journal.writer.is_claimed:
        await journal.writer.claim()  # a run without a session is kept, for the outcome's sake

    session = background_id(journal.session, key)
    if call.id not in journal.state.background:
        approver = question.approver if question else ""
        begun = changes.BackgroundBegun(call.id, call.tool, session, journal.session, approver)
        scope.record(scope.path, begun)
    await journal.flush()  # first, so that no call can run that its conversation does not know
    while not await journal.writer.store.read(session):
        try:
            await _create(scope, session, call, question)
        except SessionBusy:  # an earlier try died with the claim, which will lapse
            await asyncio.sleep(0.25)
    if question:
        return f"The call waits for approval in the background, and has not run yet. {_LATER}"
    return f"The call has begun in the background. {_LATER}"


async def _create(scope: Scope, session: str, call: ToolCall, question: PendingCall | None) -> None:
    owner = scope.run.journal
    journal = Journal(owner.writer.store, session)
    model = scope.setup.model
    input = Message(Role.ASSISTANT, (call,))
    started = changes.RunStarted(
        str(model), model.context_length, input, BACKGROUND_STRATEGY, None, None, scope.setup.name
    )
    run = scope.run.id
    try:
        await journal.open()
        if journal.state.seq:
            return
        journal.record(changes.MetadataSet({**owner.state.metadata, PARENT_KEY: owner.session}))
        journal.record(started, run)
        if question:
            journal.record(changes.ToolPaused.of(question), run, paths.of_call(paths.ROOT, call.id))
        journal.record(changes.RunEnded(SessionStatus.PAUSED), run)
    finally:
        await journal.close()
