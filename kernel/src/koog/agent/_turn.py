"""One turn, from claiming its session to giving it up. `_phases` has the map."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import attrs

from koog.agent import _ending as ending
from koog.agent._intent import Repeat, Resume, Start, intent_of
from koog.agent._opening import Opening
from koog.agent._options import Input, RunOptions, as_input, check_options
from koog.agent._perform import Output, perform
from koog.agent._phases import MOVES, Phase
from koog.agent._resume import ResumePoint, find_resume_point
from koog.agent._wiring import Wiring
from koog.errors import ConfigError, RunInterrupted, RunPaused, StoreError
from koog.graph import AgentStorage
from koog.graph._walker import Origin
from koog.journal import SessionStatus
from koog.journal._changes import CallDecided, RunResumed, RunStarted
from koog.journal._ids import new_id
from koog.journal._journal import Journal
from koog.journal._path import ROOT
from koog.journal._requests import RequestEncoder
from koog.journal._run_record import as_message
from koog.prompt import Message, Role, Text, pair_calls
from koog.run import RunContext, RunHandle, RunRequest, TurnResult
from koog.run import _events as events
from koog.run._calls import CALLS
from koog.run._emitter import Emitter
from koog.run._interceptors import chain
from koog.run._limits import exceeded
from koog.run._scope import LiveRun, Scope
from koog.run._tool_call import close_open_calls
from koog.tools import to_json


class Turn:
    """A new run if there is input, and else the resume of the session's last one."""

    def __init__(
        self, wiring: Wiring, input: Input | None, output: Output, options: RunOptions
    ) -> None:
        check_options(options, has_input=input is not None)
        self.wiring = wiring
        self.run_id = new_id()
        self.handle = RunHandle()
        self.on_admitted: Callable[[], object] = lambda: None
        self._input = None if input is None else as_input(input)
        self._output = output
        self._options = options
        self._metadata = to_json(options.get("metadata") or {})
        self._opening = Opening(wiring.store, options.get("session"), wiring.recent)
        self._phase = Phase.NEW
        if self._input is not None and wiring.graph.direct:
            if not pair_calls([as_message(self._input)]):
                raise ConfigError("The input is empty. Give the model something to answer.")

    @property
    def journal(self) -> Journal:
        return self._opening.journal

    async def execute(self, emitter: Emitter) -> TurnResult[Any]:
        try:
            async with self._session(emitter):
                result = await self._take_up(emitter)
        except BaseException as error:
            if isinstance(error, RunPaused):
                emitter.emit(events.TurnPaused(error.pending, scope=self._where()))
            else:
                emitter.emit(events.TurnFailed(error, scope=self._where()))
            await emitter.close(wait=isinstance(error, Exception))
            raise
        if emitter.active:
            emitter.emit(events.TurnCompleted(result, scope=self._where()))
            await emitter.close()
        return result

    def _enter(self, phase: Phase) -> None:
        if phase not in MOVES[self._phase]:
            raise AssertionError(f"A turn cannot move from {self._phase.name} to {phase.name}.")
        if phase is Phase.ADMITTING:
            self.journal.writer.is_holding = True
        elif phase is Phase.RUNNING:
            self.journal.writer.is_holding = False
        self._phase = phase

    def _where(self) -> events.EventScope:
        return events.EventScope(self.journal.session, self.run_id)

    @asynccontextmanager
    async def _session(self, emitter: Emitter) -> AsyncIterator[None]:
        try:
            await self._opening.open(emitter, self._options.get("request_id"))
            self._enter(Phase.OPEN)
            yield
        except asyncio.CancelledError:
            with suppress(StoreError):  # the cancellation is what the caller must see
                await self._opening.close()
            raise
        finally:
            self._enter(Phase.CLOSED)
            await self._opening.close()

    async def _take_up(self, emitter: Emitter) -> TurnResult[Any]:
        state = self.journal.state
        intent = await intent_of(
            self.journal.past, self._input, self._options, self.wiring.graph.name
        )
        if isinstance(intent, Start):
            await self.journal.take_snapshot_if_due()
            run = self._live_run(emitter, number=state.run_count + 1, input=intent.input)
            return await self._run(run, intent, point=None)
        self.run_id = intent.run.id
        if isinstance(intent, Repeat):
            return await self._repeat(emitter, intent)
        point = await find_resume_point(self.journal, intent.run)
        run = self._live_run(emitter, number=intent.run.number, input=intent.run.input)
        run.replay = point.replay
        return await self._run(run, intent, point)

    async def _repeat(self, emitter: Emitter, repeat: Repeat) -> TurnResult[Any]:
        run = repeat.run
        emitter.emit(events.TurnStarted(as_message(run.input), True, scope=self._where()))
        output = await self._output.read(repeat.answer)
        session = self.journal.session
        return TurnResult(repeat.answer, run.tool_results(), run.usage, session, output)

    def _live_run(self, emitter: Emitter, *, number: int, input: str | Message) -> LiveRun:
        stop = self._options.get("stop")
        return LiveRun(
            id=self.run_id,
            number=number,
            input=input,
            journal=self.journal,
            calls=CALLS,
            emitter=emitter,
            limits=self.wiring.limits,
            max_iterations=self.wiring.max_iterations,
            deps=self._options.get("deps"),
            requests=RequestEncoder() if self.wiring.keep_requests else None,
            stops=(self.handle, stop) if stop else (self.handle,),
        )

    async def _run(
        self, run: LiveRun, intent: Start | Resume, point: ResumePoint | None
    ) -> TurnResult[Any]:
        setup = await self.wiring.setup(run.deps, self._output.schema)
        transcript = point.transcript if point else run.state.transcript
        scope = Scope(run, setup, transcript, self.wiring.interceptors)
        self._enter(Phase.ADMITTING)
        RunContext(scope).set_metadata(self._metadata)
        try:
            async with _time_limit(run):
                result = await self._intercept(scope, intent, point)
        except BaseException as error:
            await self._halt(scope, error)
            raise
        if self._phase is Phase.RUNNING:  # else an interceptor answered without `proceed`
            ending.record_answer(scope, result.message)
            self._enter(Phase.ENDED)
            await run.flush()
            result = attrs.evolve(result, message=run.record.answer or result.message)  # has its id
        return result

    async def _intercept(
        self, scope: Scope, intent: Start | Resume, point: ResumePoint | None
    ) -> TurnResult[Any]:
        run = scope.run
        asked = as_message(run.input)
        original: TurnResult[Any] | None = None

        async def proceed(request: RunRequest) -> TurnResult[Any]:
            nonlocal original
            if self._phase is not Phase.ADMITTING:
                raise ConfigError("An interceptor called proceed twice for one run. Call it once.")
            if isinstance(intent, Start) and request.input is not asked:
                run.input = _as_run_input(request.input)
            await self._admit(scope, intent)
            origin = point.origin if point else Origin(run.input, AgentStorage())
            original = await perform(self.wiring.graph, scope, origin, self._output)
            return original

        request = RunRequest(RunContext(scope), asked, resumed=isinstance(intent, Resume))
        result = await chain(scope, ROOT, "run", proceed)(request)
        return await self._output.reconcile(result, original)

    async def _admit(self, scope: Scope, intent: Start | Resume) -> None:
        """Store the start of the run, or its resume."""
        run = scope.run
        is_resume = isinstance(intent, Resume)
        news: list[events.TurnEvent] = []
        if run.state.model not in ("", str(self.wiring.model)):
            news.append(events.ConfigChanged("model", run.state.model, str(self.wiring.model)))
        if isinstance(intent, Resume):
            news += self._record_resume(scope, intent)
        else:
            news += self._record_start(scope)
        self._enter(Phase.RUNNING)
        await run.flush()
        self.on_admitted()
        if run.emitter.active:
            for event in (events.TurnStarted(as_message(run.input), is_resume), *news):
                RunContext(scope).publish(event)

    def _record_start(self, scope: Scope) -> list[events.TurnEvent]:
        state = scope.run.state
        discarded = state.pending
        close_open_calls(scope, state.current.started if state.current else ())
        started = RunStarted(
            model=str(self.wiring.model),
            window=self.wiring.model.context_length,
            input=scope.run.input,
            strategy=self.wiring.graph.name,
            graph=self.wiring.graph.shape,
            request_id=self._options.get("request_id"),
            agent=self.wiring.name,
        )
        scope.record(ROOT, started)
        return [events.UserRequestFinished(call.kind, "discarded") for call in discarded]

    def _record_resume(self, scope: Scope, resume: Resume) -> list[events.TurnEvent]:
        model = self.wiring.model
        scope.record(ROOT, RunResumed(str(model), model.context_length, self.wiring.name))
        news: list[events.TurnEvent] = []
        for id, ruling in resume.decisions.items():
            scope.record(ROOT, CallDecided(id, ruling))
            news.append(events.UserRequestFinished(resume.run.asked[id].kind, ruling.outcome.value))
        return news

    async def _halt(self, scope: Scope, error: BaseException) -> None:
        """Store how the run ended, and tell the error what the run had reached."""
        writer = self.journal.writer
        scope.catch_up(ROOT)
        status = ending.status_after(scope, error)
        is_running = self._phase is Phase.RUNNING
        if is_running and status is SessionStatus.PAUSED and not writer.is_claimed:
            await writer.claim()  # a run without a session is kept after all
        if isinstance(error, RunInterrupted) and ending.is_own_halt(error):
            ending.describe_halt(scope, error)
        is_process_ending = not isinstance(error, Exception | asyncio.CancelledError)
        if not is_running or is_process_ending:
            return
        ending.record_halt(scope, status, error)
        self._enter(Phase.ENDED)
        if status is not SessionStatus.CANCELLED:  # there, closing stores it, shielded
            await writer.flush()


@asynccontextmanager
async def _time_limit(run: LiveRun) -> AsyncIterator[None]:
    seconds = run.limits.seconds
    if seconds is None:
        yield
        return
    deadline = asyncio.timeout(seconds - run.record.seconds)
    try:
        async with deadline:
            yield
    except TimeoutError:
        if not deadline.expired():
            raise
        raise exceeded("seconds", seconds) from None


def _as_run_input(message: Message) -> str | Message:
    """Plain text reaches the first node as text, also after an interceptor has changed it."""
    is_text = message.role is Role.USER and [type(part) for part in message.parts] == [Text]
    return message.text if is_text else message
