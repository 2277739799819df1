"""Running siblings concurrently: the calls in one reply, or the branches of a node."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from koog._loops import uninterrupted
from koog.errors import RunInterrupted, RunPaused

T = TypeVar("T")


async def together(jobs: Sequence[Callable[[], Awaitable[T]]], limit: int | None = None) -> list[T]:
    """Return the jobs' results in order, running at most `limit` at a time.

    A pause, a stop or a limit waits for the others, so that their work is kept. Any other error
    cancels them, and is raised as it is.
    """
    if len(jobs) == 1:
        return [await jobs[0]()]
    results: list[Any] = [None] * len(jobs)
    halts: list[RunInterrupted] = []
    queue = iter(enumerate(jobs))

    async def work() -> None:
        for index, job in queue:
            try:
                results[index] = await job()
            except RunInterrupted as halt:
                halts.append(halt)

    workers = [asyncio.create_task(work()) for _ in range(min(len(jobs), limit or len(jobs)))]
    try:
        await asyncio.gather(*workers)
    except BaseException:
        for worker in workers:
            worker.cancel()
        await uninterrupted(asyncio.gather(*workers, return_exceptions=True))
        raise
    if halts:
        raise min(halts, key=lambda halt: isinstance(halt, RunPaused))  # a stop outranks a pause
    return results
