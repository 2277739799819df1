"""What the names in an agent file stand for."""

from typing import Annotated

from koog import ConfigError, LLModel, PluginHost
from koog.graph import Node
from koog.plugins import Bounds
from koog_compaction._automatic import KEEP_LAST, THRESHOLD, Compaction
from koog_compaction._compact import compact_node
from koog_compaction._compressor import INSTRUCTIONS, HistoryCompressor
from koog_compaction._selection import HistoryCompression


def interceptor(
    host: PluginHost,
    threshold: float = THRESHOLD,
    window: Annotated[int, Bounds(ge=1)] | None = None,
    keep_last: int | None = None,
    summarize_last: int | None = None,
    chunked: int | None = None,
    model: str | LLModel | None = None,
    instructions: str = INSTRUCTIONS,
) -> Compaction:
    return Compaction(
        _compression(keep_last, summarize_last, chunked) or KEEP_LAST,
        threshold=threshold,
        window=window,
        compressor=HistoryCompressor(model=model, instructions=instructions),
    )


def node(
    host: PluginHost,
    keep_last: int | None = None,
    summarize_last: int | None = None,
    chunked: int | None = None,
    model: str | LLModel | None = None,
    instructions: str = INSTRUCTIONS,
) -> Node:
    return compact_node(
        _compression(keep_last, summarize_last, chunked) or HistoryCompression.WHOLE_HISTORY,
        compressor=HistoryCompressor(model=model, instructions=instructions),
    )


def _compression(
    keep_last: int | None, summarize_last: int | None, chunked: int | None
) -> HistoryCompression | None:
    options = (
        (HistoryCompression.keep_last, keep_last),
        (HistoryCompression.summarize_last, summarize_last),
        (HistoryCompression.chunked, chunked),
    )
    given = [make(count) for make, count in options if count is not None]
    if len(given) > 1:
        raise ConfigError("Give only one of keep_last, summarize_last and chunked.")
    return given[0] if given else None
