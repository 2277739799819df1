"""Keeps a long conversation inside the context window, by summarising its older part."""

from koog_compaction._automatic import Compaction
from koog_compaction._compact import CompactMode, CompactOutcome, compact, compact_node
from koog_compaction._compressor import HistoryCompressor
from koog_compaction._paging import Paging
from koog_compaction._selection import HistoryCompression

__all__ = [
    "CompactMode",
    "CompactOutcome",
    "Compaction",
    "HistoryCompression",
    "HistoryCompressor",
    "Paging",
    "compact",
    "compact_node",
]
