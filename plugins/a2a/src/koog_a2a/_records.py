"""Small records of our own, kept as sessions in an agent's store."""

from __future__ import annotations

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from koog import SessionBusy
from koog.journal import Entry, Sessions, Store

_PATIENCE = 35.0  # longer than a dead owner's claim lasts


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


async def append(
    store: Store,
    session: str,
    type: str,
    make: Callable[[list[Entry]], Mapping[str, Any]],
    *,
    belongs_to: str | None = None,
) -> None:
    """Add the entry that `make` works out from those before it, one writer at a time.

    The record is erased along with the session `belongs_to`.
    """
    sessions = Sessions(store)
    deadline = time.monotonic() + _PATIENCE
    delay = 0.01
    while True:
        try:
            async with sessions.hold(session) as held:
                data = make(await sessions.records(session, type))
                if belongs_to:
                    held.belong_to(belongs_to)
                await held.record(type, data)
            return
        except SessionBusy:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(delay)
        delay = min(delay * 2, 0.5)
