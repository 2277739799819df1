"""What a caller's request means for a session: a new run, a resume, or a repeat.

This only reads the state. Whatever it refuses is refused before anything is stored.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import TypeAlias

from koog._frozen import frozen
from koog._support import suggest
from koog.agent._opening import paused_error
from koog.agent._options import RunOptions
from koog.errors import DecisionError, SessionError, ValidationError
from koog.journal import Decision, InboxItem, SessionStatus
from koog.journal._changes import is_call_made
from koog.journal._decisions import TOO_LATE, Ruling
from koog.journal._ids import not_found
from koog.journal._log import Log
from koog.journal._marks import of_call, of_request
from koog.journal._replay import mismatch
from koog.journal._run_record import RunRecord
from koog.journal._state import State
from koog.prompt import Message
from koog.prompt._pending import PendingCall
from koog.tools import ToolRegistry, to_json


@frozen
class Start:
    input: str | Message
    request_id: str | None = None
    item: InboxItem | None = None
    """What leaves the inbox as the run starts."""
    outcome_of: str | None = None


@frozen
class Resume:
    run: RunRecord
    decisions: Mapping[str, Ruling]
    """Those that the session does not have yet."""


@frozen
class Repeat:
    """The run has completed, so the caller gets its answer again."""

    run: RunRecord
    answer: Message


Intent: TypeAlias = Start | Resume | Repeat
MayDecide: TypeAlias = Callable[[PendingCall], bool] | None


async def intent_of(
    past: Log, input: str | Message | None, options: RunOptions, strategy: str
) -> Intent:
    state = past.state
    given = options.get("decisions") or {}
    run = await _run_of_request(past, options.get("request_id"))
    if run is None and input is not None:
        if state.is_paused and not options.get("discard_pending"):
            raise paused_error(state, "Resume it with decisions, or pass discard_pending=True.")
        return Start(input, options.get("request_id"))

    run = run or await _run_to_resume(past, given)
    decisions = await new_decisions(past, run, given, options.get("may_decide"))
    if run.answer:
        return Repeat(run, run.answer)
    decisions |= overdue(state)
    has_news = decisions or run.waits or run.has_new_decision
    if run.status is SessionStatus.PAUSED and state.pending and not has_news:
        raise paused_error(state)
    return resume_of(run, decisions, strategy)


def resume_of(run: RunRecord, decisions: Mapping[str, Ruling], strategy: str) -> Resume:
    if run.strategy != strategy:
        raise mismatch("/", f"strategy {run.strategy}", f"strategy {strategy}")
    return Resume(run, decisions)


def overdue(state: State) -> dict[str, Ruling]:
    """Return a denial for each call whose deadline has passed."""
    now = time.time()
    late = [call for call in state.undecided if call.deadline is not None and call.deadline <= now]
    return {call.id: TOO_LATE for call in late}


def check_edits(run: RunRecord, decisions: Mapping[str, Ruling], tools: ToolRegistry) -> None:
    """A sub-agent's tool is not at hand. Its call checks them, and gives a bad approval back."""
    for id, ruling in decisions.items():
        tool = tools.get_tool(run.asked[id].tool)
        if tool is None or ruling.arguments is None:
            continue
        try:
            tool.parse(to_json(ruling.arguments))
        except ValidationError as error:
            raise DecisionError(
                f"The edited arguments do not fit {tool.name!r}, so nothing was decided. {error}"
            ) from error


async def _run_of_request(past: Log, request_id: str | None) -> RunRecord | None:
    started = await past.find([of_request(request_id)]) if request_id is not None else []
    if not started:
        return None
    run = await _record_of(past, started[0].run)
    if run is None or (run is not past.state.current and run.status is not SessionStatus.COMPLETED):
        fate = "was rewound" if run is None else "never finished"
        raise SessionError(
            f"Request {request_id!r} {fate}, and session {past.session!r} has "
            "moved on since. Send it under a new request_id."
        )
    return run


async def _run_to_resume(past: Log, decisions: Mapping[str, Decision]) -> RunRecord:
    state = past.state
    if state.seq == 0:
        raise not_found(state.session)
    if earlier := await _earlier_run_decided(past, decisions):
        if earlier.answer is None:
            raise DecisionError(
                f"These decisions are for a run that session {state.session!r} has left "
                "behind. Resume without them, or send new input."
            )
        return earlier
    run = await _record_of(past, state.current.id) if state.current else None
    if run is None:
        raise SessionError(f"Session {state.session!r} has no run to resume. Send it new input.")
    return run


async def _earlier_run_decided(past: Log, decisions: Mapping[str, Decision]) -> RunRecord | None:
    """Decisions that are sent again after the session has moved on still mean their own run."""
    current = past.state.current
    if not decisions or (current and any(id in current.call_places for id in decisions)):
        return None
    return await _run_of_call(past, next(iter(decisions)))


async def _run_of_call(past: Log, id: str) -> RunRecord | None:
    made = [each for each in await past.find([of_call(id)]) if is_call_made(each.change)]
    run = await _record_of(past, made[0].run) if made else None
    return run if run and id in run.call_places else None


async def _record_of(past: Log, id: str) -> RunRecord | None:
    current = past.state.current
    if current and current.id == id and current.first_seq > past.tail_start:
        return current
    return await past.run_record(id)


async def new_decisions(
    past: Log, run: RunRecord, decisions: Mapping[str, Decision], may_decide: MayDecide = None
) -> dict[str, Ruling]:
    """Check them all, and return those that are not repeats."""
    undecided = {call.id: call for call in past.state.undecided}
    late = overdue(past.state)
    new = {}
    for id, decision in decisions.items():
        ruling = Ruling.of(decision)
        if id in undecided:
            if may_decide and not may_decide(undecided[id]):
                raise DecisionError(f"Call {id!r} is for someone else to decide.")
            new[id] = late.get(id, ruling)
            continue
        owner = run if id in run.decisions else await _run_of_call(past, id)
        if owner is None or id not in owner.decisions:
            raise DecisionError(f"No pending call has the id {id!r}. {suggest(str(id), undecided)}")
        if owner.decisions[id] == TOO_LATE:
            raise DecisionError(f"Call {id!r} was denied when its deadline passed.")
        if owner.decisions[id] != ruling:
            raise DecisionError(f"Call {id!r} was already decided otherwise.")
    return new
