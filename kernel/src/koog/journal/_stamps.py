"""A stored message's id and time, which come from its entry.

An id is the entry's `seq` and its time in microseconds, as in `17.6654f2a1b3c40`. The time keeps
the ids of a conversation's threads apart, each of which counts its entries from 1.
"""

from __future__ import annotations

from koog.journal._typed import TypedEntry
from koog.prompt import Message


def stamped(message: Message, entry: TypedEntry, place: int | None = None) -> Message:
    """`place` tells apart the messages that replace a transcript."""
    microseconds = round(entry.time * 1e6)
    id = f"{entry.seq}.{microseconds:x}"
    return message._stamped(id if place is None else f"{id}.{place}", microseconds / 1e6)


def seq_in(id: str | None) -> int:
    """Return the `seq` of a message's entry, or 0 if this is not the id of a stored message."""
    seq = (id or "").partition(".")[0]
    return int(seq) if seq.isdecimal() and len(seq) < 19 else 0


def came_by_replacement(message: Message) -> bool:
    return (message.id or "").count(".") == 2
