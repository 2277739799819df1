"""Telling the tasks of this process that a session has news, so that they need not poll for it.

A ring is only a hint. Whoever hears it looks in the store, and would have looked soon anyway.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_Listener = tuple[asyncio.AbstractEventLoop, Callable[[], object]]
_listeners: dict[str | None, list[_Listener]] = {}


def ring(session: str, *, is_work: bool) -> None:
    """`is_work` says whether a supervisor may have something to do. Safe from any thread."""
    for topic in (session, None) if is_work else (session,):
        for loop, hear in tuple(_listeners.get(topic, ())):
            with suppress(RuntimeError):  # its loop has closed
                loop.call_soon_threadsafe(hear)


@contextmanager
def listening(session: str | None, hear: Callable[[], object]) -> Iterator[None]:
    """Call `hear` when this session gets an item or is released, or with `None` for any work."""
    listener = asyncio.get_running_loop(), hear
    listeners = _listeners.setdefault(session, [])
    listeners.append(listener)
    try:
        yield
    finally:
        listeners.remove(listener)
        if not listeners:
            _listeners.pop(session, None)


async def pause(news: asyncio.Event, seconds: float) -> None:
    """Wait until there is news, but no longer than this."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await news.wait()
    news.clear()
