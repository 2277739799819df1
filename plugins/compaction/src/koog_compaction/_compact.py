"""Compacting a transcript: inside a run, and between turns."""

import sys
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import attrs

from koog import AIAgent, ConfigError, Message, NodeSession, RunContext
from koog.graph import Node, replayable
from koog.run import CompactFinished, CompactStarted, ContextStateUpdated, OperationFinalized
from koog_compaction._compressor import HistoryCompressor, summarize
from koog_compaction._selection import HistoryCompression, Selection, select, with_summary


class CompactMode(StrEnum):
    """Where a compacted conversation goes on."""

    REPLACE = "replace"
    """In the same session."""
    NEW_THREAD = "new_thread"
    """In a child session. The old one is kept, and its id redirects to the child."""


@attrs.frozen
class CompactOutcome:
    """What a manual compaction left."""

    final_session_id: str
    mode: CompactMode
    messages_after: int


async def compact(
    agent: AIAgent,
    session: str,
    compression: HistoryCompression = HistoryCompression.WHOLE_HISTORY,
    *,
    mode: CompactMode | str = CompactMode.REPLACE,
    compressor: HistoryCompressor | None = None,
    deps: Any = None,
) -> CompactOutcome:
    """Compact a session between its turns. With nothing to summarise, it stays as it is.

    Like new input, this leaves an unfinished run behind, and raises `RunPaused` if calls wait.
    `deps` is for the agent's interceptors, which see the summariser's requests.
    """
    if mode not in list(CompactMode):
        raise ConfigError(f"mode is 'replace' or 'new_thread', not {mode!r}.")
    mode = CompactMode(mode)
    await agent.session(session)  # an edit would create a session that is not there
    async with agent.replace(max_iterations=sys.maxsize).edit(session, deps=deps) as edit:
        edit.publish(CompactStarted("manual"))
        try:
            before, final = edit.messages, edit.session_id
            after = await (compressor or HistoryCompressor()).compress(
                before, compression, context=edit
            )
            changed = tuple(after) != before
            if not changed:
                mode = CompactMode.REPLACE
            elif mode is CompactMode.NEW_THREAD:
                final = await edit.new_thread(after)
            else:
                edit.replace_messages(after)
                await edit.save()  # so that the events below tell the truth
            moved = final != edit.session_id
            state = (await agent.session(final)).context if moved else edit.context_state
        except BaseException as error:
            edit.publish(_failed(error))
            raise
        edit.publish(ContextStateUpdated(state))
        edit.publish(CompactFinished("manual", mode.value, final, len(after)))
        edit.publish(OperationFinalized("compact", "completed" if changed else "unchanged"))
    return CompactOutcome(final, mode, len(after))


def compact_node(
    compression: HistoryCompression = HistoryCompression.WHOLE_HISTORY,
    *,
    compressor: HistoryCompressor | None = None,
) -> Node:
    """Return a node that compacts the transcript, and passes its input on unchanged."""
    writer = compressor or HistoryCompressor()

    @replayable
    async def node(session: NodeSession, value: Any) -> Any:
        messages = session.messages
        if (selection := select(messages, compression, session.input)).batches:
            await compact_in_run(session, writer, messages, selection, "node")
        return value

    return node


async def compact_in_run(
    context: RunContext,
    compressor: HistoryCompressor,
    messages: Sequence[Message],
    selection: Selection,
    trigger: str,
    tolerate: Callable[[Exception], bool] = lambda _: False,
) -> tuple[list[int], str] | None:
    """Replace the transcript, and return what was kept and the summary, or `None` if given up."""

    async def work() -> tuple[list[int], str] | None:
        context.publish(CompactStarted(trigger))
        try:
            summary = await summarize(compressor, context, selection)
        except Exception as error:
            context.publish(_failed(error))
            if tolerate(error):
                return None
            raise
        context.replace_messages(with_summary([messages[at] for at in selection.kept], summary))
        context.publish(ContextStateUpdated(context.context_state))
        mode, size = CompactMode.REPLACE.value, len(context.messages)
        context.publish(CompactFinished(trigger, mode, context.session_id, size))
        return selection.kept, summary

    return await context.step("compact", work)


def _failed(error: BaseException) -> OperationFinalized:
    return OperationFinalized("compact", "failed", type(error).__name__)
