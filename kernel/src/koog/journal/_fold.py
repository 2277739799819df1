"""Applying a stretch of entries, of which rewinds may have dropped some."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from koog.errors import KoogError
from koog.journal._changes import Rewound
from koog.journal._entry import Entry
from koog.journal._state import State
from koog.journal._typed import TypedEntry, damaged, decode
from koog.prompt._part_json import DAMAGE

T = TypeVar("T")

_LONG = 2000


def fold(
    state: State,
    entries: Sequence[TypedEntry],
    watch: Callable[[State, TypedEntry], None] | None = None,
) -> State:
    """Take in entries that may be damaged. `watch` is called after each one that still counts."""
    dropped = dropped_in(entries)
    for entry in entries:
        try:
            if entry.seq != state.seq + 1:
                raise ValueError(f"entry {entry.seq} stands in its place")
            if entry.seq in dropped:
                state.apply_dropped(entry)
                continue
            state.apply(entry)
            if watch:
                watch(state, entry)
        except (*DAMAGE, KoogError) as error:
            raise damaged(state.session, min(entry.seq, state.seq + 1), error) from error
    return state


def dropped_in(entries: Sequence[TypedEntry]) -> set[int]:
    """Return the `seq` of each of these entries that a later one has rewound."""
    dropped = set()
    kept_up_to = entries[-1].seq if entries else 0
    for entry in reversed(entries):
        if entry.seq > kept_up_to:
            dropped.add(entry.seq)
        elif isinstance(entry.change, Rewound):
            kept_up_to = entry.change.to
    return dropped


def not_dropped(entries: Sequence[TypedEntry]) -> list[TypedEntry]:
    dropped = dropped_in(entries)
    return [entry for entry in entries if entry.seq not in dropped]


async def decode_all(session: str, stored: Sequence[Entry]) -> list[TypedEntry]:
    return await off_loop_if_long(stored, lambda: [decode(session, each) for each in stored])


async def off_loop_if_long(entries: Sequence[object], work: Callable[[], T]) -> T:
    """Work on many entries goes to a thread, so that other runs go on."""
    return work() if len(entries) < _LONG else await asyncio.to_thread(work)
