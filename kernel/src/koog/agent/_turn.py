"""One turn, from claiming its session to giving it up."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from koog._support import redact, shorten
from koog.agent._opening import Opening, Rewind
from koog.agent._options import Input, RunOptions, as_input, check_options
from koog.agent._perform import Output, perform
from koog.agent._wiring import Wiring
from koog.errors import (
    ConfigError,
    JournalMismatch,
    KoogError,
    RunInterrupted,
    RunPaused,
    StoreError,
)
from koog.graph import AgentStorage
from koog.graph._single_run import NAME as SINGLE_RUN
from koog.journal import SessionStatus
from koog.journal._history import RunRecord, as_message
from koog.journal._replay import Replay, mismatch
from koog.journal._sessions import new_id
from koog.journal._values import dump_value
from koog.prompt import Role, Text, pair_calls
from koog.run import RunContext, RunHandle, RunRequest, TurnResult
from koog.run import _events as events
from koog.run._emitter import Emitter
from koog.run._interceptors import chain
from koog.run._limits import exceeded
from koog.run._scope import RunState, Scope
from koog.run._tool_call import close_open_calls
from koog.tools import to_json

_OUTCOMES = {"approve": "approved", "deny": "denied", "answer": "answered"}


class Turn:
    """A new run if there is input, and else the resume of the session's last one."""

    def __init__(
        self, wiring: Wiring, input: Input | None, output: Output, options: RunOptions
    ) -> None:
        check_options(options, has_input=input is not None)
        self.wiring, self.output, self.options = wiring, output, options
        self.input = None if input is None else as_input(input)
        if self.input is not None and wiring.graph.name == SINGLE_RUN:
            if not pair_calls([as_message(self.input)]):
                raise ConfigError("The input is empty. Give the model something to answer.")
        self.opening = Opening(wiring.store, options.get("session"))
        self.handle = RunHandle()
        self.record = RunRecord(new_id())
        self.on_admitted: Callable[[], object] = lambda: None
        self._metadata = to_json(options.get("metadata") or {})
        self._is_open = False
        """Whether the journal has this run's start or resume, and no end yet."""

    async def execute(self, emitter: Emitter) -> TurnResult[Any]:
        try:
            try:
                await self.opening.open(emitter, self.options.get("request_id"))
                result = await self._take_up(emitter)
            except asyncio.CancelledError:
                with suppress(StoreError):
                    await self.opening.writer.close()
                raise
            finally:
                await self.opening.writer.close()
        except BaseException as error:
            # The session is free by now, so a listener can resume it at once.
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

    def _where(self) -> events.EventScope:
        return events.EventScope(self.opening.history.session, self.record.id)

    async def _take_up(self, emitter: Emitter) -> TurnResult[Any]:
        opening, history, options = self.opening, self.opening.history, self.options
        given, request_id = options.get("decisions") or {}, options.get("request_id")
        record = opening.earlier_run(
            has_input=self.input is not None, request_id=request_id, decided=given
        )
        decisions = opening.fresh_decisions(given)
        if record is None:
            if history.pending and not options.get("discard_pending"):
                raise opening.paused("Resume it with decisions, or pass discard_pending=True.")
            self.record.input, self.record.number = self.input or "", history.run_count + 1
            return await self._run(emitter, None, decisions)
        self.record = record
        if record.answer:
            emitter.emit(events.TurnStarted(as_message(record.input), True, scope=self._where()))
            output = await self.output.read(record.answer)
            return TurnResult(
                record.answer, record.tool_results(), record.usage, history.session, output
            )
        if record.status is SessionStatus.PAUSED and history.pending and not decisions:
            raise opening.paused()
        if record.strategy != self.wiring.graph.name:
            raise mismatch("/", f"strategy {record.strategy}", f"strategy {self.wiring.graph.name}")
        return await self._run(emitter, await opening.rewind(record), decisions)

    async def _run(
        self, emitter: Emitter, rewind: Rewind | None, decisions: Mapping[str, Mapping[str, Any]]
    ) -> TurnResult[Any]:
        wiring, writer, history = self.wiring, self.opening.writer, self.opening.history
        deps, stop = self.options.get("deps"), self.options.get("stop")
        run = RunState(
            writer,
            history,
            self.record,
            rewind.replay if rewind else Replay(),
            emitter,
            wiring.limits,
            wiring.max_iterations,
            RunContext,
            deps,
            (self.handle, stop) if stop else (self.handle,),
        )
        setup = await wiring.setup(deps, self.output.schema)
        scope = Scope(run, setup, rewind.transcript if rewind else history.transcript, wiring.links)
        writer.held = True
        scope.context().set_metadata(self._metadata)
        asked = as_message(self.record.input)
        original: TurnResult[Any] | None = None

        async def core(request: RunRequest) -> TurnResult[Any]:
            nonlocal original
            if self._is_open:
                raise ConfigError("An interceptor called proceed twice for one run. Call it once.")
            if rewind:
                await self._admit(scope, decisions)
                start = rewind.value, self.output, rewind.storage, rewind.position
                original = await perform(wiring, scope, *start)
                return original
            if (changed := request.input) is not asked:
                is_text = changed.role is Role.USER and [*map(type, changed.parts)] == [Text]
                self.record.input = changed.text if is_text else changed
            await self._admit(scope, None)
            original = await perform(wiring, scope, self.record.input, self.output, AgentStorage())
            return original

        seconds = wiring.limits.seconds
        deadline = asyncio.timeout(None if seconds is None else seconds - self.record.seconds)
        try:
            try:
                async with deadline:
                    result = await chain(scope, "", "run", core)(
                        RunRequest(scope.context(), asked, bool(rewind))
                    )
            except TimeoutError:
                if not deadline.expired():
                    raise
                raise exceeded("seconds", seconds or 0) from None
            result = await self.output.reconcile(result, original)
        except BaseException as error:
            await self._halt(scope, error)
            raise
        if self._is_open:
            scope.catch_up("")
            _retract_rejected(scope)
            answer = dump_value(result.message, scope.transcript.messages, None)
            await self._end(scope, SessionStatus.COMPLETED, answer=answer)
        return result

    async def _admit(self, scope: Scope, decisions: Mapping[str, Mapping[str, Any]] | None) -> None:
        """Store the start of the run, or its resume with these decisions."""
        run, record, model = scope.run, self.record, self.wiring.model
        history, told = run.history, list[events.TurnEvent]()
        data: dict[str, Any] = {"model": str(model), "window": model.context_length}
        if history.model and history.model != str(model):
            told.append(events.ConfigChanged("model", history.model, str(model)))
        if decisions is None:
            told += [events.UserRequestFinished(call.kind, "discarded") for call in history.pending]
            close_open_calls(scope, history.current.started if history.current else set())
            data["input"] = (
                record.input if isinstance(record.input, str) else record.input.to_json()
            )
            data |= {"strategy": self.wiring.graph.name, "graph": self.wiring.graph.shape}
            scope.write("", "run.start", data | {"request_id": self.options.get("request_id")})
        else:
            scope.write("", "run.resume", data)
            for id, decision in decisions.items():
                history.decisions[id] = decision
                scope.write("", "decision", {"id": id, "decision": decision})
                told.append(
                    events.UserRequestFinished(record.asked[id].kind, _OUTCOMES[min(decision)])
                )
        history.current, history.transcript = record, scope.transcript
        record.status, self._is_open, run.writer.held = SessionStatus.RUNNING, True, False
        await run.writer.flush()
        self.on_admitted()
        if run.emitter.active:
            for event in (
                events.TurnStarted(as_message(record.input), decisions is not None),
                *told,
            ):
                scope.context().publish(event)

    async def _halt(self, scope: Scope, error: BaseException) -> None:
        """Store how the run ended, and tell the error what the run had reached."""
        run, status = scope.run, SessionStatus.FAILED
        scope.catch_up("")
        if isinstance(error, JournalMismatch) and run.history.pending:
            status = SessionStatus.PAUSED
        if isinstance(error, RunInterrupted) and error.usage is None:  # else it is another run's
            status = SessionStatus.STOPPED
            if pending := run.history.pending:
                status = SessionStatus.PAUSED
                if isinstance(error, RunPaused):
                    error.args, error.pending = self.opening.paused().args, pending
                if self._is_open and not run.writer.is_claimed:
                    await run.writer.claim()
            error.session = run.history.session if run.writer.is_claimed else ""
            error.text, error.usage = self.record.text, self.record.usage
            error.messages = tuple(scope.transcript.messages)
        if not self._is_open or not isinstance(error, Exception | asyncio.CancelledError):
            return
        if isinstance(error, asyncio.CancelledError):
            close_open_calls(scope, self.record.started)
            scope.write("", "run.end", {"status": SessionStatus.CANCELLED.value})
            return  # closing the writer stores these, shielded
        if status is SessionStatus.FAILED:
            _retract_rejected(scope)
        # Only our own messages are known to hold no credentials.
        reason = (
            shorten(redact(str(error)), 2000)
            if isinstance(error, KoogError)
            else type(error).__name__
        )
        data: dict[str, Any] = {} if isinstance(error, RunPaused) else {"error": reason}
        if status is SessionStatus.FAILED and (retry := run.failures.behind(error)):
            data["retry"] = retry
        await self._end(scope, status, **data)

    async def _end(self, scope: Scope, status: SessionStatus, **data: Any) -> None:
        scope.write("", "run.end", {"status": status.value, **data})
        await scope.run.writer.flush()


def _retract_rejected(scope: Scope) -> None:
    if scope.run.rejection:
        scope.transcript.retract()
        scope.write("", "retract", {})
