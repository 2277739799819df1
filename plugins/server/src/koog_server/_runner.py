"""The runs of a server: starting them for callers, draining them, and resuming them."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from typing import Annotated, Any, TypeAlias

import koog.errors as errors
from koog import AIAgent, Deny, Message, RunHandle
from koog.journal import Decision
from koog.plugins import Bounds, checked
from koog_server._caller import Caller
from koog_server._guard import Count, call_hook
from koog_server._log import log_failure
from koog_server._refusal import Refusal
from koog_server._served import ServedRun
from koog_server._tickets import Hold, Ticket, Tickets

MakeDeps: TypeAlias = Callable[[Caller, Mapping[str, Any]], Any]
Seconds: TypeAlias = Annotated[float, Bounds(ge=0)]

SWEEP_SECONDS = 10.0


@checked
class Runner:
    """Runs an agent for a protocol's callers, each within its own sessions.

    A run in a session goes on when its connection closes. If the process ends first, the next
    runner with the same store, protocol and agent's name resumes it.

    Args:
        agent: The agent.
        protocol: A short name that keeps this protocol's unfinished runs apart.
        deps: Makes a run's `deps` from its `Caller` and its session's metadata. Plain or async.
        max_runs: The most runs at once.
        drain_seconds: How long `drain` waits before it cancels what is still going.
        on_end: Awaited when a run in a session has an outcome, before listeners hear of it. If the
            process dies first, it is awaited after the restart. An interruption is no outcome.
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
    ) -> None:
        self.agent, self._deps, self._on_end = agent, deps, on_end
        self._max_runs = max_runs
        self._drain_seconds = drain_seconds
        self._tickets = Tickets(agent.sessions.store, protocol, agent.name)
        self._live: dict[str, ServedRun] = {}
        """By the id of their ticket."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._sweeper: asyncio.Task[None] | None = None
        self._stop = RunHandle()

    @property
    def is_draining(self) -> bool:
        """Whether new runs are refused, because `drain` was called."""
        return self._stop.stopping

    def open(self) -> None:
        """Take runs, and look for unfinished ones now and every ten seconds."""
        if self.is_draining:
            self._stop = RunHandle()
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep(), context=contextvars.Context())

    async def drain(self) -> None:
        """Refuse new runs, and bring the others to a point from which they can be resumed."""
        self._stop.stop()
        if self._sweeper:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=self._drain_seconds)
        finally:
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks)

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

        Raises:
            RunPaused: If calls wait for decisions, and none was given.
            Refusal: If it was not admitted for another reason.
        """
        if session is not None and (live := await self.join(caller, session)):
            is_same = request_id == live.request_id if request_id else input is None
            if is_same and (not decisions or decisions == live._decisions):
                return live
            raise Refusal.of(errors.SessionBusy())
        run = ServedRun(caller, session or "", request_id)
        run._decisions, run._on_start = decisions or {}, on_start
        options |= {"input": input, "request_id": request_id, "decisions": decisions}
        try:
            return await self._launch(run, agent or self.agent, options)._admission()
        except (errors.RunPaused, Refusal):
            raise
        except Exception as error:
            raise Refusal.of(error) from error

    async def join(self, caller: Caller, session: str) -> ServedRun | None:
        """Return the session's run if this process has it, or can resume it now."""
        return await self._take_up(self._tickets.id_for(caller.session(session)))

    async def cancel(self, caller: Caller, session: str, request_id: str | None = None) -> None:
        """Cancel a session's run, or only that of `request_id`. Its pending calls never run."""
        stored = caller.session(session)
        if run := await self.join(caller, session):
            if request_id not in (None, run.request_id):
                return
            await run.cancel()
        else:
            await self._tickets.delete(self._tickets.id_for(stored))
        if pending := (await self.agent.sessions.info(stored)).pending:
            denials = {call.id: Deny("The run was cancelled.") for call in pending}
            (stopped := RunHandle()).stop()
            deps = await self._make_deps(caller, stored)
            try:
                await self.agent.run_turn(
                    session=stored,
                    request_id=request_id,
                    decisions=denials,
                    deps=deps,
                    stop=stopped,
                )
            except (errors.AgentStopped, errors.SessionError) as error:
                if isinstance(error, errors.SessionBusy):  # else the calls are another request's
                    raise

    def _launch(self, run: ServedRun, agent: AIAgent, options: dict[str, Any] | None) -> ServedRun:
        """Start the task that sees a run through. Without options, its ticket is resumed."""
        if self.is_draining:
            raise Refusal(503, "draining", "The server is shutting down. Try again.")
        if len(self._tasks) >= self._max_runs:
            text = (
                f"The server has {self._max_runs:,} runs in progress. Try again, or raise max_runs."
            )
            raise Refusal(429, "too_many_runs", text)
        id = self._tickets.id_for(run.caller.session(run.session)) if run.session else ""
        if id and self._live.setdefault(id, run) is not run:
            raise errors.SessionBusy("The session has a run in progress.")

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._live.pop(id, None)
            if task.cancelled():
                run.outcome = run.outcome or errors.AgentStopped("The server shut down.")
            elif isinstance(error := task.exception(), Exception):
                _log(run, error)
                run.outcome = error
            run._end()

        self._tasks.add(task := asyncio.create_task(self._supervise(run, id, agent, options)))
        task.add_done_callback(finish)
        return run

    async def _supervise(
        self, run: ServedRun, id: str, agent: AIAgent, options: dict[str, Any] | None
    ) -> None:
        async with self._tickets.hold(id) if id else nullcontext() as hold:
            if options is None and not (hold and hold.ticket):
                raise errors.SessionBusy("Another server has finished the run meanwhile.")
            try:
                run.outcome = await self._perform(run, hold, agent, options)
            except Exception as error:
                run.outcome = error
                _log(run, error)
            if hold is None:
                if isinstance(run.outcome, errors.RunPaused):
                    await self._keep(run, run.outcome.session)
            elif _is_over(run, is_recovery=options is None):
                if self._on_end:
                    await self._on_end(run)
                hold.is_settled = True

    async def _perform(
        self, run: ServedRun, hold: Hold | None, agent: AIAgent, options: dict[str, Any] | None
    ) -> Any:
        stored = run.caller.session(run.session) if hold else None
        if options is None and hold and hold.ticket and stored:
            thread = (await agent.sessions.info(stored)).id
            begun = [e.run for e in await agent.sessions.entries(thread) if e.type == "run.start"]
            if begun[-1:] != [hold.ticket.run]:
                raise errors.SessionError("The session has moved on since the run began.")
        deps, stop = await self._make_deps(run.caller, stored), self._stop if hold else None
        async with agent.stream(session=stored, deps=deps, stop=stop, **options or {}) as stream:
            if hold and stored and options is not None:
                fields = run.caller.id, run.session, stream.run_id, run.request_id
                await hold.issue(Ticket(*fields), stored)
            if run._on_start:
                await run._on_start()
            return await run._follow(stream)

    async def _make_deps(self, caller: Caller, stored: str | None) -> Any:
        if self._deps is None:
            return None
        metadata: Mapping[str, Any] = {}
        if stored is not None:
            with suppress(errors.SessionNotFound):
                metadata = (await self.agent.sessions.info(stored)).metadata
        return await call_hook(self._deps, caller, metadata)

    async def _keep(self, run: ServedRun, session: str) -> None:
        """Move a run that paused without a session to where its caller can reach it."""
        if run.caller.prefix:
            sessions = self.agent.sessions
            await sessions.import_(await sessions.export(session), to=run.caller.session(session))
            await sessions.delete(session)
        run.session = session

    async def _take_up(self, id: str) -> ServedRun | None:
        if id not in self._live and (ticket := await self._tickets.read(id)):
            if id not in self._live:
                run = ServedRun(Caller(ticket.caller), ticket.session, ticket.request_id)
                self._launch(run, self.agent, None)
        while live := self._live.get(id):
            with suppress(Exception):  # whoever launched it hears why it was not admitted
                return await live._admission()
        return None

    async def _sweep(self) -> None:
        while True:
            try:
                owed = [id for id in await self._tickets.ids() if id not in self._live]
                room = self._max_runs - len(self._tasks)
                for at in range(0, len(owed) if room > 0 else 0, 100):
                    batch = map(self._take_up, owed[at : at + 100])
                    for result in await asyncio.gather(*batch, return_exceptions=True):
                        if isinstance(result, Exception) and not isinstance(result, Refusal):
                            log_failure("server", "a run was not resumed", result)
            except Exception as error:
                log_failure("server", "could not look for unfinished runs", error)
            await asyncio.sleep(SWEEP_SECONDS)


def _is_over(run: ServedRun, *, is_recovery: bool) -> bool:
    """Whether nothing more is owed, so that the ticket can go."""
    outcome = run.outcome
    if not run._is_admitted:  # a refused request leaves an earlier run's ticket alone
        is_hopeless = isinstance(
            outcome, errors.RunPaused | errors.SessionError | errors.FormatError
        )
        return is_recovery and is_hopeless and not isinstance(outcome, errors.SessionBusy)
    if isinstance(outcome, errors.AgentStopped | errors.RunCancelled | errors.StoreError):
        if not run._is_cancelled:
            run.outcome = errors.AgentStopped("The run was interrupted.")
        return run._is_cancelled
    return True


def _log(run: ServedRun, error: Exception) -> None:
    refusal = Refusal.of(error)
    if refusal.status in (422, 500, 502) or isinstance(error, errors.JournalMismatch):
        log_failure("server", "a run failed", error, caller=run.caller.id, session=run.session)
