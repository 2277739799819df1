"""What the two suites for stores share."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec

import pytest

from koog.journal import Entry, Store

P = ParamSpec("P")


def in_a_loop(test: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    @functools.wraps(test)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        async def close_afterwards() -> None:
            try:
                await test(*args, **kwargs)
            finally:
                for store in kwargs.values():
                    if isinstance(store, Store):
                        await store.aclose()

        asyncio.run(close_afterwards())

    return run


def notes(first: int, last: int, text: str = "") -> list[Entry]:
    return [
        Entry(seq, "run", f"/node#{seq}", "test:note", 1_700_000_000.123456 + seq, {"text": text})
        for seq in range(first, last + 1)
    ]


async def write(store: Store, session: str, entries: list[Entry]) -> int:
    claim = await store.claim(session)
    await claim.append(entries)
    await claim.release()
    return claim.token


class WithStores:
    @pytest.fixture
    def store(self, open_store: Callable[[], Store]) -> Store:
        """The store under test."""
        return open_store()

    @pytest.fixture
    def other(self, open_store: Callable[[], Store]) -> Store:
        """Another handle on the same data."""
        return open_store()
