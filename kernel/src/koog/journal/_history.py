"""What people said and saw, read backwards a page at a time."""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing

from koog.errors import SessionError
from koog.journal import _changes as changes
from koog.journal._log import Log
from koog.journal._marks import HISTORY
from koog.journal._run_record import as_message
from koog.journal._stamps import seq_in, stamped
from koog.journal._typed import TypedEntry
from koog.journal._values import load_value
from koog.prompt import Message, Role
from koog.prompt._pairing import exchanges


async def history(log: Log, *, limit: int, before: str | None) -> list[Message]:
    start = sys.maxsize
    if before is not None:
        log, entry = await locate(log, before)
        start = entry.seq
    page: list[Message] = []
    answered: set[str] = set()
    went_on: set[str] = set()
    async with aclosing(_newest_first(log, start, batch=limit)) as entries:
        async for entry in entries:
            change = entry.change
            # A stand-in is left out if its run was resumed, and the real thing came after it.
            if isinstance(change, changes.ToolClosed) and change.result.id in answered:
                continue
            if isinstance(change, changes.ReplyCut) and entry.run in went_on:
                continue
            page.append(message_in(entry))
            answered.update([result.id for result in page[-1].tool_results])
            if isinstance(change, changes.ModelReplied):
                went_on.add(entry.run)
            if len(page) == limit:
                break
    return _in_call_order(page[::-1])


async def locate(log: Log, id: str) -> tuple[Log, TypedEntry]:
    """Find a message of the history, in this thread or in an earlier one."""
    seq = seq_in(id)
    async with aclosing(log.threads()) as threads:
        async for thread in threads:
            for entry in await thread.find([HISTORY], before=seq + 1, limit=1):
                if not isinstance(entry.change, changes.Rewound) and message_in(entry).id == id:
                    return thread, entry
    raise SessionError(
        f"Session {log.session!r} has no message {id!r}. Take the id from sessions.history."
    )


def message_in(entry: TypedEntry) -> Message:
    match change := entry.change:
        case changes.RunStarted():
            message = as_message(change.input)
        case changes.ToolFinished() | changes.ToolClosed():
            message = Message(Role.USER, (change.result,))
        case changes.ReplyCut():
            message = Message.assistant(change.text)
        case changes.RunEnded():
            message = load_value(change.answer, (), None)
        case changes.ModelReplied(reply) | changes.MessageAdded(Message() as reply):
            message = reply
    return stamped(message, entry)


async def _newest_first(log: Log, before: int, *, batch: int) -> AsyncGenerator[TypedEntry, None]:
    async with aclosing(log.threads()) as threads:
        async for thread in threads:
            while found := await thread.find([HISTORY], before=before, limit=batch):
                for entry in found:
                    if entry.seq >= before:
                        continue  # the rewind that was just passed has dropped it
                    if isinstance(entry.change, changes.Rewound):
                        before = min(entry.change.to + 1, entry.seq)
                    else:
                        before = entry.seq
                        yield entry
            before = sys.maxsize


def _in_call_order(messages: list[Message]) -> list[Message]:
    """Results are stored as their calls end, and shown as the transcript has them."""
    ordered = []
    for first, *results in exchanges(messages):
        ranks = {call.id: rank for rank, call in enumerate(first.tool_calls)}
        ordered += [first, *sorted(results, key=lambda m: ranks.get(m.tool_results[0].id, 0))]
    return ordered
