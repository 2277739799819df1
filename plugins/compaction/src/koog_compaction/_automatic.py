"""Compacting when the window is nearly full, or when the provider says that it is."""

from collections.abc import Sequence
from typing import Annotated

import attrs

from koog import ConfigError, Interceptor, Message, Role, get_logger
from koog.errors import ContextOverflow, ModelError
from koog.journal import estimate_tokens
from koog.plugins import Bounds, checked
from koog.prompt import exchanges, pair_calls
from koog.run import ModelRequest, Proceed
from koog_compaction._compact import compact_in_run
from koog_compaction._compressor import HistoryCompressor
from koog_compaction._selection import HistoryCompression, is_summary, select, with_summary

THRESHOLD = 0.88
KEEP_LAST = HistoryCompression.keep_last(6)

_TAIL_SHARE = 0.3
"""The part of the room below the threshold that kept messages may fill."""
_NEWEST_SHARE = 0.6
"""The same for the newest exchange alone, which the model has not read yet."""
_WORTH_IT = 0.1
"""The least part of a request that a compaction must take out."""


@checked
class Compaction(Interceptor):
    """Compacts the transcript before a request that would nearly fill the context window.

    If the provider still says that a request is too long, it summarises the whole history and
    tries once more. The session keeps its id.

    Args:
        compression: What to summarise. Fewer messages are kept if they would fill the window again.
        threshold: The share of the window at which it starts.
        window: The window in tokens, if the model's is unknown or you want a smaller one.
        compressor: Who writes the summary. By default, the agent's model.
    """

    def __init__(
        self,
        compression: HistoryCompression = KEEP_LAST,
        *,
        threshold: float = THRESHOLD,
        window: Annotated[int, Bounds(ge=1)] | None = None,
        compressor: HistoryCompressor | None = None,
    ) -> None:
        if not 0 < threshold <= 1:
            raise ConfigError(
                f"threshold is a share of the window, such as 0.8, not {threshold!r}."
            )
        self._compression, self._threshold, self._window = compression, threshold, window
        self._compressor = compressor or HistoryCompressor()

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Compact if need be, and send the request."""
        if request.aside and not _carries_transcript(request):
            return await proceed(request)
        if window := self._window or request.model.context_length:
            room = window * self._threshold
            if (tokens := _tokens(request)) >= room:
                request = await self._compact(request, room / tokens) or request
        try:
            return await proceed(request)
        except ContextOverflow:
            if (shorter := await self._compact(request, None)) is None:
                raise
        return await proceed(shorter)

    async def _compact(self, request: ModelRequest, fits: float | None) -> ModelRequest | None:
        """Return the shorter request, if there is one.

        `fits` is the share of the request that there is room for, and `None` after an overflow.
        """
        context, compression = request.context, self._compression
        messages = pair_calls(context.messages)
        whole = context.prompt().messages
        shown = whole[len(whole) - len(messages) :]  # the same, with oversized results cut
        size = estimate_tokens(request.prompt.messages)
        if compression.kind == "keep_last":
            count = _fitting(shown, compression.count, size * (fits or 0))
            compression = HistoryCompression.keep_last(count)
        if not (selection := select(shown, compression, context.input)).batches:
            return None
        stays = set(selection.kept)
        freed = estimate_tokens(
            m for at, m in enumerate(shown) if at not in stays and not is_summary(m)
        )
        if fits is not None and freed < size * _WORTH_IT:
            return None
        if limit := request.model.context_length:
            if estimate_tokens(shown[at] for at in stays) > limit:
                return None  # the input alone is too long, so the history would be lost in vain

        def tolerate(error: Exception) -> bool:
            if fits is None or not isinstance(error, ModelError):
                return False
            get_logger("compaction").warning("no summary", error=type(error).__name__)
            return True  # the request may well fit as it is

        trigger = "overflow" if fits is None else "auto"
        done = await compact_in_run(
            context, self._compressor, messages, selection, trigger, tolerate
        )
        if done is None:
            return None
        kept = _without(request.prompt.messages, shown, set(done[0]))
        shorter = pair_calls(with_summary(kept, done[1]))
        return request.replace(prompt=attrs.evolve(request.prompt, messages=shorter))


def _spoken(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.role is not Role.SYSTEM]


def _carries_transcript(request: ModelRequest) -> bool:
    """Whether an aside, such as a planner's, begins with the conversation."""
    transcript = _spoken(request.context.prompt().messages)
    return bool(transcript) and _spoken(request.prompt.messages)[: len(transcript)] == transcript


def _tokens(request: ModelRequest) -> int:
    """What the provider last counted, and an estimate of the rest as it will be sent."""
    state, messages = request.context.context_state, request.prompt.messages
    if state.last_measured_tokens is None:
        tools = sum(len(f"{t.name}{t.description}{t.schema}") for t in request.tools)
        return estimate_tokens(messages) + tools // 4
    added = len(request.context.messages) - state.reading_message_count + request.aside
    return state.last_measured_tokens + estimate_tokens(messages[-added:] if added > 0 else ())


def _fitting(messages: Sequence[Message], most: int, room: float) -> int:
    """Return how many of the last messages can stay without soon filling `room` again."""
    count = used = 0
    for group in reversed(exchanges(_spoken(messages))):
        used += estimate_tokens(group)
        if count + len(group) > most or used > room * (_TAIL_SHARE if count else _NEWEST_SHARE):
            break
        count += len(group)
    return count


def _without(sent: Sequence[Message], shown: Sequence[Message], stays: set[int]) -> list[Message]:
    """Take the summarised messages out of a request that other interceptors may have changed.

    What they added stays, and what they rewrote, such as a redacted message, stays rewritten.
    """
    spoken = [at for at, message in enumerate(shown) if message.role is not Role.SYSTEM]
    places = [at for at, message in enumerate(sent) if message.role is not Role.SYSTEM]
    unread = iter(places)
    found = [next((p for p in unread if sent[p] == shown[at]), None) for at in spoken]
    if len(places) < len(spoken):  # trimmed: what is left of the transcript is its end
        pairs = zip(reversed(spoken), reversed(places), strict=False)
        gone = {place for at, place in pairs if at not in stays}
    else:
        gone = {
            by_order if by_value is None else by_value
            for at, by_value, by_order in zip(spoken, found, places, strict=False)
            if at not in stays
        }
    return [message for place, message in enumerate(sent) if place not in gone]
