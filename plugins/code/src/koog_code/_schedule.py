"""Running a script's effects at the same time, in a way that a resume can follow.

The journal numbers effects in the order in which they begin, and a resume runs the script again
from its top. So the script must ask for the same things in the same order, and two rules see to it:

- Effects begin in the order in which the script asks for them. One that must wait for room holds up
  the script, so that nothing overtakes it.
- What the script asks for next may depend on which effect ended first. So that is stored as well.

A pause, a limit or a failure of the run is never handed to the script, which could catch it. It is
raised here, to the code that drives the script.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Self, TypeAlias, TypeVar

from koog import RunContext
from koog.errors import RunInterrupted, RunPaused

T = TypeVar("T")
Effect: TypeAlias = Callable[[], Coroutine[Any, Any, T]]
"""Makes exactly one effect through the context, before it awaits anything else."""


class Schedule:
    """A script's effects, by the ids that the sandbox gave them. Leaving it waits for them all."""

    def __init__(self, context: RunContext, concurrency: int) -> None:
        self._context = context
        self._concurrency = concurrency
        self._tasks: dict[int, asyncio.Task[Any]] = {}
        """Those whose result the script has not been given."""
        self._running: set[asyncio.Task[Any]] = set()
        self._ended: list[int] = []
        """Those that the journal says are next."""
        self._halt: RunInterrupted | None = None
        self._last_was_alone = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """As with the calls of a reply, a halt waits for the others, and a failure cancels them."""
        try:
            if error is None or isinstance(error, RunInterrupted):
                while self._running:
                    await self._wait_for_any()
                if self._halt:
                    raise self._halt
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    async def begin(self, id: int, effect: Effect[Any], *, alone: bool = False) -> None:
        """Begin an effect once there is room. One that runs `alone` is a `sequential` tool's."""
        waits_for_all = alone or self._last_was_alone
        room = 1 if waits_for_all else self._concurrency
        while len(self._running) >= room:
            await self._wait_for_any()
        # Other calls go on past a pause, so that one pause lists all that needs a decision.
        if self._halt and (waits_for_all or not isinstance(self._halt, RunPaused)):
            raise self._halt
        self._last_was_alone = alone
        self._tasks[id] = asyncio.create_task(effect())
        self._running.add(self._tasks[id])

    async def make(self, id: int, effect: Effect[T]) -> T:
        """Make an effect for which the whole script stands still."""
        await self.begin(id, effect)
        result: T = await self._take(id)
        return result

    async def next_result(self, awaited: Collection[int]) -> tuple[int, Any]:
        """Return the first of these effects to end, and its result."""
        if len(awaited) == 1:
            [id] = awaited
            self._ended.clear()
            return id, await self._take(id)

        async def wait() -> list[int]:
            return await self._first_to_end(awaited)

        self._ended = [id for id in self._ended if id in awaited]
        if not self._ended:
            # As a task, the step is numbered after the effects that have not had their turn yet.
            self._ended = list(await asyncio.create_task(self._context.step("order", wait)))
        id = self._ended.pop(0)
        return id, await self._take(id)

    async def _first_to_end(self, ids: Collection[int]) -> list[int]:
        while True:
            ended = [id for id in sorted(ids) if _has_result(self._tasks[id])]
            if ended:
                return ended
            if self._halt and not self._running:
                raise self._halt
            await self._wait_for_any()

    async def _take(self, id: int) -> Any:
        task = self._tasks.pop(id)
        while task in self._running:
            await self._wait_for_any()
        return task.result()

    async def _wait_for_any(self) -> None:
        done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            self._running.remove(task)
            try:
                task.result()
            except RunInterrupted as halt:
                if self._halt is None or isinstance(self._halt, RunPaused):
                    self._halt = halt  # a stop or a limit outranks a pause


def _has_result(task: asyncio.Task[Any]) -> bool:
    return task.done() and not task.cancelled() and task.exception() is None
