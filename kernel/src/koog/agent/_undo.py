"""Taking back what the calls in a rewound stretch have done."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from koog._support import log_exception, redact
from koog.errors import StoreError, ToolError
from koog.journal import _changes as changes
from koog.journal import _path as paths
from koog.journal._typed import TypedEntry
from koog.prompt import ToolCall, ToolOutcome
from koog.run import RunContext
from koog.run._approvals import note_of_edit
from koog.run._scope import Scope
from koog.tools import Tool, to_json
from koog.tools._tool import has_undo

_CUT_OFF = "Its undo started and was interrupted, so it may or may not be undone."


@attrs.define
class MadeCall:
    """A call that has started."""

    call: ToolCall
    start: TypedEntry
    idempotent: bool
    is_edited: bool = False
    end: changes.ToolFinished | None = None


def calls_made(entries: Sequence[TypedEntry]) -> list[MadeCall]:
    calls: dict[str, ToolCall] = {}
    edited: set[str] = set()
    made: dict[str, MadeCall] = {}
    for entry in entries:
        match change := entry.change:
            case changes.ModelReplied(message) | changes.RunStarted(input=message):
                if not isinstance(message, str):
                    for choice in (message, *message.alternatives):
                        calls.update({call.id: call for call in choice.tool_calls})
            case changes.ToolRequested():
                calls[change.id] = ToolCall(change.id, change.name, change.arguments)
            case changes.CallDecided(id, ruling) if ruling.arguments is not None and id in calls:
                calls[id] = attrs.evolve(calls[id], arguments=ruling.arguments)
                edited.add(id)
            case changes.ToolStarted(id):
                call = calls.get(id) or ToolCall(id, change.tool)
                made[id] = MadeCall(call, entry, change.idempotent, id in edited)
            case changes.BackgroundBegun(id):
                made.pop(id, None)  # its own session says whether it started
            case changes.ToolFinished(result) if result.id in made:
                made[result.id].end = change
    return list(made.values())


def undo_results(entries: Sequence[TypedEntry]) -> dict[str, str | None]:
    """Return, for each call whose undo has started, why it is not undone, or else `None`."""
    results: dict[str, str | None] = {}
    for entry in entries:
        if isinstance(entry.change, changes.UndoStarted):
            results[entry.change.id] = _CUT_OFF
        elif isinstance(entry.change, changes.UndoFinished):
            results[entry.change.id] = entry.change.error
    return results


def undoer_of(scope: Scope, made: MadeCall) -> Tool | None:
    """Return the tool that can take this call back. Only one that succeeded has a result for it."""
    tool = scope.setup.tools.get_tool(made.call.tool)
    if not (tool and has_undo(tool) and made.end and made.end.result.outcome is ToolOutcome.OK):
        return None
    # A sub-agent's tool of the same name may be another tool altogether.
    return None if made.start.thread and made.end.undo is None else tool


async def run_undo(scope: Scope, tool: Tool, made: MadeCall) -> str | None:
    """Run one undo, and return why it failed, if it did."""
    assert made.end is not None
    stored = made.end.undo or {}
    inside = scope.child(paths.of_call(scope.path, made.call.id))
    scope.run.kept[inside.path] = stored.get("kept")
    scope.record(inside.path, changes.UndoStarted(made.call.id))
    await scope.run.flush()
    failure = None
    try:
        arguments = tool.parse(to_json(stored.get("arguments", made.call.arguments)))
        async with asyncio.timeout(tool.timeout):
            await tool.undo(arguments, _result_of(made, stored), RunContext(inside))
    except StoreError:
        raise
    except ToolError as error:
        failure = redact(str(error)) or "Its undo refused."
    except Exception as error:
        log_exception("an undo raised", error, tool=tool.name)
        failure = redact(f"Its undo raised {type(error).__name__}: {error}".removesuffix(": "))
    scope.record(inside.path, changes.UndoFinished(made.call.id, failure))
    await scope.run.flush()
    return failure


def _result_of(made: MadeCall, stored: Mapping[str, Any]) -> Any:
    assert made.end is not None
    text = made.end.result.output
    if made.is_edited:
        text = text.removeprefix(note_of_edit(made.call.arguments))
    if stored.get("json"):
        with suppress(ValueError):  # an interceptor may have rewritten it
            return json.loads(text)
    return text
