"""Living with asyncio: resources that belong to a loop, and cancellation."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_background: set[asyncio.Task[Any]] = set()
# Values that await their closing. Without this, the collector would shut a dropped value's sockets
# first, and the closing would then hit whichever connections had inherited their numbers.
_unclosed: dict[asyncio.AbstractEventLoop, dict[object, Any]] = {}


class PerLoop(Generic[T]):
    """One value for each event loop, such as a connection pool.

    A value is made on first use. It is closed by `aclose`, when its loop shuts down, or when this
    object is collected, whichever comes first.
    """

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        self._make, self._close = make, close
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[None, None]]] = {}

    async def get(self) -> T:
        """Return the running loop's value."""
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            for other in [*self._held, *_unclosed]:
                if other.is_closed():
                    self._held.pop(other, None)
                    _unclosed.pop(other, None)
            value = self._make()
            keeper = _keep(value, self._close)
            self._held[loop] = value, keeper
            await anext(keeper)
        return self._held[loop][0]

    async def aclose(self) -> None:
        """Close this loop's value, and have the other loops close theirs."""
        held, self._held = self._held, {}
        if mine := held.pop(asyncio.get_running_loop(), None):
            await mine[1].aclose()


async def _keep(value: T, close: Callable[[T], Awaitable[object]]) -> AsyncGenerator[None, None]:
    # A loop finalises its suspended generators, both at shutdown and when they are dropped.
    unclosed = _unclosed.setdefault(asyncio.get_running_loop(), {})
    unclosed[key := object()] = value
    try:
        yield
    finally:
        del unclosed[key]
        await close(value)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that lives on when nobody holds it."""
    task = asyncio.create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task


async def uninterrupted(work: Awaitable[T]) -> T:
    """Let `work` finish even if the caller is cancelled, then pass the cancellation on."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled from None if task.cancelled() else task.exception()
    return task.result()


async def resolved(value: T | Awaitable[T]) -> T:
    """Await `value` if it needs awaiting."""
    return await value if inspect.isawaitable(value) else value
