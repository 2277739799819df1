"""A supervisor as callers use it: each within its own sessions, and told only what it may know."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Annotated, Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import koog.errors as errors
from koog import AIAgent, Message, PendingCall, SessionStatus, ToolCall
from koog.journal import Decision, SessionInfo
from koog.plugins import Bounds, checked
from koog_server._caller import Caller, split_id
from koog_server._deciding import check_own, signed
from koog_server._guard import Count, call_hook
from koog_server._refusal import Refusal, has_index, require_index, set_aside
from koog_server._served import ServedRun, hide_pause
from koog_server._visibility import Shown, Visibility
from koog_supervisor import SupervisedRun, Supervisor

MakeDeps: TypeAlias = Callable[[Caller, Mapping[str, Any]], Any]
Seconds: TypeAlias = Annotated[float, Bounds(ge=0)]

_T = TypeVar("_T")
_LETTING_GO_SECONDS = (0.01, 0.05, 0.25)

_starter: ContextVar[Caller] = ContextVar("starter")
"""Who asks for a run without a session, which has no id that could tell."""


@checked
class Runner:
    """Runs an agent for a protocol's callers, each within its own sessions.

    A run in a session goes on when its connection closes. If the process ends first, the next
    runner with the same store, protocol and agent's name resumes it. It is a `Supervisor`, so it
    also wakes the runs that wait, and carries out background calls.

    Args:
        agent: The agent.
        protocol: A short name that keeps this protocol's unfinished runs apart.
        deps: Makes a run's `deps` from its `Caller` and its session's metadata. Plain or async.
            That caller is whose session it is, and has no roles, since there may be no request.
        max_runs: The most runs at once.
        drain_seconds: How long `drain` waits before it cancels what is still going.
        on_end: Awaited when a run in a session has an outcome, before listeners hear of it. If the
            process dies first, it is awaited after the restart. An interruption is no outcome.
        show_arguments: The tools whose arguments callers see: `True`, `False`, or their names.
        show_results: The same for their results.
        caller_edits: Whether callers may change the arguments of their own calls as they approve.
    """

    def __init__(
        self,
        agent: AIAgent,
        protocol: str,
        *,
        deps: MakeDeps | None = None,
        max_runs: Count = 1000,
        drain_seconds: Seconds = 25,
        on_end: Callable[[ServedRun], Awaitable[object]] | None = None,
        show_arguments: Shown = True,
        show_results: Shown = True,
        caller_edits: bool = False,
    ) -> None:
        self.agent = agent
        self.visibility = Visibility(arguments=show_arguments, results=show_results)
        self._deps = deps
        self._on_end = on_end
        self._caller_edits = caller_edits
        self._served = WeakValueDictionary[str, ServedRun]()
        self._supervisor = Supervisor(
            agent,
            name=protocol,
            deps=self._make_deps if deps else None,
            max_runs=max_runs,
            drain_seconds=drain_seconds,
            on_end=self._tell_end if on_end else None,
            logger="server",
        )

    @property
    def is_draining(self) -> bool:
        """Whether new runs are refused, because `drain` was called."""
        return self._supervisor.is_draining

    @property
    def is_healthy(self) -> bool:
        """Whether it takes runs, and its store answers."""
        return self._supervisor.is_healthy

    def show_pending(self, calls: Iterable[PendingCall]) -> tuple[PendingCall, ...]:
        """Empty the arguments that `show_arguments` hides, in calls read from a session."""
        return self.visibility.of_pending(calls)

    def open(self) -> None:
        """Take runs, and begin to look for those that are unfinished or due."""
        self._supervisor.open()

    async def drain(self) -> None:
        """Refuse new runs, and bring the others to a point from which they can be resumed."""
        await self._supervisor.drain()

    async def start(
        self,
        caller: Caller,
        session: str | None,
        input: str | Message | None = None,
        *,
        request_id: str | None = None,
        decisions: Mapping[str, Decision] | None = None,
        on_start: Callable[[], Awaitable[object]] | None = None,
        agent: AIAgent | None = None,
        **options: Any,
    ) -> ServedRun:
        """Start or resume a run, and return it once it is admitted.

        Repeating a request whose run is in progress returns that run. `on_start` is awaited
        between its admission and `on_end`. `agent` stands in for the runner's own in a run
        without a session. `options` are those of `AIAgent.stream`.

        Decisions are stored as the caller's, and wait for a call that was approved before them.
        One on a call that names an `approver` is refused: see `decide`.

        Raises:
            RunPaused: If the session waits, and this request does not end that.
            Refusal: If it was not admitted for another reason.
        """
        stored = None if session is None else caller.session(session)
        if stored and decisions:
            calls = _named(await self._info(stored), decisions)
            check_own(caller, calls, decisions, may_edit=self._caller_edits)
            options = self._deciding(caller, caller, calls, decisions) | options
        elif stored and request_id and input is not None:
            await self._refuse_if_set_aside(stored, request_id)
        options |= {"request_id": request_id, "on_start": on_start, "agent": agent}
        return await self._start(caller, stored, input=input, **options)

    async def decide(
        self, caller: Caller, customer: Caller, session: str, decisions: Mapping[str, Decision]
    ) -> None:
        """Store an approver's decisions on calls in a customer's session, and let those go on.

        The run is the customer's, so the approver gets nothing of it.

        Raises:
            Refusal: With 404, unless each call is pending and is the caller's to decide.
        """
        stored = customer.session(session)
        info = await self._info(stored)
        # A role on this server says nothing of the other agents that share its store.
        pending = _named(info, decisions) if info and info.agent == self.agent.name else []
        calls = [call for call in pending if call.approver and caller.may_decide(call, customer)]
        if not decisions or len(calls) < len(decisions):
            raise Refusal(404, "not_found", "No such call waits for your decision.")
        await self._start(customer, stored, **self._deciding(caller, customer, calls, decisions))

    async def join(self, caller: Caller, session: str) -> ServedRun | None:
        """Return the session's run if it is going on, here or in another process."""
        run = await self._supervisor.join(caller.session(session))
        return self._serve(run, caller) if run else None

    async def cancel(self, caller: Caller, session: str, request_id: str | None = None) -> None:
        """Cancel a session's run, or only that of `request_id`. Its pending calls never run."""
        await self._supervisor.cancel(caller.session(session), request_id)

    async def rewind(
        self, caller: Caller, session: str, before: str, *, undo: bool = False
    ) -> list[ToolCall]:
        """Like `AIAgent.rewind`, with the session's `deps`. `undo` is the owner's to allow."""
        stored = caller.session(session)
        deps = None
        if undo and self._deps:
            deps = await self._make_deps((await self.agent.sessions.info(stored)).metadata, stored)

        async def rewind() -> list[ToolCall]:
            # A run that a killed server still owes holds no claim, and is taken up here.
            if await self._supervisor.join(stored):
                raise errors.SessionBusy(f"Session {stored!r} has a run in progress.")
            return await self.agent.rewind(stored, before=before, undo=undo, deps=deps)

        return [self.visibility.of_part(call) for call in await self._once_free(stored, rewind)]

    async def _start(self, caller: Caller, stored: str | None, **options: Any) -> ServedRun:
        if options.get("when_busy", "reject") != "reject":
            require_index(self.agent)
        token = _starter.set(caller)
        try:
            start = partial(self._supervisor.start, stored, session_prefix=caller.prefix, **options)
            run = await self._once_free(stored, start)
        except errors.RunPaused as paused:
            raise hide_pause(paused, self.visibility) from None
        except Refusal:
            raise
        except Exception as error:
            raise Refusal.of(error) from error
        finally:
            _starter.reset(token)
        return self._serve(run, caller)

    async def _once_free(self, stored: str | None, attempt: Callable[[], Awaitable[_T]]) -> _T:
        """A run stores its end a moment before it lets go. A client that saw it gets no 409."""
        if stored is None or not has_index(self.agent):
            return await attempt()
        for seconds in _LETTING_GO_SECONDS:
            try:
                return await attempt()
            except errors.SessionBusy:
                info = await self._info(stored)
                if info is None or is_unfinished(info):
                    raise
            await asyncio.sleep(seconds)
        return await attempt()

    async def _info(self, stored: str) -> SessionInfo | None:
        try:
            return await self.agent.sessions.info(stored)
        except errors.SessionNotFound:
            return None
        except errors.KoogError as error:
            raise Refusal.of(error) from error

    async def _refuse_if_set_aside(self, stored: str, request_id: str) -> None:
        """A client repeats its request whenever the server dies, and would go on killing it."""
        info = await self._info(stored) if has_index(self.agent) else None
        if info and (info.status, info.request_id) == (SessionStatus.SET_ASIDE, request_id):
            raise set_aside()

    def _deciding(
        self,
        caller: Caller,
        customer: Caller,
        calls: list[PendingCall],
        decisions: Mapping[str, Decision],
    ) -> dict[str, Any]:
        """Return the options of a run that carries decisions."""
        return {
            "decisions": signed(decisions, caller),
            # A call may become pending after `calls` was read, so the kernel asks again.
            "may_decide": lambda call: caller.may_decide(call, customer),
            "when_busy": "queue" if calls and has_index(self.agent) else "reject",
        }

    def _serve(self, run: SupervisedRun, caller: Caller) -> ServedRun:
        served = ServedRun._of(run, caller, self.visibility)
        return self._served.setdefault(run.stream_id, served)

    async def _make_deps(self, metadata: Mapping[str, Any], session: str | None) -> Any:
        assert self._deps is not None
        caller = Caller(_starter.get().id) if session is None else split_id(session)[0]
        return await call_hook(self._deps, caller, metadata)

    async def _tell_end(self, run: SupervisedRun) -> None:
        assert self._on_end is not None
        assert run.session is not None
        await self._on_end(self._serve(run, split_id(run.session)[0]))


def is_unfinished(info: SessionInfo) -> bool:
    return info.status is SessionStatus.RUNNING or info.supervisor is not None


def _named(info: SessionInfo | None, decisions: Mapping[str, Decision]) -> list[PendingCall]:
    return [call for call in info.pending if call.id in decisions] if info else []
