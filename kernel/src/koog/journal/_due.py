"""When a session's own journal calls for a supervisor. Its inbox may call for one sooner."""

from __future__ import annotations

from koog.journal._ids import owner_of
from koog.journal._state import State
from koog.journal._status import SessionStatus

AT_ONCE = 0.0
"""A due time that has passed on every machine's clock."""


def signals_of(state: State) -> tuple[str, ...]:
    """Return the names of the signals that a paused run waits for."""
    names = [wait.signal for wait in state.waits if wait.signal is not None]
    return tuple(dict.fromkeys(names))


def wake_time(state: State) -> float | None:
    """Return a paused run's nearest deadline."""
    if state.status is not SessionStatus.PAUSED:
        return None
    deadlines = [wait.until for wait in state.waits] + [call.deadline for call in state.pending]
    return min([each for each in deadlines if each is not None], default=None)


def due_time(state: State) -> float | None:
    run = state.current
    if run is None:
        return None
    if run.status is not SessionStatus.PAUSED:
        return AT_ONCE if has_outcome_to_send(state) else None
    waits_for_nothing = not (run.waits or state.pending)  # as a new background call does
    return AT_ONCE if run.has_new_decision or waits_for_nothing else wake_time(state)


def has_outcome_to_send(state: State) -> bool:
    """Whether this is a background call that has ended, in any way, unknown to its owner."""
    run = state.current
    if run is None or owner_of(state.session) is None:
        return False
    goes_on = run.is_owed or run.status in (SessionStatus.RUNNING, SessionStatus.PAUSED)
    return not goes_on and not run.is_outcome_sent
