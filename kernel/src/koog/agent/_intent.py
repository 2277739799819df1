"""What a caller's request means for a session: a new run, a resume, or a repeat.

This only reads the state. Whatever it refuses is refused before anything is stored.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import attrs

from koog._support import suggest
from koog.agent._opening import paused_error
from koog.agent._options import RunOptions
from koog.errors import DecisionError, SessionError
from koog.journal import Decision, SessionStatus
from koog.journal._decisions import Ruling
from koog.journal._ids import not_found
from koog.journal._replay import mismatch
from koog.journal._run_record import RunRecord
from koog.journal._state import State
from koog.prompt import Message


@attrs.frozen
class Start:
    input: str | Message


@attrs.frozen
class Resume:
    run: RunRecord
    decisions: Mapping[str, Ruling]
    """Those that the session does not have yet."""


@attrs.frozen
class Repeat:
    """The run has completed, so the caller gets its answer again."""

    run: RunRecord
    answer: Message


Intent: TypeAlias = Start | Resume | Repeat


def intent_of(
    state: State, input: str | Message | None, options: RunOptions, strategy: str
) -> Intent:
    given = options.get("decisions") or {}
    run = _run_of_request(state, options.get("request_id"))
    if run is None and input is not None:
        if state.pending and not options.get("discard_pending"):
            raise paused_error(state, "Resume it with decisions, or pass discard_pending=True.")
        return Start(input)

    run = run or _run_to_resume(state, given)
    decisions = _new_decisions(state, given)
    if run.answer:
        return Repeat(run, run.answer)
    if run.status is SessionStatus.PAUSED and state.pending and not decisions:
        raise paused_error(state)
    if run.strategy != strategy:
        raise mismatch("/", f"strategy {run.strategy}", f"strategy {strategy}")
    return Resume(run, decisions)


def _run_of_request(state: State, request_id: str | None) -> RunRecord | None:
    run = state.run_of_request(request_id)
    if run and run is not state.current and run.status is not SessionStatus.COMPLETED:
        raise SessionError(
            f"Request {request_id!r} never finished, and session {state.session!r} has "
            "moved on since. Send it under a new request_id."
        )
    return run


def _run_to_resume(state: State, decisions: Mapping[str, Decision]) -> RunRecord:
    if state.seq == 0:
        raise not_found(state.session)
    if earlier := _earlier_run_decided(state, decisions):
        if earlier.answer is None:
            raise DecisionError(
                f"These decisions are for a run that session {state.session!r} has left "
                "behind. Resume without them, or send new input."
            )
        return earlier
    if state.current is None:
        raise SessionError(f"Session {state.session!r} has no run to resume. Send it new input.")
    return state.current


def _earlier_run_decided(state: State, decisions: Mapping[str, Decision]) -> RunRecord | None:
    """Decisions that are sent again after the session has moved on still mean their own run."""
    if not decisions or not all(id in state.call_places for id in decisions):
        return None
    runs = [state.runs[state.call_places[id].run] for id in decisions]
    return None if any(run is state.current for run in runs) else runs[0]


def _new_decisions(state: State, decisions: Mapping[str, Decision]) -> dict[str, Ruling]:
    """Check them all, and return those that are not repeats."""
    undecided = [call.id for call in state.undecided]
    new = {}
    for id, decision in decisions.items():
        ruling = Ruling.of(decision)
        if id in undecided:
            new[id] = ruling
        elif id not in state.decisions:
            raise DecisionError(f"No pending call has the id {id!r}. {suggest(str(id), undecided)}")
        elif state.decisions[id] != ruling:
            raise DecisionError(f"Call {id!r} was already decided otherwise.")
    return new
