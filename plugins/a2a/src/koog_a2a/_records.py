"""Small records of our own, kept as sessions in an agent's store."""

from __future__ import annotations

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from koog import SessionBusy
from koog.journal import Entry, HeldSession, Sessions, Store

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
    async with holding(store, session) as held:
        data = make(await Sessions(store).records(session, type))
        if belongs_to:
            held.belong_to(belongs_to)
        await held.record(type, data)


@asynccontextmanager
async def holding(store: Store, session: str) -> AsyncIterator[HeldSession]:
    """Claim a record, after whoever has it now in any process."""
    deadline = time.monotonic() + _PATIENCE
    delay = 0.01
    async with AsyncExitStack() as stack:
        while True:
            try:
                held = await stack.enter_async_context(Sessions(store).hold(session))
                break
            except SessionBusy:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(delay)
            delay = min(delay * 2, 0.5)
        yield held
