"""Taking a conversation back to before one of its messages."""

from __future__ import annotations

import json
from collections.abc import Sequence

from koog._support import require, shorten
from koog.agent._opening import Opening
from koog.agent._wiring import Wiring
from koog.errors import SessionError
from koog.journal import _changes as changes
from koog.journal._fold import dropped_in, not_dropped
from koog.journal._history import locate
from koog.journal._ids import not_found
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._typed import TypedEntry
from koog.prompt import ToolCall
from koog.run._emitter import Emitter
from koog.run._tool_call import stand_in_for

_MOST_CALLS_IN_A_NOTE = 50


async def rewind(wiring: Wiring, session: str, before: str) -> list[ToolCall]:
    require(before, str, "before, the id of a message,")
    opening = Opening(wiring.store, session)
    try:
        await opening.open(Emitter(()))
        return await _rewind(opening.journal, before, wiring)
    finally:
        await opening.close()


async def _rewind(journal: Journal, id: str, wiring: Wiring) -> list[ToolCall]:
    log, target = await _find(journal.past, id)
    to, run = _cut_before(target, not_dropped(log.tail))
    dropped_before = dropped_in(log.tail)
    # Those that an earlier rewind dropped are told of again, since its note goes too.
    happened = _lasting_calls(log.tail, to, wiring)
    started = {each.change.id for each in log.tail if isinstance(each.change, changes.ToolStarted)}
    if before_tail := log.state_before_tail().current:
        started |= before_tail.started

    await journal.rewind(changes.Rewound(to, _note(list(happened.values()))), run)
    if not run:
        for call in journal.state.transcript.open_calls():
            journal.record(changes.ToolClosed(stand_in_for(call, started)))
    await journal.writer.flush()
    return [call for seq, call in happened.items() if seq not in dropped_before]


async def _find(past: Log, id: str) -> tuple[Log, TypedEntry]:
    """Return the message's entry, and a log whose tail holds the whole of its run."""
    if not past.state.seq:
        raise not_found(past.session)
    thread, target = await locate(past, id)
    if thread is not past:
        raise SessionError(
            f"That message is in session {thread.session!r}, which was compacted into a new "
            "thread. Fork that session with follow=False, and rewind the fork."
        )
    log = past if target.seq > past.tail_start else await past.whole()
    if target.seq in dropped_in(log.tail):
        raise SessionError(f"Message {id!r} is already rewound. Read the history again.")
    return log, target


def _cut_before(target: TypedEntry, entries: Sequence[TypedEntry]) -> tuple[int, str]:
    """Return the `seq` of the last entry that stays, and the run to open again, if any."""
    own = [each for each in entries if each.run == target.run and each.seq <= target.seq]
    is_in_run = any(isinstance(each.change, changes.RunStarted) for each in own[:-1])
    if isinstance(target.change, changes.ToolFinished | changes.ToolClosed):
        raise SessionError(
            "That message is a tool's result, which cannot be parted from its call. Rewind to "
            "before the reply that made the call, or the one that follows."
        )
    if isinstance(target.change, changes.RunStarted):
        return own[0].seq - 1, ""
    if not is_in_run:
        return target.seq - 1, ""
    # What interceptors did around this reply, such as judge it, must be done again for the next.
    around = [each for each in own if target.path and each.path.is_within(target.path)]
    return (around or [target])[0].seq - 1, target.run


def _lasting_calls(
    entries: Sequence[TypedEntry], after: int, wiring: Wiring
) -> dict[int, ToolCall]:
    """Return the calls that started after an entry and are not idempotent, by their start."""
    calls: dict[str, ToolCall] = {}
    found = {}
    for entry in entries:
        match change := entry.change:
            case changes.ModelReplied():
                for choice in (change.message, *change.message.alternatives):
                    calls.update({call.id: call for call in choice.tool_calls})
            case changes.ToolRequested():
                calls[change.id] = ToolCall(change.id, change.name, change.arguments)
            case changes.ToolStarted() if entry.seq > after and not change.idempotent:
                tool = wiring.registry.get_tool(change.tool)  # format 1 does not say
                if not (tool and tool.idempotent):
                    found[entry.seq] = calls.get(change.id) or ToolCall(change.id, change.tool)
    return found


def _note(calls: Sequence[ToolCall]) -> str:
    if not calls:
        return ""
    lines = [
        f"- {call.tool} {shorten(json.dumps(call.arguments, ensure_ascii=False), 500)}"
        for call in calls[-_MOST_CALLS_IN_A_NOTE:]
    ]
    if len(calls) > len(lines):
        lines.insert(0, f"- {len(calls) - len(lines)} earlier calls")
    heading = (
        "[The conversation was taken back to this point. These tool calls were made in the part "
        "that was dropped, and were not undone. Do not repeat them unless you are asked to.]"
    )
    return "\n".join([heading, *lines])
