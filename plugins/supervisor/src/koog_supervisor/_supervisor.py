"""The supervisor."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

import attrs

from koog import AIAgent, RunHandle, errors
from koog.agent import Input
from koog.journal import Decision
from koog.plugins import Bounds, checked
from koog_supervisor._finding import Finder
from koog_supervisor._following import is_going_on
from koog_supervisor._pool import Pool
from koog_supervisor._run import SupervisedRun
from koog_supervisor._runs import Hook, OnEnd, Runs


@checked
class Supervisor:
    """Keeps an agent's runs going while it is entered with `async with`.

    It wakes runs whose time or signal has come, runs what is sent to inboxes, carries out
    background calls, and resumes the runs that a supervisor left unfinished. Any number can share
    a store.

    Args:
        agent: The agent. Only the sessions of its name are taken.
        deps: Makes a run's `deps` from its session's metadata. Plain or async. If its second
            parameter is called `session`, it gets the session's id too.
        name: Keeps its unfinished runs from supervisors that have another name.
        max_runs: The most runs at once.
        drain_seconds: How long `drain` waits before it cancels what is still going.
        poll_seconds: How often it asks the store for work that no notification has told of.
        on_end: Awaited when a run in a session has an outcome, before listeners hear of it. If the
            process dies first, it is awaited after the restart. An interruption is no outcome.
        logger: Failures are logged to `koog.<logger>`.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        deps: Callable[..., Any] | None = None,
        name: str = "",
        max_runs: Annotated[int, Bounds(ge=1)] = 1000,
        drain_seconds: Annotated[float, Bounds(ge=0)] = 25,
        poll_seconds: Annotated[float, Bounds(gt=0)] = 0.25,
        on_end: OnEnd | None = None,
        logger: str = "supervisor",
    ) -> None:
        if deps is None:
            agent.check_deps(None)
        self.agent = agent
        self._drain_seconds = drain_seconds
        self._poll_seconds = poll_seconds
        self._pool = Pool(max_runs, logger)
        self._runs = Runs(agent, name, self._pool, deps, on_end)
        self._finder = Finder(self._runs, poll_seconds)
        self._finding: asyncio.Task[None] | None = None

    @property
    def is_draining(self) -> bool:
        """Whether new runs are refused, because `drain` was called."""
        return self._pool.stop.stopping

    @property
    def is_healthy(self) -> bool:
        """Whether it takes runs, and its store answers."""
        return not self.is_draining and self._finder.is_store_answering

    def open(self) -> None:
        """Take runs, and begin to look for work."""
        if self.is_draining:
            self._pool.stop = RunHandle()
        if self._finding is None or self._finding.done():
            self._finder = Finder(self._runs, self._poll_seconds)  # the event loop may be another
            self._finding = asyncio.create_task(self._finder.work(), context=contextvars.Context())

    async def drain(self) -> None:
        """Refuse new runs, and bring the others to a point from which they can be resumed."""
        self._pool.stop.stop()
        if self._finding:
            self._finding.cancel()
            await asyncio.wait([self._finding])
        await self._pool.drain(self._drain_seconds)

    async def settle(self) -> None:
        """Do all that is due, and return once no run is left. This needs no `async with`."""
        await self._finder.settle()

    async def start(
        self,
        session: str | None,
        input: Input | None = None,
        *,
        request_id: str | None = None,
        decisions: Mapping[str, Decision] | None = None,
        on_start: Hook | None = None,
        agent: AIAgent | None = None,
        **options: Any,
    ) -> SupervisedRun:
        """Start or resume a run that outlives its caller, and return it once it is admitted.

        Repeating a request whose run is in progress returns that run. `on_start` is awaited
        between its admission and `on_end`. `agent` stands in for the supervisor's own in a run
        without a session. `options` are those of `AIAgent.stream`. With `supervisor=None`, the run
        is its caller's to resume after a drain or a crash, and `on_end` is not awaited for it.

        It raises `Draining`, `TooManyRuns`, or whatever kept the run from being admitted.
        """
        if session is not None:
            joined = await self.join(session)
            for run in filter(None, [*self._pool.runs_of(session), joined]):
                is_same = request_id == run.request_id if request_id else input is None
                if is_same and (not decisions or decisions == run._decisions):
                    return await run._admission()
            # A run that is owed may not hold its session yet, and must not be left behind.
            if joined and input is not None and options.get("when_busy", "reject") == "reject":
                raise errors.SessionBusy(f"Session {session!r} has a run in progress.")
        options |= {"input": input, "request_id": request_id, "decisions": decisions}
        return await self._runs.start(session, options, on_start, agent)._admission()

    async def join(self, session: str) -> SupervisedRun | None:
        """Return the session's run if it is going on, here or in another process.

        One that a crash left behind is resumed now.
        """
        if run := await self._own_run(session):
            return run
        ticket = await self._runs.tickets.of(session)
        if ticket and self._pool.room and not self._pool.runs_of(session):
            self._runs.redeem(ticket)
        if run := await self._own_run(session):
            return run
        return await self._join_by_index(session) if self._runs.agenda else None

    async def cancel(self, session: str, request_id: str | None = None) -> bool:
        """Cancel a session's run, or only that of `request_id`, and say whether there was one."""
        await self._own_run(session)  # one that is being admitted should not slip through
        return await self._runs.cancel(session, request_id)

    async def __aenter__(self) -> Self:
        self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.drain()

    async def _own_run(self, session: str) -> SupervisedRun | None:
        runs = self._pool.runs_of(session)
        for run in runs:
            if run._is_admitted:
                return run
        for run in runs:
            if not run._may_wait:
                with suppress(Exception):  # whoever launched it hears why it was not admitted
                    return await run._admission()
        return None

    async def _join_by_index(self, session: str) -> SupervisedRun | None:
        assert self._runs.agenda is not None
        try:
            info = await self.agent.sessions.info(session)
        except errors.SessionNotFound:
            return None
        if not is_going_on(info):
            return await self._own_run(session)
        is_ours = not self._runs.name or info.supervisor in ("", self._runs.name)
        if is_ours and not info.alive and info.agent == self.agent.name:
            for due in await self._runs.agenda.of(info.id):
                # A run that has died twice waits for the sweep, if there is one, which is careful.
                is_next = due.session == info.id and not (due.crashes and self._finding)
                if is_next and self._pool.room and not self._pool.runs_of(session):
                    self._runs.wake(attrs.evolve(due, session=session))
        return await self._own_run(session) or self._runs.follow(session, info)
