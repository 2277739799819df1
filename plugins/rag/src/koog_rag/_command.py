"""What `koog index` does. Its options are in the hooks module."""

from __future__ import annotations

import asyncio
import sys
import time
from collections import Counter
from typing import Any

from koog import PluginHost
from koog.errors import ConfigError
from koog_rag._indexing import IndexProgress, IndexReport, index_folder, last_settings
from koog_rag._storage import EmbeddingStorage
from koog_rag._words import DEFAULT_LANGUAGE

_LISTED = 50  # files skipped for one reason


def run(
    host: PluginHost,
    *,
    store: str,
    model: str,
    collection: str | None,
    language: str | None,
    include: list[str],
    metadata: list[str],
    approximate: bool | None,
    **options: Any,
) -> None:
    meter = _Meter()
    given_labels = _parse_metadata(metadata)

    async def index() -> tuple[IndexReport, int]:
        async with EmbeddingStorage(
            model,
            store=store,
            collection=collection,
            language=language or DEFAULT_LANGUAGE,
            host=host,
        ) as storage:
            labels: dict[str, Any] = given_labels
            if not options["rebuild"]:
                last_labels, last_language = await last_settings(
                    storage, options["folder"], options["name"]
                )
                labels = given_labels or last_labels
                if language is None and last_language:
                    storage.language = last_language
            if approximate is False:
                await storage.store.drop_approximate_index()
            report = await index_folder(
                storage, include=include or None, metadata=labels, progress=meter.show, **options
            )
            meter.erase()
            _print_problems(report)
            if approximate:
                print("Building the approximate index...", file=sys.stderr, flush=True)
                await storage.store.build_approximate_index()
            return report, await storage.size()

    try:
        report, size = asyncio.run(index())
    finally:
        meter.erase()
    print(
        f"Files: {len(report.indexed):,} indexed, {len(report.unchanged):,} unchanged, "
        f"{len(report.removed):,} removed, {len(report.skipped):,} skipped. "
        f"Passages in the index: {size:,}."
    )


def _parse_metadata(pairs: list[str]) -> dict[str, str | list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if not key or not value:
            raise ConfigError(f"--metadata takes KEY=VALUE, such as tenant=acme, not {pair!r}.")
        values.setdefault(key, []).append(value)
    return {key: given if len(given) > 1 else given[0] for key, given in values.items()}


def _print_problems(report: IndexReport) -> None:
    reasons = Counter[str]()
    for source, reason in report.skipped.items():
        reasons[reason] += 1
        if reasons[reason] <= _LISTED:
            print(_printable(f"Skipped {source}: {reason}"))
    for reason, count in reasons.items():
        if count > _LISTED:
            print(_printable(f"Skipped {count - _LISTED:,} more: {reason}"))
    for source, warning in report.warnings.items():
        print(_printable(f"Check {source}: {warning}"))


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
