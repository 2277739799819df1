"""Effects that raised. A run that went on after one must take the same turn when it is resumed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from koog.errors import JournalMismatch, RunInterrupted, StoreError
from koog.journal import stored_error
from koog.journal._errors import dump_error

if TYPE_CHECKING:
    from koog.run._scope import Scope

T = TypeVar("T")

PASS_THROUGH = (RunInterrupted, StoreError, JournalMismatch)
"""These halt the run, and are never an effect's own outcome."""

_PROGRESS = {"node", "model", "step", "message", "replace"} | {
    f"tool.{stage}" for stage in ("call", "start", "paused", "result")
}
_SIBLINGS = ("call:", "branch:")


class Failures:
    """A failure is stored with the first progress after it. Until then, a resume tries again."""

    def __init__(self) -> None:
        self.fresh: dict[str, BaseException] = {}
        self.stored: dict[str, BaseException] = {}

    def passed_by(self, path: str, type: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Give the failures that the run has left behind if it writes this entry."""
        for failed in list(self.fresh) if type in _PROGRESS else ():
            if f"{failed}/".startswith(f"{path}/"):
                del self.fresh[failed]  # the effect around it stands for it
            elif not _are_concurrent(failed, path):
                error = self.stored[failed] = self.fresh.pop(failed)
                if isinstance(error, asyncio.CancelledError):
                    yield failed, {**dump_error(TimeoutError()), "cancelled": True}
                else:
                    yield failed, dump_error(error)

    def behind(self, error: BaseException) -> list[str]:
        """The stored failures that ended the run after all. A resume tries those again."""
        causes = (error, error.__cause__)
        return [path for path, each in self.stored.items() if any(each is c for c in causes)]


async def attempt(scope: Scope, path: str, effect: Callable[..., Awaitable[T]], *args: Any) -> T:
    """Return `effect(scope, path, *args)`, or raise what it raised before."""
    run = scope.run
    if entry := run.replay.failures.get(path):
        scope.catch_up(path)
        if entry.data.get("cancelled"):
            await asyncio.sleep(1)  # a failing sibling gets the time to cancel it again
        run.failures.stored[path] = error = stored_error(entry)
        raise error
    try:
        return await effect(scope, path, *args)
    except (Exception, asyncio.CancelledError) as raised:
        if not isinstance(raised, PASS_THROUGH):
            run.failures.fresh[path] = raised
        raise


def _are_concurrent(one: str, other: str) -> bool:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    fork = next((pair for pair in pairs if pair[0] != pair[1]), None)
    return fork is not None and all(step.startswith(_SIBLINGS) for step in fork)
