"""Making an effect that may raise. `_failures` says why that needs care."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from koog.journal._path import EntryPath
from koog.run._failures import PASS_THROUGH
from koog.run._scope import Scope

T = TypeVar("T")


async def attempt(scope: Scope, path: EntryPath, effect: Callable[[], Awaitable[T]]) -> T:
    """Make the effect at `path`, or raise what it raised before the run was resumed."""
    run = scope.run
    if failure := run.replay.failures.get(path):
        scope.catch_up(path)
        if failure.cancelled:
            await asyncio.sleep(1)  # a failing sibling gets the time to cancel it again
        error = failure.raised.revive(path)
        run.failures.recorded[path] = error
        raise error
    try:
        return await effect()
    except (Exception, asyncio.CancelledError) as raised:
        if not isinstance(raised, PASS_THROUGH):
            run.failures.held_back[path] = raised
        raise


def ended_the_run_before(scope: Scope, verdict: Exception) -> bool:
    """Say whether this verdict on the last effect is the one that the run is being resumed from.

    Raising it again would make a resume useless, so the caller goes past it. Otherwise the caller
    raises it, and it counts as an effect that failed.
    """
    run = scope.run
    judged = scope.last_path()
    path = scope.next_path()
    if path in run.replay.failures:  # it was raised and caught, and must be again
        run.failures.recorded[path] = verdict
        return False
    if run.replay.has_effect(judged):
        return True
    run.failures.held_back[path] = verdict
    return False
