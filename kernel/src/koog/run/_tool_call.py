"""The second effect: call a tool."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import attrs

from koog._support import log_exception, redact, shorten, suggest
from koog.errors import (
    ConfigError,
    JournalMismatch,
    RunPaused,
    ToolError,
    ValidationError,
)
from koog.journal import PendingCall
from koog.journal._history import result_of
from koog.journal._replay import mismatch
from koog.prompt import ToolCall, ToolOutcome, ToolResult
from koog.prompt._pairing import not_run
from koog.prompt._part_json import part_from_json, part_to_json
from koog.run import _events as events
from koog.run._failures import PASS_THROUGH, attempt
from koog.run._interceptors import ToolRequest, chain
from koog.run._limits import exceeded
from koog.run._scope import Scope
from koog.run._together import together
from koog.tools import Tool, UserRequest, to_json

_UNKNOWN = "its outcome is unknown. It may have taken effect. Check before you call it again."


async def call_tools(scope: Scope, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """Run the calls of one reply. A pause holds back the batches after its own."""
    results: list[ToolResult] = []
    for batch in _batches(scope, calls):
        try:
            results += await together([partial(call_tool, scope, call) for call in batch])
        except RunPaused:
            await _ask_ahead(scope, calls[len(results) + len(batch) :])
            raise
    return results


async def _ask_ahead(scope: Scope, held_back: Sequence[ToolCall]) -> None:
    """Put the later calls' questions too, so that one pause lists all that its reply needs."""
    for call in held_back:
        tool = scope.setup.tools.get_tool(call.tool)
        if tool and (tool.sequential or tool.needs_approval or type(tool).ask is not Tool.ask):
            with suppress(RunPaused):
                await call_tool(scope, call, may_start=False)


def _batches(scope: Scope, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
    """Group the calls that may run at once. A sequential call is a group by itself."""
    batch: list[ToolCall] = []
    for call in calls:
        tool = scope.setup.tools.get_tool(call.tool)
        if tool and tool.sequential:
            yield batch
            yield [call]
            batch = []
        else:
            batch.append(call)
    yield batch


async def call_tool(
    scope: Scope, call: ToolCall, *, by_node: bool = False, may_start: bool = True
) -> ToolResult:
    """Return the result from the journal, or else get it, store it and add it to the transcript."""
    path = f"{scope.innermost().path}/call:{call.id.replace('/', '%2F')}"
    return await attempt(scope, path, _call_tool, call, by_node, may_start)


async def call_by_node(scope: Scope, name: str, arguments: Mapping[str, Any]) -> ToolResult:
    """Make a call that no reply holds. It is stored first, so that a resume can be held to it."""
    run, path = scope.run, scope.next_path()
    # The id is unique in the session, and the same on a resume and in a replayed test.
    digest = hashlib.sha256(json.dumps([run.record.number or run.record.id, path]).encode())
    call = ToolCall(f"call_{digest.hexdigest()[:20]}", name, arguments)
    if (entry := run.replay.find(path, "tool.call", name)) is None:
        scope.write(path, "tool.call", {"id": call.id, "name": name, "arguments": arguments})
    elif entry.data["arguments"] != arguments:
        raise mismatch(path, f"tool.call {name}", f"tool.call {name} with other arguments")
    return await call_tool(scope.child(path), call, by_node=True)


async def _call_tool(
    scope: Scope, path: str, call: ToolCall, by_node: bool, may_start: bool
) -> ToolResult:
    run = scope.run
    if entry := run.replay.find(path, "tool.result"):
        if (result := result_of(entry)).tool != call.tool:
            raise mismatch(path, f"tool {result.tool}", f"tool {call.tool}")
        scope.catch_up(path)
        return result
    place = run.record.id, path
    if not call.id or run.history.call_places.setdefault(call.id, place) != place:
        # Its approval and its result belong to the call that had the id first.
        raise ConfigError(
            f"The call id {call.id!r} is blank or already used. Run a reply's calls once, and "
            "make calls of your own with session.call_tool."
        )
    tool = scope.setup.tools.get_tool(call.tool)
    if call.id in run.record.started and not (tool and tool.idempotent):
        result = _unknown(call)
    elif call.id in run.record.asked and call.id not in run.history.decisions:
        raise RunPaused
    else:
        run.reached.add(call.id)
        if run.emitter.active:
            run.emitter.emit(events.ToolCallPending(call, scope=scope.at(path)))
        core = _Core(scope.child(path), call.id, may_start)
        request = ToolRequest(core.context, call, tool)
        result = await chain(scope, path, "tool_call", core.run)(request)
        if (result.id, result.tool) != (call.id, call.tool):
            result = attrs.evolve(result, id=call.id, tool=call.tool)
    require_carried_out(scope, path, f"the tool {call.tool!r} no longer leads to it")
    scope.catch_up(path)
    data: dict[str, Any] = {"result": part_to_json(result)}
    if by_node:
        data["aside"] = True
    else:
        scope.edit().add_result(result)
    run.record.results[call.id] = result
    run.record.asked.pop(call.id, None)
    scope.write(path, "tool.result", data)
    await run.writer.flush()
    if run.emitter.active:
        run.emitter.emit(events.ToolCallResult(call, result, result.is_error, scope=scope.at(path)))
    return result


def require_carried_out(scope: Scope, path: str, cause: str) -> None:
    """Refuse to leave `path` behind while an approved call below it has not been taken up."""
    run = scope.run
    failed = [*run.replay.failures]
    missed = []
    for id in run.record.asked:
        place = run.history.call_places[id][1]
        is_open = "approve" in run.history.decisions.get(id, ()) and id not in run.record.started
        is_excused = id in run.reached or any(f"{place}/".startswith(f"{p}/") for p in failed)
        if is_open and not is_excused and place.startswith(f"{path}/"):
            missed.append(id)
    if missed:
        raise cannot_carry_out(scope, missed, cause)


def cannot_carry_out(scope: Scope, ids: list[str], cause: str) -> JournalMismatch:
    """Make approved calls pending again, and return the error that says why."""
    run = scope.run
    for id in ids:
        del run.history.decisions[id]
        scope.write(
            run.history.call_places[id][1], "tool.paused", attrs.asdict(run.record.asked[id])
        )
    return JournalMismatch(
        f"The approved call of {run.record.asked[ids[0]].tool!r} cannot run: {cause}. It is still "
        "pending. Approve it with the agent that asked for it, or deny it."
    )


def close_open_calls(scope: Scope, started: set[str]) -> None:
    """Answer the calls that have no result. If their run is resumed, it takes them up again."""
    for call in scope.transcript.open_calls():
        result = _unknown(call) if call.id in started else not_run(call)
        scope.transcript.add_result(result, overwrite=False)
        scope.write("", "tool.closed", {"result": part_to_json(result)})


def _unknown(call: ToolCall) -> ToolResult:
    text = f"The call started and was interrupted, so {_UNKNOWN}"
    return ToolResult(call.id, call.tool, text, ToolOutcome.UNKNOWN)


class _Core:
    """What happens inside the interceptors: check, ask, store the start, run."""

    def __init__(self, scope: Scope, id: str, may_start: bool) -> None:
        self.scope, self.id, self.may_start = scope, id, may_start
        self.context = scope.context()

    async def run(self, request: ToolRequest) -> ToolResult:
        call, tool = request.call, request.tool
        if (decided := self.decided(call)) is not None:
            return decided
        if call.problem:
            return self.result(call, call.problem)
        if tool is None:
            self.keep_approval(f"the agent has no tool {call.tool!r}")
            names = [each.name for each in self.scope.setup.tools]
            return self.result(
                call, f"There is no tool {shorten(call.tool)!r}. {suggest(call.tool, names)}"
            )
        try:
            arguments = tool.parse(to_json(call.arguments))  # a copy, which the tool may change
            approved = self.id in self.scope.run.history.decisions
            question = None if approved else await tool.ask(arguments, self.context)
        except ValidationError as error:
            self.keep_approval(f"its arguments no longer fit the tool. {error}".rstrip("."))
            return self.result(call, f"The arguments are invalid, so the tool was not run. {error}")
        except Exception as error:
            return self.failure(call, error)
        if question:
            raise self.pause(call, question)
        if not self.may_start:
            raise RunPaused
        await self.start(call)
        return await self.execute(call, tool, arguments)

    def keep_approval(self, cause: str) -> None:
        run = self.scope.run
        if self.id in run.history.decisions and self.id not in run.record.started:
            raise cannot_carry_out(self.scope, [self.id], cause)

    def decided(self, call: ToolCall) -> ToolResult | None:
        run = self.scope.run
        decision, asked = run.history.decisions.get(self.id), run.record.asked.get(self.id)
        if decision is None:
            return None
        if "deny" in decision:
            text = f"The user denied this call. {decision['deny']}".strip()
            return self.result(call, text, ToolOutcome.DENIED)
        if "answer" in decision:
            outcome = ToolOutcome.ERROR if decision.get("is_error") else ToolOutcome.OK
            attachments: list[Any] = [part_from_json(a) for a in decision.get("attachments", ())]
            return ToolResult(self.id, call.tool, decision["answer"], outcome, attachments)
        if asked and (asked.tool, asked.arguments) != (call.tool, call.arguments):
            raise mismatch(self.scope.path, "an approval", "the call with other arguments")
        return None

    def pause(self, call: ToolCall, question: UserRequest) -> RunPaused:
        scope, run = self.scope, self.scope.run
        pending = PendingCall(self.id, call.tool, call.arguments, question.kind, question.prompt)
        run.record.asked[self.id] = pending
        scope.write(scope.path, "tool.paused", attrs.asdict(pending))
        run.emitter.emit(events.ToolCallDeferred(call, question.kind, scope=scope.at()))
        run.emitter.emit(
            events.UserRequestStarted(question.kind, question.prompt, scope=scope.at())
        )
        return RunPaused()

    async def start(self, call: ToolCall) -> None:
        run = self.scope.run
        if self.id not in run.record.started:
            if (
                run.limits.tool_calls is not None
                and len(run.record.started) >= run.limits.tool_calls
            ):
                raise exceeded("tool_calls", run.limits.tool_calls)
            run.record.started.add(self.id)
            self.scope.write(self.scope.path, "tool.start", {"id": self.id, "tool": call.tool})
        await run.writer.flush()

    async def execute(self, call: ToolCall, tool: Tool, arguments: Mapping[str, Any]) -> ToolResult:
        deadline = asyncio.timeout(tool.timeout)
        try:
            async with deadline:
                output = await tool._output(arguments, self.context)
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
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
            text = f"The call timed out after {tool.timeout:g} s, so {_UNKNOWN}"
            return self.result(call, text, ToolOutcome.UNKNOWN)
        outcome = ToolOutcome.ERROR if output.is_error else ToolOutcome.OK
        return ToolResult(self.id, call.tool, output.text, outcome, output.attachments)

    def failure(self, call: ToolCall, error: BaseException) -> ToolResult:
        serious: BaseException | None = error
        while isinstance(serious, BaseExceptionGroup):
            group = serious.subgroup(PASS_THROUGH)
            serious = group.exceptions[0] if group else None
        if isinstance(serious, PASS_THROUGH):
            raise serious
        if isinstance(error, ToolError):
            outcome = ToolOutcome.UNKNOWN if error.outcome_unknown else ToolOutcome.ERROR
            return self.result(call, redact(str(error)), outcome)
        log_exception("a tool raised", error, tool=call.tool)
        return self.result(call, redact(f"{type(error).__name__}: {error}".removesuffix(": ")))

    def result(
        self, call: ToolCall, text: str, outcome: ToolOutcome = ToolOutcome.ERROR
    ) -> ToolResult:
        return ToolResult(self.id, call.tool, text, outcome)
