"""Checking decisions against who sends them, and signing them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import attrs

from koog import Answer, Approve, Deny, PendingCall
from koog.journal import Decision
from koog_server._caller import Caller
from koog_server._refusal import forbidden


def check_own(
    caller: Caller,
    calls: Iterable[PendingCall],
    decisions: Mapping[str, Decision],
    *,
    may_edit: bool,
) -> None:
    """Refuse what a customer may not decide about these calls of its own."""
    for call in calls:
        if not caller.may_decide(call, caller):
            raise forbidden(
                f"That call is for another caller, with the role {call.approver!r}, to decide."
            )
    edits = [x for x in decisions.values() if isinstance(x, Approve) and x.arguments is not None]
    if edits and not may_edit:
        raise forbidden("Callers may not edit their calls' arguments. The option is caller_edits.")


def signed(decisions: Mapping[str, Decision], caller: Caller) -> dict[str, Decision]:
    """Say who decided, whatever the decisions say themselves."""
    whole = {id: _as_object(decision) for id, decision in decisions.items()}
    return {id: attrs.evolve(decision, by=caller.id) for id, decision in whole.items()}


def _as_object(decision: Decision) -> Approve | Deny | Answer:
    if isinstance(decision, bool):
        return Approve() if decision else Deny()
    return decision
