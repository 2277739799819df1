"""The agent's part in a background call: deciding on it, carrying it out, and reading its outcome.

`run/_background.py` says how one begins.
"""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from koog.agent._intent import MayDecide, check_edits, new_decisions
from koog.agent._wiring import Wiring
from koog.errors import SessionBusy, SessionNotFound
from koog.journal import Decision, Store
from koog.journal._changes import BackgroundBegun, CallDecided
from koog.journal._journal import Journal
from koog.journal._log import Log, index_of
from koog.journal._marks import of_call
from koog.journal._run_record import RunRecord, as_message
from koog.journal._stand_ins import stand_in_for
from koog.journal._transcript import cut_result
from koog.prompt import Message, Role, ToolCall, ToolResult
from koog.run import Limits, TurnResult
from koog.run._scope import Scope
from koog.run._tool_call import call_in_background

_BUSY_SECONDS = 5.0


def call_of(run: RunRecord) -> ToolCall:
    """Return the call that a background session's run is for."""
    return as_message(run.input).tool_calls[0]


async def carry_out(scope: Scope) -> TurnResult[Any]:
    run = scope.run
    result = await call_in_background(scope, call_of(run.record))
    # The result is stored already, and the answer need not hold it again.
    answer = Message.assistant(result.outcome.value)
    return TurnResult(answer, (result,), run.record.usage, run.journal.session, answer.text)


async def outcome_of(store: Store, begun: BackgroundBegun) -> Message:
    """Return the input of the turn that tells the model how a background call ended."""
    run = (await Log.read(store, begun.session)).state.current
    result = _result_of(run) if run else stand_in_for(ToolCall(begun.id, begun.tool), [begun.id])
    [result] = cut_result(Message(Role.USER, (result,)), Limits().tool_output).tool_results
    heading = (
        f"[This is not from the user. Your background call {begun.id} of {begun.tool} has ended, "
        f"with the outcome {result.outcome.value}. What follows is the tool's result.]"
    )
    return Message(Role.USER, (f"{heading}\n{result.output}", *result.attachments), is_note=True)


def _result_of(run: RunRecord) -> ToolResult:
    call = call_of(run)
    return run.results.get(call.id) or stand_in_for(call, run.started)


async def decide_background_calls(
    wiring: Wiring, session: str, decisions: Mapping[str, Decision], may_decide: MayDecide
) -> dict[str, Decision]:
    """Store the decisions that are for background calls, and return the others.

    This does not claim the conversation, which may be busy with a later turn.
    """
    rest = dict(decisions)
    wanted: dict[str, dict[str, Decision]] = {}
    for log in await _calls_that_may_be_meant(wiring.store, session, decisions):
        run = log.state.current
        known = {*run.asked, *run.decisions} if run else set()
        own = {id: rest.pop(id) for id in known if id in rest}
        # All are checked before any is stored. A repeat then needs no claim, which its call has.
        if run and own and (new := await new_decisions(log, run, own, may_decide)):
            check_edits(run, new, await wiring.all_tools())
            wanted[log.session] = own
    for id, own in wanted.items():
        await _store_when_free(wiring.store, id, own)
    return rest


async def _calls_that_may_be_meant(
    store: Store, session: str, decisions: Mapping[str, Decision]
) -> list[Log]:
    if index_of(store) is None:
        return []
    try:
        log = await Log.read_existing(store, session, follow=True)
    except SessionNotFound:
        return []
    calls = dict(log.state.background)
    asked = log.state.current.asked if log.state.current else {}
    for entry in await log.find([of_call(id) for id in decisions if id not in asked]):
        if isinstance(entry.change, BackgroundBegun) and entry.change.owner == log.session:
            calls[entry.change.id] = entry.change  # it may have ended, and this be a repeat
    return [await Log.read(store, call.session) for call in calls.values()]


async def _store_when_free(store: Store, session: str, decisions: Mapping[str, Decision]) -> None:
    deadline = asyncio.get_running_loop().time() + _BUSY_SECONDS
    while asyncio.get_running_loop().time() < deadline:
        with suppress(SessionBusy):
            await _store(store, session, decisions)
            return
        await asyncio.sleep(0.05)
    await _store(store, session, decisions)


async def _store(store: Store, session: str, decisions: Mapping[str, Decision]) -> None:
    journal = Journal(store, session)
    try:
        await journal.open()
        if run := journal.state.current:
            for id, ruling in (await new_decisions(journal.past, run, decisions)).items():
                journal.record(CallDecided(id, ruling), run.id)
    finally:
        await journal.close()
