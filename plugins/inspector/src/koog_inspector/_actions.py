"""What the page can do when it has the agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import attrs

from koog import AIAgent, Approve, Deny, PendingCall, SessionBusy
from koog.journal import Decision, SessionInfo
from koog_inspector._standing import is_evaluation
from koog_server import Caller, Refusal
from koog_supervisor import Supervisor

MAX_RUNS = 100
OWNER = "inspector"
"""Who is said to have decided, when the caller has no name."""

_asker: ContextVar[Caller] = ContextVar("asker")


def may_decide(caller: Caller, call: PendingCall) -> bool:
    """The owner decides on any call. A caller with a name sees only sessions of its own."""
    return not caller.id or caller.may_decide(call, caller)


def may_edit(caller: Caller) -> bool:
    return not caller.id


class Actions:
    """Its supervisor is never opened, so it looks for no work and runs only what it is asked to."""

    def __init__(
        self, agent: AIAgent, deps: Callable[[Caller, Mapping[str, Any]], Any] | None
    ) -> None:
        self._agent = agent
        self._deps = deps
        self._supervisor = self._new_supervisor()

    async def resume(self, caller: Caller, session: str, decisions: Mapping[str, Decision]) -> None:
        """Return once the decisions are stored. The run goes on, and the page follows it."""
        info = await self._agent.sessions.info(session)
        _check_is_real(info)
        _check_decisions(caller, info, decisions)
        if info.alive and not decisions:
            raise SessionBusy(f"Session {session!r} is running, here or in another process.")
        if info.supervisor is not None and info.agent != self._agent.name and not decisions:
            raise SessionBusy(f"A supervisor of the agent {info.agent!r} has to resume this run.")
        has_inbox = info.alive is not None  # only a store with an index knows who is alive
        token = _asker.set(caller)
        try:
            await self._supervisor.start(
                session,
                decisions={id: _signed(each, caller) for id, each in decisions.items()},
                # A call may become pending after `info` was read, so the kernel asks again.
                may_decide=lambda call: may_decide(caller, call),
                # A call that was approved a moment ago may still be running.
                when_busy="queue" if decisions and info.pending and has_inbox else "reject",
            )
        finally:
            _asker.reset(token)

    async def fork(self, session: str, checkpoint: int) -> str:
        sessions = self._agent.sessions
        _check_is_real(await sessions.info(session, follow=False))
        return await sessions.fork(session, checkpoint, follow=False)

    async def drain(self) -> None:
        """Bring each run to a point from which it can be resumed."""
        try:
            await self._supervisor.drain()
        finally:
            self._supervisor = self._new_supervisor()  # the inspector may be served again

    def _new_supervisor(self) -> Supervisor:
        # It has no name, so any supervisor of the agent finishes what this one leaves.
        deps = self._make_deps if self._deps else None
        return Supervisor(self._agent, deps=deps, max_runs=MAX_RUNS, logger="inspector")

    def _make_deps(self, metadata: Mapping[str, Any]) -> Any:
        assert self._deps is not None
        return self._deps(_asker.get(), metadata)


def _check_is_real(info: SessionInfo) -> None:
    if is_evaluation(info):
        text = "This is an evaluation's run. To go on with it here would call the real tools."
        raise Refusal(403, "forbidden", text)


def _check_decisions(caller: Caller, info: SessionInfo, decisions: Mapping[str, Decision]) -> None:
    for call in info.pending:
        if call.id in decisions and not may_decide(caller, call):
            text = f"That call is for another caller, with the role {call.approver!r}, to decide."
            raise Refusal(403, "forbidden", text)
    edits = [x for x in decisions.values() if isinstance(x, Approve) and x.arguments is not None]
    if edits and not may_edit(caller):
        raise Refusal(403, "forbidden", "Only the inspector's owner may edit a call's arguments.")


def _signed(decision: Decision, caller: Caller) -> Decision:
    if isinstance(decision, bool):
        decision = Approve() if decision else Deny()
    return attrs.evolve(decision, by=caller.id or OWNER)
