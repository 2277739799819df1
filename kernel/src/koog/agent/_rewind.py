"""Taking a conversation back to before one of its messages."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from koog._support import require, shorten
from koog.agent._edit import scope_between_turns
from koog.agent._opening import Opening
from koog.agent._undo import MadeCall, calls_made, run_undo, undo_results, undoer_of
from koog.agent._wiring import Wiring
from koog.errors import SessionError, SessionNotFound
from koog.journal import _changes as changes
from koog.journal._fold import dropped_in, not_dropped
from koog.journal._history import locate
from koog.journal._ids import not_found
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._reaching import cancel
from koog.journal._run_record import as_message
from koog.journal._sorting import cancel_run
from koog.journal._stand_ins import stand_in_for
from koog.journal._typed import TypedEntry
from koog.prompt import ToolCall
from koog.run._emitter import Emitter
from koog.run._scope import Scope
from koog.tools._tool import has_undo

_MOST_CALLS_IN_A_NOTE = 50


async def rewind(
    wiring: Wiring, session: str, before: str, *, undo: bool, deps: Any
) -> list[ToolCall]:
    require(before, str, "before, the id of a message,")
    if undo:
        wiring.check_deps(deps)
    opening = Opening(wiring.store, session)
    emitter = Emitter(())
    try:
        await opening.open(emitter)
        scope = scope_between_turns(wiring, opening.journal, emitter, deps)
        if undo:
            scope.setup = attrs.evolve(scope.setup, tools=await wiring.all_tools())
        return await _rewind(scope, before, must_undo=undo)
    finally:
        await opening.close()


async def _rewind(scope: Scope, id: str, *, must_undo: bool) -> list[ToolCall]:
    journal = scope.run.journal
    log, target = await _find(journal.past, id)
    to, run = _cut_before(target, not_dropped(log.tail))
    dropped_before = dropped_in(log.tail)
    # Those that an earlier rewind dropped are told of again, since its note goes too.
    made = [each for each in calls_made(log.tail) if each.start.seq > to]
    made += await _cancel_background_calls(journal, log.tail[to - log.tail_start :])
    made.sort(key=lambda each: each.start.time)
    newly_dropped = [each for each in made if each.start.seq not in dropped_before]

    undos = undo_results(log.tail)
    for each in reversed(newly_dropped) if must_undo else ():
        if each.call.id not in undos and (tool := undoer_of(scope, each)):
            cancel_run(journal)  # after a crash here, no run may go on as if nothing was undone
            undos[each.call.id] = await run_undo(scope, tool, each)

    started = {each.change.id for each in log.tail if isinstance(each.change, changes.ToolStarted)}
    if before_tail := log.state_before_tail().current:
        started |= before_tail.started
    notes = [_note(_not_undone(scope, made, undos)), *_outcomes_to_keep(log.tail, to)]
    await journal.rewind(changes.Rewound(to, "\n\n".join(filter(None, notes))), run)
    if not run:
        for call in journal.state.transcript.open_calls():
            journal.record(changes.ToolClosed(stand_in_for(call, started)))
    await journal.flush()
    return _not_undone(scope, newly_dropped, undos)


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


async def _cancel_background_calls(
    journal: Journal, dropped: Sequence[TypedEntry]
) -> list[MadeCall]:
    """Return what those calls had started by then."""
    store = journal.writer.store
    made = []
    for entry in dropped:
        begun = entry.change
        if not isinstance(begun, changes.BackgroundBegun) or begun.owner != journal.session:
            continue
        with suppress(SessionNotFound):
            await cancel(store, begun.session)
        for each in calls_made((await Log.read(store, begun.session)).tail):
            # Whether it is dropped goes by the entry that began it, and its order by its own.
            made.append(attrs.evolve(each, start=entry._replace(time=each.start.time)))
    return made


def _not_undone(
    scope: Scope, made: Sequence[MadeCall], undos: Mapping[str, str | None]
) -> list[ToolCall]:
    """Return the calls that have left a trace. If an undo failed, `problem` says why."""
    found = []
    for each in made:
        tool = scope.setup.tools.get_tool(each.call.tool)
        is_idempotent = each.idempotent or (tool and tool.idempotent)  # format 1 does not say
        if reason := undos.get(each.call.id):
            found.append(attrs.evolve(each.call, problem=reason))
        elif each.call.id not in undos and (not is_idempotent or (tool and has_undo(tool))):
            found.append(each.call)
    return found


def _outcomes_to_keep(entries: Sequence[TypedEntry], to: int) -> list[str]:
    """An outcome comes only once, so it stays if its call does."""
    later = [each.change for each in entries if each.seq > to]
    dropped = {each.id for each in later if isinstance(each, changes.BackgroundBegun)}
    return [
        as_message(each.input).text
        for each in later
        if isinstance(each, changes.RunStarted) and each.outcome_of not in (None, *dropped)
    ]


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
