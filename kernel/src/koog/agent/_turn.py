"""One turn, from claiming its session to giving it up. `_phases` has the map."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import Any, cast

import attrs

from koog.agent import _ending as ending
from koog.agent._admission import record_admission
from koog.agent._background import carry_out, decide_background_calls
from koog.agent._intent import Intent, Repeat, Resume, Start, check_edits, intent_of
from koog.agent._line import Place
from koog.agent._opening import Opening
from koog.agent._options import RunOptions, check_options
from koog.agent._perform import Output, perform
from koog.agent._phases import MOVES, Phase
from koog.agent._resume import ResumePoint, find_resume_point
from koog.agent._waking import due_intent, raise_for_refusal
from koog.agent._wiring import Wiring
from koog.errors import ConfigError, NothingDue, RunInterrupted, RunPaused, SessionBusy, StoreError
from koog.graph import AgentStorage
from koog.graph._walker import Origin
from koog.journal import SessionStatus
from koog.journal._ids import new_id, owner_of
from koog.journal._journal import Journal
from koog.journal._path import ROOT
from koog.journal._requests import RequestEncoder
from koog.journal._run_record import as_message
from koog.prompt import Message, Role, Text, Usage, pair_calls
from koog.prompt._input import Input, as_input
from koog.run import RunContext, RunHandle, RunRequest, TurnResult
from koog.run import _events as events
from koog.run._background import BACKGROUND_STRATEGY
from koog.run._calls import CALLS
from koog.run._emitter import Emitter
from koog.run._halts import Halts
from koog.run._interceptors import chain
from koog.run._limits import exceeded
from koog.run._scope import LiveRun, Scope
from koog.tools import to_json


class Turn:
    """A new run if there is input. Else a resume, or with `wakes` whatever is due."""

    def __init__(
        self,
        wiring: Wiring,
        input: Input | None,
        output: Output,
        options: RunOptions,
        *,
        wakes: bool = False,
    ) -> None:
        check_options(options, has_input=input is not None)
        wiring.check_deps(options.get("deps"))
        self.wiring = wiring
        self.run_id = new_id()
        self.request_id = options.get("request_id")
        self.handle = RunHandle()
        self.on_admitted: Callable[[], object] = lambda: None
        self._input = None if input is None else as_input(input)
        self.output = output
        self._options = options
        self._wakes = wakes
        self._metadata = to_json(options.get("metadata") or {})
        prefix = options.get("session_prefix") or ""
        self._opening = Opening(wiring.store, options.get("session"), wiring.recent, prefix)
        self._phase = Phase.NEW
        stop = options.get("stop")
        self._stops = (self.handle, stop) if stop else (self.handle,)
        self._place: Place | None = None
        if options.get("when_busy", "reject") != "reject" and options.get("session") is not None:
            self._place = Place(wiring.store, wiring.name, self._input, options)
        if self._input is not None and wiring.graph.direct:
            if not pair_calls([as_message(self._input)]):
                raise ConfigError("The input is empty. Give the model something to answer.")

    @property
    def journal(self) -> Journal:
        return self._opening.journal

    async def execute(self, emitter: Emitter) -> TurnResult[Any]:
        try:
            result = await self._decide_in_background()
            if result is None:
                async with self._session(emitter):
                    result = await self._take_up(emitter)
        except BaseException as error:
            if isinstance(error, RunPaused):
                paused = events.TurnPaused(error.pending, wake_at=error.wake_at)
                emitter.emit(attrs.evolve(paused, scope=self._where()))
            elif not (self._wakes and isinstance(error, NothingDue | SessionBusy)):
                emitter.emit(events.TurnFailed(error, scope=self._where()))
            await emitter.close(wait=isinstance(error, Exception))
            raise
        if emitter.active:
            emitter.emit(events.TurnCompleted(result, scope=self._where()))
            await emitter.close()
        return result

    async def _decide_in_background(self) -> TurnResult[Any] | None:
        """Return a result if every decision was for a background call. Then no run is resumed."""
        session = self._options.get("session")
        decisions = self._options.get("decisions")
        if not (session and decisions):
            return None
        may_decide = self._options.get("may_decide")
        rest = await decide_background_calls(self.wiring, session, decisions, may_decide)
        self._options = {**self._options, "decisions": rest}
        if rest:
            return None
        receipt = Message.assistant("The decision is stored. The call goes on in the background.")
        return TurnResult(receipt, (), Usage(), session, receipt.text)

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
            if self._place:
                await self._place.wait(self._opening, emitter, self._stops, self._run_ahead)
                self._options = {**self._options, "request_id": self._place.request_id}
            else:
                await self._opening.open(emitter, self.request_id)
            self._enter(Phase.OPEN)
            yield
        except asyncio.CancelledError:
            with suppress(StoreError):  # the cancellation is what the caller must see
                await self._close()
            raise
        finally:
            self._enter(Phase.CLOSED)
            await self._close()

    async def _close(self) -> None:
        try:
            await self._opening.close()
        finally:
            if self._place:
                await self._place.leave()

    async def _run_ahead(self) -> None:
        """Run what is before us in the line, since there may be no supervisor to do so."""
        shared = ("session", "deps", "stop", "supervisor")
        options = cast(RunOptions, {name: self._options.get(name) for name in shared})
        turn = Turn(self.wiring, None, Output(None), options, wakes=True)
        has_begun = asyncio.Event()
        turn.on_admitted = has_begun.set
        try:
            await turn.execute(Emitter(self.wiring.observers))
        except (NothingDue, SessionBusy):
            await asyncio.sleep(0.02)
        except Exception:
            # How it ended is in the journal. But what kept it from starting would hold us for ever.
            if not has_begun.is_set():
                raise

    async def _take_up(self, emitter: Emitter) -> TurnResult[Any]:
        intent = await self._intent()
        if isinstance(intent, Start):
            self.request_id = intent.request_id
            await self.journal.take_snapshot_if_due()
            number = self.journal.state.run_count + 1
            return await self._run(self._live_run(emitter, number, intent.input), intent, None)
        self.run_id = intent.run.id
        self.request_id = intent.run.request_id
        if isinstance(intent, Repeat):
            return await self._repeat(emitter, intent)
        point = await find_resume_point(self.journal, intent.run)
        run = self._live_run(emitter, intent.run.number, intent.run.input)
        run.replay = point.replay
        return await self._run(run, intent, point)

    @property
    def _is_background_call(self) -> bool:
        return owner_of(self.journal.session) is not None

    async def _intent(self) -> Intent:
        strategy = BACKGROUND_STRATEGY if self._is_background_call else self.wiring.graph.name
        if self._wakes:
            due = await due_intent(self.journal, self.wiring.name, strategy, self.wiring.graph)
            if isinstance(due, Start) and due.item:
                self._metadata = due.item.metadata
            return due
        intent = await intent_of(self.journal.past, self._input, self._options, strategy)
        if isinstance(intent, Start) and self._place:
            return attrs.evolve(intent, item=self._place.item)
        return intent

    async def _repeat(self, emitter: Emitter, repeat: Repeat) -> TurnResult[Any]:
        run = repeat.run
        emitter.emit(events.TurnStarted(as_message(run.input), True, scope=self._where()))
        output = await self.output.read(repeat.answer)
        session = self.journal.session
        return TurnResult(repeat.answer, run.tool_results(), run.usage, session, output)

    def _live_run(self, emitter: Emitter, number: int, input: str | Message) -> LiveRun:
        inbox = self.journal.inbox if self.journal.writer.is_claimed else None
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
            stops=self._stops,
            halts=Halts(inbox, self.run_id, self.wiring.name) if inbox else None,
        )

    async def _run(
        self, run: LiveRun, intent: Start | Resume, point: ResumePoint | None
    ) -> TurnResult[Any]:
        setup = await self.wiring.setup(run.deps, self.output.schema)
        if isinstance(intent, Resume):
            check_edits(intent.run, intent.decisions, setup.tools)
        transcript = point.transcript if point else run.state.transcript
        scope = Scope(run, setup, transcript, self.wiring.interceptors)
        self._enter(Phase.ADMITTING)
        RunContext(scope).set_metadata(self._metadata)
        try:
            async with run.halts.watching() if run.halts else nullcontext(), _time_limit(run):
                result = await self._intercept(scope, intent, point)
        except BaseException as error:
            await self._halt(scope, error)
            self._check_woken_run_got_in(intent, error)
            raise
        self._check_woken_run_got_in(intent, None)
        if self._phase is Phase.RUNNING:  # else an interceptor answered without `proceed`
            ending.record_answer(scope, result.message)
            self._enter(Phase.ENDED)
            await run.flush()
            result = attrs.evolve(result, message=run.record.answer or result.message)  # has its id
        return result

    def _check_woken_run_got_in(self, intent: Start | Resume, error: BaseException | None) -> None:
        if self._wakes and self._phase is Phase.ADMITTING:
            raise_for_refusal(self.journal, intent, error)

    async def _intercept(
        self, scope: Scope, intent: Start | Resume, point: ResumePoint | None
    ) -> TurnResult[Any]:
        if self._is_background_call:  # it is one call and no run, so only `tool_call` sees it
            await self._admit(scope, intent)
            return await carry_out(scope)
        run = scope.run
        asked = as_message(run.input)
        original: TurnResult[Any] | None = None

        async def proceed(request: RunRequest) -> TurnResult[Any]:
            nonlocal original
            if self._phase is not Phase.ADMITTING:
                raise ConfigError("An interceptor called proceed twice for one run. Call it once.")
            if isinstance(intent, Start) and request.input is not asked:
                # A tool's outcome stays marked as one, whatever an interceptor makes of it.
                is_note = request.input.is_note or intent.outcome_of is not None
                run.input = _as_run_input(attrs.evolve(request.input, is_note=is_note))
            await self._admit(scope, intent)
            origin = point.origin if point else Origin(run.input, AgentStorage())
            original = await perform(self.wiring.graph, scope, origin, self.output)
            return original

        request = RunRequest(RunContext(scope), asked, resumed=isinstance(intent, Resume))
        result = await chain(scope, ROOT, "run", proceed)(request)
        return await self.output.reconcile(result, original)

    async def _admit(self, scope: Scope, intent: Start | Resume) -> None:
        """Store the start of the run, or its resume."""
        run = scope.run
        is_resume = isinstance(intent, Resume)
        news = record_admission(scope, intent, self.wiring, self._options.get("supervisor"))
        self._enter(Phase.RUNNING)
        await run.flush()
        self.on_admitted()
        if run.emitter.active:
            for event in (events.TurnStarted(as_message(run.input), is_resume), *news):
                RunContext(scope).publish(event)

    async def _halt(self, scope: Scope, error: BaseException) -> None:
        """Store how the run ended, and tell the error what the run had reached."""
        writer = self.journal.writer
        scope.catch_up(ROOT)
        status = ending.status_after(scope, error)
        is_process_ending = not isinstance(error, Exception | asyncio.CancelledError)
        must_record = self._phase is Phase.RUNNING and not is_process_ending
        if must_record:
            if status is SessionStatus.PAUSED and not writer.is_claimed:
                await writer.claim()  # a run without a session is kept after all
            ending.record_halt(scope, status, error)
            self._enter(Phase.ENDED)
        if isinstance(error, RunInterrupted) and ending.is_own_halt(error):
            ending.describe_halt(scope, error)
        if must_record and status is not SessionStatus.CANCELLED:  # there, closing stores it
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
    return message.text if is_text and not message.is_note else message
