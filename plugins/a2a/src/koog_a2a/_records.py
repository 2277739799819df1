"""Small records of our own, kept as sessions in an agent's store."""

from __future__ import annotations

import asyncio
import hashlib
import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from koog import SessionBusy
from koog.journal import Claim, Entry, Store

_PATIENCE = 35.0  # longer than a dead owner's claim lasts


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


async def append(
    store: Store, session: str, type: str, make: Callable[[list[Entry]], Mapping[str, Any]]
) -> None:
    """Add the entry that `make` works out from those before it, one writer at a time."""
    claim = await _claim(store, session)
    try:
        entries = await store.read(session)
        await claim.append([Entry(len(entries) + 1, "", "", type, time.time(), make(entries))])
    finally:
        await claim.release()


async def _claim(store: Store, session: str) -> Claim:
    deadline, delay = time.monotonic() + _PATIENCE, 0.005
    while True:
        try:
            return await store.claim(session)
        except SessionBusy:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(delay := min(delay * 2, 0.5))
