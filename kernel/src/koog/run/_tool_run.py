"""What happens to a tool call inside the interceptors: check, ask, store the start, run."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from typing import Any

import attrs

from koog._support import as_seconds, log_exception, redact, shorten, suggest
from koog.errors import ConfigError, RunPaused, ToolError, ValidationError
from koog.journal import PendingCall
from koog.journal._changes import ToolStarted
from koog.journal._decisions import Outcome
from koog.journal._replay import mismatch
from koog.journal._stand_ins import OUTCOME_UNKNOWN
from koog.prompt import ToolCall, ToolOutcome, ToolResult
from koog.run import _events as events
from koog.run._approvals import give_back, record_pause
from koog.run._background import begin, goes_to_background
from koog.run._context import RunContext
from koog.run._failures import PASS_THROUGH
from koog.run._interceptors import ToolRequest
from koog.run._limits import exceeded
from koog.run._scope import Scope
from koog.tools import Tool, ToolOutput, UserRequest, to_json
from koog.tools._function import run_tool
from koog.tools._tool import has_undo


class ToolRun:
    """One call. An interceptor may hand `run` another call or tool, but the id stays."""

    def __init__(self, scope: Scope, call: ToolCall, *, may_start: bool) -> None:
        self.scope = scope
        self.id = call.id
        self.original = call
        """As it was before the interceptors."""
        self.for_undo: Mapping[str, Any] | None = None
        self.may_start = may_start
        """If not, the call only gets as far as its question."""
        self.context = RunContext(scope)

    async def run(self, request: ToolRequest) -> ToolResult:
        call = request.call
        tool = request.tool
        if (decided := self.decided_result(call)) is not None:
            return decided
        if call.problem:
            return self.error(call, call.problem)
        if tool is None:
            self.give_approval_back(f"the agent has no tool {call.tool!r}")
            advice = suggest(call.tool, self.context.tool_names)
            return self.error(call, f"There is no tool {shorten(call.tool)!r}. {advice}")

        try:
            arguments = tool.parse(to_json(call.arguments))  # a copy, which the tool may change
            is_approved = self.scope.run.record.is_approved(self.id)
            question = None if is_approved else await tool.ask(arguments, self.context)
        except ValidationError as error:
            self.give_approval_back(f"its arguments no longer fit the tool. {error}".rstrip("."))
            return self.error(call, f"The arguments are invalid, so the tool was not run. {error}")
        except Exception as error:
            return self.failure(call, error)

        pending = self.as_pending(call, tool, question) if question else None
        if goes_to_background(self.scope, tool):
            await self.store_start(call, idempotent=True)  # beginning it again does nothing
            text = await begin(self.scope, self.original, pending, self.context.idempotency_key)
            return ToolResult(self.id, call.tool, text)
        if tool.background and self.scope.setup.depth:
            self.scope.warn("background", "True", "a sub-agent's calls run in the foreground")
        if pending:
            self.record_question(call, pending)
        if question or not self.may_start:
            raise RunPaused
        await self.store_start(call, idempotent=tool.idempotent)
        return await self.execute(call, tool, arguments)

    def decided_result(self, call: ToolCall) -> ToolResult | None:
        """Return the result that a person gave in the tool's place, if one did."""
        run = self.scope.run
        ruling = run.record.decisions.get(self.id)
        if ruling is None:
            return None
        if ruling.outcome is Outcome.DENIED:
            text = f"The user denied this call. {ruling.output.text}".strip()
            return ToolResult(self.id, call.tool, text, ToolOutcome.DENIED)
        if ruling.outcome is Outcome.ANSWERED:
            return self.result(call, ruling.output)
        asked = run.record.asked.get(self.id)
        if ruling.arguments is not None:
            if ruling.arguments != call.arguments:
                self.give_approval_back("an interceptor changes the arguments that were approved")
        elif asked and (asked.tool, asked.arguments) != (call.tool, call.arguments):
            raise mismatch(self.scope.path, "an approval", "the call with other arguments")
        return None

    def give_approval_back(self, cause: str) -> None:
        run = self.scope.run
        if run.record.is_approved(self.id) and self.id not in run.record.started:
            raise give_back(self.scope, [self.id], cause)

    def as_pending(self, call: ToolCall, tool: Tool, question: UserRequest) -> PendingCall:
        pending = PendingCall(self.id, call.tool, call.arguments, question.kind, question.prompt)
        deadline = None
        if tool.approval_timeout is not None:
            deadline = time.time() + as_seconds(tool.approval_timeout, "approval_timeout")
        return attrs.evolve(pending, approver=tool.approver, deadline=deadline)

    def record_question(self, call: ToolCall, pending: PendingCall) -> None:
        scope = self.scope
        record_pause(scope, scope.path, pending)
        emit = scope.run.emitter.emit
        emit(events.ToolCallDeferred(call, pending.kind, scope=scope.where()))
        emit(events.UserRequestStarted(pending.kind, pending.prompt, scope=scope.where()))

    async def store_start(self, call: ToolCall, *, idempotent: bool) -> None:
        """The tool runs only once this is stored, so that no crash can hide that it did."""
        run = self.scope.run
        started = run.record.started
        if self.id not in started:
            most = run.limits.tool_calls
            if most is not None and len(started) >= most:
                raise exceeded("tool_calls", most)
            self.scope.record(self.scope.path, ToolStarted(self.id, call.tool, idempotent))
        if not idempotent:
            run.unrepeatable[self.scope.path] = call.tool
        await run.flush()

    async def execute(self, call: ToolCall, tool: Tool, arguments: Mapping[str, Any]) -> ToolResult:
        deadline = asyncio.timeout(tool.timeout)
        try:
            async with deadline:
                output = await run_tool(tool, arguments, self.context)
        except asyncio.CancelledError as error:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            return self.failure(call, error)  # something that the tool awaited was cancelled
        except RunPaused as pause:
            if pause.session or not tool.idempotent:  # no resume could get back to that call
                raise ConfigError(
                    f"An agent paused inside the tool {call.tool!r}. Run it there with "
                    "agent.delegate(context, …), and mark the tool idempotent."
                ) from pause
            raise
        except Exception as error:
            if not deadline.expired():
                return self.failure(call, error)
            text = f"The call timed out after {tool.timeout:g} s, so {OUTCOME_UNKNOWN}"
            return ToolResult(self.id, call.tool, text, ToolOutcome.UNKNOWN)
        if has_undo(tool):
            kept = self.scope.run.kept.pop(self.scope.path, None)
            self.for_undo = {"arguments": call.arguments, "json": output._is_json, "kept": kept}
        return self.result(call, output)

    def failure(self, call: ToolCall, error: BaseException) -> ToolResult:
        """Tell the model what the tool raised, unless that must halt the run."""
        if halt := _halt_within(error):
            raise halt
        if isinstance(error, ToolError):
            outcome = ToolOutcome.UNKNOWN if error.outcome_unknown else ToolOutcome.ERROR
            return ToolResult(self.id, call.tool, redact(str(error)), outcome)
        log_exception("a tool raised", error, tool=call.tool)
        return self.error(call, redact(f"{type(error).__name__}: {error}".removesuffix(": ")))

    def error(self, call: ToolCall, text: str) -> ToolResult:
        return ToolResult(self.id, call.tool, text, ToolOutcome.ERROR)

    def result(self, call: ToolCall, output: ToolOutput) -> ToolResult:
        outcome = ToolOutcome.ERROR if output.is_error else ToolOutcome.OK
        return ToolResult(self.id, call.tool, output.text, outcome, output.attachments)


def _halt_within(error: BaseException) -> BaseException | None:
    """Find an error that halts the run, also inside the group that a `TaskGroup` raises."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_halt_within, error.exceptions)), None)
    return error if isinstance(error, PASS_THROUGH) else None
