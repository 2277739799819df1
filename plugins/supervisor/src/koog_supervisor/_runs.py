"""Seeing one run through, however it came about: asked for, woken, or owed by a ticket."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeAlias

from koog import AIAgent, Deny, Run, RunHandle, errors
from koog.journal import Agenda, Due, SessionInfo
from koog_supervisor._following import FollowedRun, is_going_on
from koog_supervisor._pool import Pool
from koog_supervisor._run import SupervisedRun
from koog_supervisor._tickets import Hold, Ticket, Tickets

Hook: TypeAlias = Callable[[], Awaitable[object]]
OnEnd: TypeAlias = Callable[[SupervisedRun], Awaitable[object]]
_Begin: TypeAlias = Callable[[], Awaitable[Run[Any]]]


class Runs:
    def __init__(
        self,
        agent: AIAgent,
        name: str,
        pool: Pool,
        deps: Callable[..., Any] | None,
        on_end: OnEnd | None,
    ) -> None:
        self.name = name
        self.pool = pool
        self.sessions = agent.sessions
        self.tickets = Tickets(agent.sessions.store, name, agent.name)
        self.agenda: Agenda | None = None
        """`None` if the store has no index."""
        with suppress(errors.UnsupportedError):
            self.agenda = agent.sessions.agenda()
        self._agent = agent
        self._deps = deps
        self._on_end = on_end

    def start(
        self,
        session: str | None,
        options: dict[str, Any],
        on_start: Hook | None,
        agent: AIAgent | None,
    ) -> SupervisedRun:
        run = SupervisedRun(session, options.get("request_id"), self._cancel_run)
        run._decisions = options.get("decisions") or {}
        run._may_wait = options.get("when_busy", "reject") != "reject"

        async def begin() -> Run[Any]:
            deps = await self._make_deps(session, options.get("metadata") or {})
            return (agent or self._agent).stream(deps=deps, **self._options_for(session) | options)

        is_owed = options.get("supervisor", self.name) is not None
        return self.pool.launch(
            run, lambda: self._see_through(run, begin, on_start=on_start, is_turn=is_owed)
        )

    def wake(self, due: Due) -> SupervisedRun:
        run = SupervisedRun(due.session, None, self._cancel_run)

        async def begin() -> Run[Any]:
            deps = await self._make_deps(due.conversation, {})
            stop = self.pool.stop
            return self._agent.wake(due.session, deps=deps, stop=stop, supervisor=self.name)

        is_turn = due.session == due.conversation
        return self.pool.launch(run, lambda: self._see_through(run, begin, is_turn=is_turn))

    def redeem(self, ticket: Ticket) -> SupervisedRun:
        """Do what is owed for a ticket, if nobody holds it."""
        run = SupervisedRun(ticket.session, ticket.request_id, self._cancel_run)
        return self.pool.launch(run, lambda: self._redeem(run, ticket))

    def follow(self, session: str, info: SessionInfo) -> SupervisedRun:
        return FollowedRun(self.sessions, session, info, self._cancel_run, self.pool.stop)

    async def cancel(self, session: str, request_id: str | None) -> bool:
        live = [run for run in self.pool.runs_of(session) if run._is_admitted]
        live = [run for run in live if request_id in (None, run.request_id)]
        for run in live:
            run._is_cancelled = True
        if self.agenda is None:
            return await self._cancel_without_inbox(session, request_id, live)
        was_unfinished = await self.sessions.cancel(session, request_id=request_id)
        for run in live:
            await run.wait()
        ticket = await self.tickets.of(session)
        if was_unfinished and ticket and not ticket.is_indexed:
            await self.tickets.delete(session)  # or it would be resumed
        return was_unfinished

    def _options_for(self, session: str | None) -> dict[str, Any]:
        if session is None:
            return {}
        supervisor = self.name if self.agenda else None
        return {"session": session, "stop": self.pool.stop, "supervisor": supervisor}

    async def _see_through(
        self,
        run: SupervisedRun,
        begin: _Begin,
        *,
        on_start: Hook | None = None,
        is_turn: bool = True,
        hold: Hold | None = None,
    ) -> None:
        session = run.session if is_turn else None
        needs_ticket = self._on_end is not None or self.agenda is None
        async with AsyncExitStack() as stack:
            try:
                async with await begin() as stream:
                    run.request_id = run.request_id or stream.request_id
                    if session and hold is None and needs_ticket and not _is_receipt(run, stream):
                        # Only now, since until its admission the session was another run's.
                        holding = self.tickets.hold(session, wait=True)
                        hold = await stack.enter_async_context(holding)
                    if session and hold:
                        is_indexed = self.agenda is not None
                        await hold.issue(Ticket(session, stream.run_id, run.request_id, is_indexed))
                    if on_start:
                        await on_start()
                    run.outcome = await run._follow(stream)
            except Exception as error:
                run.outcome = error
                self.pool.log(run, error)
            if run._is_admitted and run.session and self._was_interrupted(run):
                run._interrupt()
            elif run._is_admitted and hold:
                await self._settle(run, hold)

    def _was_interrupted(self, run: SupervisedRun) -> bool:
        if isinstance(run.outcome, errors.StoreError):
            return not isinstance(run.outcome, errors.FormatError)
        is_stopped = isinstance(run.outcome, errors.AgentStopped) and self.pool.stop.stopping
        return is_stopped and not run._is_cancelled

    async def _settle(self, run: SupervisedRun, hold: Hold) -> None:
        if self._on_end:
            await self._on_end(run)
        hold.is_settled = True

    async def _redeem(self, run: SupervisedRun, ticket: Ticket) -> None:
        async def begin() -> Run[Any]:
            thread = (await self.sessions.info(ticket.session)).id
            entries = await self.sessions.entries(thread)
            begun = [entry.run for entry in entries if entry.type == "run.start"]
            if begun[-1:] != [ticket.run]:
                raise errors.SessionError("The session has moved on since the run began.")
            deps = await self._make_deps(ticket.session, {})
            return self._agent.stream(deps=deps, **self._options_for(ticket.session))

        async with self.tickets.hold(ticket.session) as hold:
            if await self.tickets.of(ticket.session) != ticket:
                raise errors.SessionBusy("Another supervisor has finished the run meanwhile.")
            if ticket.is_indexed:
                run.outcome = await self._stored_outcome(ticket)
            else:
                await self._see_through(run, begin, hold=hold)
            if not run._is_admitted and _is_final(run.outcome, is_indexed=ticket.is_indexed):
                await self._settle(run, hold)
            if not run._is_admitted and not isinstance(run.outcome, Exception):
                run._admit(None)

    async def _stored_outcome(self, ticket: Ticket) -> Any:
        try:
            info = await self.sessions.info(ticket.session)
        except (errors.SessionNotFound, errors.FormatError) as error:
            return error
        if is_going_on(info):
            return errors.SessionBusy("The run has not ended.")
        if info.request_id != ticket.request_id:
            return errors.SessionError("The session has moved on since the run began.")
        return await self.follow(ticket.session, info).wait()

    async def _cancel_run(self, run: SupervisedRun) -> None:
        if run.session and self.agenda:
            await self.sessions.cancel(run.session, request_id=run.request_id)
        elif run._stream:
            await run._stream.cancel()

    async def _cancel_without_inbox(
        self, session: str, request_id: str | None, live: list[SupervisedRun]
    ) -> bool:
        """Only this process's run can be reached, and only a resume can deny a call."""
        for run in live:
            await run.cancel()
        if not self.pool.runs_of(session):
            await self.tickets.delete(session)
        pending = (await self.sessions.info(session)).pending
        if pending:
            denials = {call.id: Deny("The run was cancelled.") for call in pending}
            stopped = RunHandle()
            stopped.stop()
            deps = await self._make_deps(session, {})
            try:
                await self._agent.run_turn(
                    session=session,
                    request_id=request_id,
                    decisions=denials,
                    deps=deps,
                    stop=stopped,
                )
            except (errors.AgentStopped, errors.SessionError) as error:
                if isinstance(error, errors.SessionBusy):  # else the calls are another request's
                    raise
        return bool(live or pending)

    async def _make_deps(self, session: str | None, new: Mapping[str, Any]) -> Any:
        if self._deps is None:
            return None
        arguments: list[object] = [{**await self._metadata_of(session), **new}]
        if "session" in inspect.signature(self._deps).parameters:
            arguments.append(session)
        if inspect.iscoroutinefunction(self._deps):
            return await self._deps(*arguments)
        deps = await asyncio.to_thread(self._deps, *arguments)
        return await deps if inspect.isawaitable(deps) else deps

    async def _metadata_of(self, session: str | None) -> Mapping[str, Any]:
        if session is None:
            return {}
        with suppress(errors.SessionNotFound):
            return (await self.sessions.info(session)).metadata
        # A session that a message is about to begin has only what that message brings.
        items = await self.sessions.inbox(session) if self.agenda else []
        return next((item.metadata for item in items if item.kind == "message"), {})


def _is_receipt(run: SupervisedRun, stream: Run[Any]) -> bool:
    """Whether it only stored or repeated decisions. Another run may hold the ticket meanwhile."""
    return bool(run._decisions) and stream.done


def _is_final(outcome: object, *, is_indexed: bool) -> bool:
    """Whether nothing more can be done for a ticket whose run was not resumed."""
    if isinstance(outcome, errors.SessionBusy):
        return False
    is_hopeless = isinstance(outcome, errors.RunPaused | errors.SessionError | errors.FormatError)
    return is_indexed or is_hopeless
