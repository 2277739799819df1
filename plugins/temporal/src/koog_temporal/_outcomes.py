"""How a job ended, as an entry in its session, from which any client can read it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from koog import AgentError, KoogError, LimitExceeded, PendingCall, RunPaused, errors
from koog.journal import Entry, Sessions, Store
from koog_temporal._errors import FleetError

Outcome: TypeAlias = Mapping[str, Any]

_TYPE = "temporal:outcome"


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
    if isinstance(error, LimitExceeded):
        outcome["limit"] = error.limit
    return outcome


def find(entries: Sequence[Entry], ticket: str) -> Entry | None:
    return next((e for e in entries if e.type == _TYPE and e.data["ticket"] == ticket), None)


async def look_up(store: Store, session: str, ticket: str) -> Entry | None:
    """Search all of a session's outcomes, which only a repeated attempt needs to."""
    return find(await Sessions(store).records(session, _TYPE), ticket)


async def record(store: Store, session: str, ticket: str, outcome: Outcome, since: int) -> Entry:
    """Store the outcome, unless another attempt has stored one after the entry `since`."""
    async with Sessions(store).hold(session) as held:
        earlier = find(await store.read(session, since), ticket)
        return earlier or await held.record(_TYPE, {"ticket": ticket, **outcome})


async def answer(store: Store, session: str, ticket: str, seq: int) -> str:
    """Return the answer that is stored at `seq`, or raise the error that is."""
    if (entry := find(await store.read(session, seq - 1), ticket)) is None:
        raise FleetError(
            f"The run ended, but its outcome is not in session {session!r}. "
            "The session was deleted, or this client's store is not the workers' store."
        )
    if "error" not in (outcome := entry.data):
        return str(outcome["answer"])
    error = getattr(errors, outcome["error"], AgentError)(outcome["message"])
    if isinstance(error, errors.RunInterrupted):
        error.session, error.text = session, outcome["text"]
    if isinstance(error, RunPaused):
        error.pending = tuple(PendingCall(**call) for call in outcome["pending"])
    if isinstance(error, LimitExceeded):
        error.limit = outcome["limit"]
    raise error
