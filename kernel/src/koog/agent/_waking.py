"""What a session that is woken does next. In this order, it:

1. goes on with a run that a supervisor left unfinished,
2. goes on with a paused run whose time, signal or decision has come, or
3. starts a run with the first input in its inbox.

Closing the journal does the rest, such as carrying out a cancellation.
"""

from __future__ import annotations

import time

from koog._support import get_logger
from koog.agent._background import outcome_of
from koog.agent._intent import Resume, Start, overdue, resume_of
from koog.agent._line import has_waiter
from koog.errors import (
    NothingDue,
    ProviderError,
    RequestRejected,
    SessionBusy,
    SessionError,
    StoreError,
)
from koog.graph._compiled import Graph
from koog.journal import SessionStatus
from koog.journal._changes import InputRefused, RunEnded
from koog.journal._due import due_time, signals_of
from koog.journal._inbox import Inbox, InboxItem, ready_inputs
from koog.journal._journal import Journal
from koog.journal._marks import of_request
from koog.journal._run_record import RunRecord
from koog.journal._sorting import cancels
from koog.journal._state import State

MOST_FRUITLESS_RESUMES = 3
MOST_WHILE_ASKING_A_MODEL = 9
"""Such a run is seldom the cause, and often the victim, since it spends most of its time there."""


async def due_intent(journal: Journal, agent: str, strategy: str, graph: Graph) -> Start | Resume:
    inbox = Inbox(journal.writer.store, journal.session)
    items = await inbox.items()
    state = journal.state
    run = state.current
    if state.agent not in ("", agent):
        raise NothingDue(f"Session {state.session!r} is for the agent {state.agent!r}.")
    if any(cancels(item, state) for item in items):
        raise NothingDue(f"The run in session {state.session!r} is cancelled.")
    if run and run.is_owed:
        _set_aside_if_hopeless(journal, run, graph)
        return resume_of(run, {}, strategy)
    if run and _is_pause_over(state, items):
        return resume_of(run, overdue(state), strategy)
    if not state.is_paused:
        for item in ready_inputs(items, time.time()):
            if start := await _start_with(journal, inbox, item):
                return start
    raise NothingDue(f"Session {state.session!r} has nothing to do now.")


def raise_for_refusal(
    journal: Journal, intent: Start | Resume, error: BaseException | None
) -> None:
    """The `run` interceptors have raised `error`, or answered, and not let a woken run in.

    A refused input is dropped, or it would hold up all that follow. A refused resume stays due.
    """
    if isinstance(intent, Start) and (error is None or not _may_pass(error)):
        _drop(journal, intent, error)
        raise NothingDue("An interceptor refused the next input.") from error
    if error is None:
        raise SessionError("An interceptor answered in place of a run that is due to go on.")


def _drop(journal: Journal, start: Start, error: BaseException | None) -> None:
    assert start.item is not None
    journal.keep_only_costs()
    cause = None if error is None else type(error).__name__
    journal.record(InputRefused(start.item.id, cause, start.outcome_of))
    journal.take(start.item)
    log = get_logger("inbox")
    log.warning("an input was refused", session=journal.session, id=start.item.id, error=cause)


def _may_pass(error: BaseException) -> bool:
    """Whether this is an outage or a shutdown, and no verdict on the input."""
    if isinstance(error, ProviderError):
        return not isinstance(error, RequestRejected)
    is_outage = isinstance(error, StoreError | ConnectionError | TimeoutError)
    return is_outage or not isinstance(error, Exception)


def _is_pause_over(state: State, items: list[InboxItem]) -> bool:
    if state.status is not SessionStatus.PAUSED:
        return False
    due = due_time(state)
    awaited = signals_of(state)
    has_signal = any(item.kind == "signal" and item.name in awaited for item in items)
    return has_signal or (due is not None and due <= time.time())


def _set_aside_if_hopeless(journal: Journal, run: RunRecord, graph: Graph) -> None:
    calls = sorted(id for id in run.started if not run.results.get(id))
    node = journal.past.entry_at(run.resume_from).path.node
    is_asking_a_model = node in graph.replayable and not calls and all(run.results.values())
    most = MOST_WHILE_ASKING_A_MODEL if is_asking_a_model else MOST_FRUITLESS_RESUMES
    if run.is_handed_over or run.fruitless_resumes < most:
        return
    reason = (
        f"The run's process died {run.fruitless_resumes + 1} times in a row at the same place, "
        "so the run was set aside. Mend the cause and resume it, or cancel it."
    )
    journal.record(RunEnded(SessionStatus.SET_ASIDE, error=reason), run.id)
    get_logger("inbox").error("a run was set aside", session=journal.session, calls=calls)
    raise NothingDue(reason)


async def _start_with(journal: Journal, inbox: Inbox, item: InboxItem) -> Start | None:
    """Return `None` for a repeat."""
    if item.kind == "outcome":
        for call in journal.state.background.values():
            if call.session == item.name:
                note = await outcome_of(inbox.store, call)
                return Start(note, item=item, outcome_of=call.id)
    elif not await journal.past.find([of_request(item.id)], limit=1):
        if await has_waiter(inbox.store, item):
            raise SessionBusy(f"The next message in session {inbox.session!r} has its own caller.")
        return Start(item.value, item.id, item)
    await inbox.discard([item])
    return None
