"""How a job ended, as an entry in its session, from which any client can read it.

If the session's next run already holds it, the entry goes into a record that is erased with it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs

from koog import AgentError, KoogError, LimitExceeded, PendingCall, RunPaused, SessionBusy, errors
from koog.journal import Entry, Sessions, SessionStatus, Store
from koog_temporal._alarms import has_index
from koog_temporal._errors import FleetError

Outcome: TypeAlias = Mapping[str, Any]

_TYPE = "temporal:outcome"
_PREFIX = "koog:temporal-outcome/"
_BESIDE = 0
"""The `seq` of an outcome that has a record of its own."""


class Stored(NamedTuple):
    seq: int
    outcome: Outcome


def of_error(error: Exception) -> Outcome:
    if not isinstance(error, KoogError):  # only our own messages are known to hold no credentials
        message = f"The run raised {type(error).__name__}. The worker logs its traceback at DEBUG."
        return {"error": AgentError.__name__, "message": message}
    kind = next(c for c in type(error).__mro__ if getattr(errors, c.__name__, None) is c)
    outcome: dict[str, Any] = {"error": kind.__name__, "message": str(error)}
    if isinstance(error, errors.RunInterrupted):
        outcome["text"] = error.text
    if isinstance(error, RunPaused):
        outcome["pending"] = [attrs.asdict(call) for call in error.pending]
        outcome["signals"] = list(error.signals)
        outcome["wake_at"] = error.wake_at
    if isinstance(error, LimitExceeded):
        outcome["limit"] = error.limit
    return outcome


async def count_entries(store: Store, session: str) -> int:
    try:
        return (await Sessions(store).info(session, follow=False)).entries
    except (errors.SessionNotFound, errors.FormatError):  # the run reports a damaged session
        return 0


async def look_up(store: Store, session: str, ticket: str) -> Stored | None:
    """Search all of a session's outcomes, which only a repeated attempt needs to."""
    inside = _find(await Sessions(store).records(session, _TYPE), ticket)
    return inside or await _find_beside(store, ticket)


async def record(store: Store, session: str, ticket: str, outcome: Outcome, since: int) -> Stored:
    """Store the outcome, unless another attempt has stored one after the entry `since`."""
    data = {"ticket": ticket, **outcome}
    try:
        async with Sessions(store).hold(session) as held:
            earlier = _find(await store.read(session, since), ticket)
            return earlier or Stored((await held.record(_TYPE, data)).seq, data)
    except SessionBusy:
        # Any holder but a run lets go soon, as does a client that cancels.
        if not (has_index(store) and await _is_running(store, session)):
            raise
    async with Sessions(store).hold(_PREFIX + ticket) as held:
        if earlier := await _find_beside(store, ticket):
            return earlier
        held.belong_to(session)
        await held.record(_TYPE, data)
    return Stored(_BESIDE, data)


async def answer(store: Store, session: str, ticket: str, seq: int) -> str:
    """Return the answer that is stored at `seq`, or raise the error that is."""
    if seq == _BESIDE:
        stored = await _find_beside(store, ticket)
    else:
        stored = _find(await store.read(session, seq - 1), ticket)
    if stored is None:
        raise FleetError(
            f"The run ended, but its outcome is not in session {session!r}. "
            "The session was deleted, or this client's store is not the workers' store."
        )
    if "error" not in (outcome := stored.outcome):
        return str(outcome["answer"])
    error = getattr(errors, outcome["error"], AgentError)(outcome["message"])
    if isinstance(error, errors.RunInterrupted):
        error.session, error.text = session, outcome["text"]
    if isinstance(error, RunPaused):
        error.pending = tuple(PendingCall(**call) for call in outcome["pending"])
        error.signals = tuple(outcome.get("signals", ()))
        error.wake_at = outcome.get("wake_at")
    if isinstance(error, LimitExceeded):
        error.limit = outcome["limit"]
    raise error


async def _is_running(store: Store, session: str) -> bool:
    try:
        return (await Sessions(store).info(session)).status is SessionStatus.RUNNING
    except errors.SessionNotFound:
        return False


def _find(entries: Sequence[Entry], ticket: str) -> Stored | None:
    ours = (each for each in entries if each.type == _TYPE and each.data["ticket"] == ticket)
    return next((Stored(each.seq, each.data) for each in ours), None)


async def _find_beside(store: Store, ticket: str) -> Stored | None:
    stored = _find(await store.read(_PREFIX + ticket), ticket)
    return stored._replace(seq=_BESIDE) if stored else None
