"""What `koog index` does. Its options are in the hooks module."""

from __future__ import annotations

import asyncio
import sys
import time
from collections import Counter
from typing import Any

from koog import PluginHost
from koog_rag._folder import PATTERNS
from koog_rag._indexing import IndexProgress, IndexReport, index_folder
from koog_rag._storage import EmbeddingStorage

_LISTED = 50  # files skipped for one reason


def run(host: PluginHost, store: str, model: str, include: list[str], **options: Any) -> None:
    meter = _Meter()

    async def index() -> tuple[IndexReport, int]:
        async with EmbeddingStorage(model, store=store, host=host) as storage:
            report = await index_folder(
                storage, include=include or PATTERNS, progress=meter.show, **options
            )
            return report, await storage.size()

    try:
        report, size = asyncio.run(index())
    finally:
        meter.erase()
    reasons = Counter[str]()
    for source, reason in report.skipped.items():
        reasons[reason] += 1
        if reasons[reason] <= _LISTED:
            print(f"Skipped {_printable(source)}: {reason}")
    for reason, count in reasons.items():
        if count > _LISTED:
            print(f"Skipped {count - _LISTED:,} more: {reason}")
    print(
        f"Files: {len(report.indexed):,} indexed, {len(report.unchanged):,} unchanged, "
        f"{len(report.removed):,} removed, {len(report.skipped):,} skipped. "
        f"Passages in the index: {size:,}."
    )


class _Meter:
    """One line that is redrawn on a terminal, and a line every few seconds elsewhere."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._due = 0.0

    def show(self, progress: IndexProgress) -> None:
        line = f"[{progress.done + 1}/{progress.total}] {_printable(progress.source)[-55:]}"
        if self._is_terminal:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + 3
            print(line, file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._is_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in name)
