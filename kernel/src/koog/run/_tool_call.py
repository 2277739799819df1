"""The second effect: call a tool."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import attrs

from koog.errors import ConfigError, RunPaused
from koog.journal import _path as paths
from koog.journal._changes import ToolClosed, ToolFinished, ToolRequested, is_call_made
from koog.journal._marks import of_call
from koog.journal._path import ROOT, EntryPath
from koog.journal._replay import mismatch
from koog.journal._stand_ins import interrupted, stand_in_for
from koog.prompt import ToolCall, ToolResult
from koog.run import _events as events
from koog.run._approvals import note_of_edit, require_carried_out
from koog.run._attempt import attempt
from koog.run._background import goes_to_background
from koog.run._interceptors import ToolRequest, chain
from koog.run._scope import Scope
from koog.run._together import together
from koog.run._tool_run import ToolRun
from koog.tools import Tool


async def call_tools(scope: Scope, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """Run the calls of one reply. A pause holds back the batches after its own."""
    results: list[ToolResult] = []
    for batch in _batches(scope, calls):
        if results and batch and scope.run.halts:
            await scope.run.halts.stop_if_asked()
        try:
            results += await together([partial(_call_tool, scope, call) for call in batch])
        except RunPaused:
            await _ask_ahead(scope, calls[len(results) + len(batch) :])
            raise
    return results


async def call_by_node(scope: Scope, name: str, arguments: Mapping[str, Any]) -> ToolResult:
    """Make a call that no reply holds. It is stored first, so that a resume can be held to it."""
    run = scope.run
    path = scope.next_path()
    label = f"tool.call {name}"
    requested = run.replay.find(path, ToolRequested, label)
    if requested is None:
        if run.halts and run.record.started:  # a node or a script may make many calls
            await run.halts.stop_if_asked()
        # The id is unique in the session, and the same in a replayed test.
        digest = hashlib.sha256(json.dumps([run.number or run.id, path, *run.rewinds]).encode())
        requested = ToolRequested(f"call_{digest.hexdigest()[:20]}", name, arguments)
        scope.record(path, requested)
    elif requested.arguments != arguments:
        raise mismatch(path, label, f"{label} with other arguments")
    call = ToolCall(requested.id, name, arguments)
    return await _call_tool(scope.child(path), call, aside=True)


async def call_in_background(scope: Scope, call: ToolCall) -> ToolResult:
    """Make the one call that a background session is for."""
    return await _call_tool(scope, call, aside=True)


def close_open_calls(scope: Scope, started: Collection[str]) -> None:
    """Answer the calls that have no result. If their run is resumed, it takes them up again."""
    for call in scope.transcript.open_calls():
        scope.record(ROOT, ToolClosed(stand_in_for(call, started)))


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


async def _ask_ahead(scope: Scope, held_back: Sequence[ToolCall]) -> None:
    """Put the later calls' questions too, so that one pause lists all that its reply needs."""
    for call in held_back:
        tool = scope.setup.tools.get_tool(call.tool)
        if tool and goes_to_background(scope, tool):
            continue  # its question holds nothing up, and is put when its turn comes
        if tool and (tool.sequential or tool.needs_approval or type(tool).ask is not Tool.ask):
            with suppress(RunPaused):
                await _call_tool(scope, call, may_start=False)


async def _call_tool(
    scope: Scope, call: ToolCall, *, aside: bool = False, may_start: bool = True
) -> ToolResult:
    """Return the result from the journal, or else get it, store it and add it to the transcript."""
    run = scope.run
    path = paths.of_call(scope.innermost().path, call.id)

    async def effect() -> ToolResult:
        if finished := run.replay.find(path, ToolFinished, f"tool {call.tool}"):
            scope.catch_up(path)
            return finished.result
        await _take_up(scope, path, call)
        ruling = run.record.decisions.get(call.id)
        edited = ruling.arguments if ruling else None
        # The interceptors see what a person has edited, so that no policy is passed by.
        wanted = call if edited is None else attrs.evolve(call, arguments=edited)
        result, for_undo = await _get_result(scope, path, wanted, may_start=may_start)
        if edited is not None:
            result = attrs.evolve(result, output=note_of_edit(edited) + result.output)
        require_carried_out(scope, path, f"the tool {call.tool!r} no longer leads to it")
        scope.catch_up(path)
        scope.record(path, ToolFinished(result, aside, for_undo))
        await run.flush()
        if run.emitter.active:
            where = scope.where(path)
            run.emitter.emit(events.ToolCallResult(call, result, result.is_error, scope=where))
        return result

    return await attempt(scope, path, effect)


async def _take_up(scope: Scope, path: EntryPath, call: ToolCall) -> None:
    """An approval and a result belong to the call that had their id first, so no other may."""
    run = scope.run
    is_used = run.record.call_places.get(call.id, path) != path
    if call.id not in run.record.results:  # no reply of this run has made it, with a fresh id
        earlier = await run.journal.past.find([of_call(call.id)])
        is_used |= any(each.run != run.id and is_call_made(each.change) for each in earlier)
    if not call.id or is_used or run.calls_taken_up.setdefault(call.id, path) != path:
        raise ConfigError(
            f"The call id {call.id!r} is blank or already used. Run a reply's calls once, and "
            "make calls of your own with session.call_tool."
        )


async def _get_result(
    scope: Scope, path: EntryPath, call: ToolCall, *, may_start: bool
) -> tuple[ToolResult, Mapping[str, Any] | None]:
    """Return the result, and what an undo of the call would need."""
    run = scope.run
    tool = scope.setup.tools.get_tool(call.tool)
    can_start_again = tool is not None and (tool.idempotent or goes_to_background(scope, tool))
    if call.id in run.record.started and not can_start_again:
        return interrupted(call), None
    if call.id in run.record.asked and call.id not in run.record.decisions:
        raise RunPaused
    if run.emitter.active:
        run.emitter.emit(events.ToolCallPending(call, scope=scope.where(path)))
    tool_run = ToolRun(scope.child(path), call, may_start=may_start)
    intercepted = chain(scope, path, "tool_call", tool_run.run)
    result = await intercepted(ToolRequest(tool_run.context, call, tool))
    if (result.id, result.tool) != (call.id, call.tool):  # an interceptor's must still pair
        result = attrs.evolve(result, id=call.id, tool=call.tool)
    return result, tool_run.for_undo
