"""Effects that raised. A run that went on after one must take the same turn when it is resumed."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from koog.errors import JournalMismatch, ModelError, RunInterrupted, StoreError
from koog.journal import stored_error
from koog.journal._errors import dump_error
from koog.journal._replay import NEW_WORK, Replay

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

    def __init__(self, replay: Replay) -> None:
        self.fresh: dict[str, BaseException] = {}
        self.stored: dict[str, BaseException] = {}
        self._last, self._task = replay.last_failures, asyncio.current_task()

    def passed_by(self, path: str, type: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Give the failures that the run has left behind if it writes this entry."""
        for failed in list(self.fresh) if type in _PROGRESS else ():
            was_cancelled = isinstance(self.fresh[failed], asyncio.CancelledError)
            if was_cancelled and self._task and self._task.cancelling():
                continue  # this is only a clean-up, and the whole run may be ending
            if f"{failed}/".startswith(f"{path}/"):
                del self.fresh[failed]  # the effect around it stands for it
            elif not _are_concurrent(failed, path):
                error = self.stored[failed] = self.fresh.pop(failed)
                self._last.append(failed)
                if was_cancelled:
                    yield failed, {**dump_error(TimeoutError()), "cancelled": True}
                else:
                    yield failed, dump_error(error)
        if type in NEW_WORK:
            self._last.clear()

    def behind(self, error: BaseException) -> list[str]:
        """The stored failures that made the run fail after all. A resume tries those again."""

        def is_cause(failure: BaseException) -> bool:
            return failure is error or failure is error.__cause__

        # A node that gave up may raise any error. Asking a model again repeats no work.
        gave_up = () if any(map(is_cause, self.fresh.values())) else self._last
        return [
            path
            for path, failure in self.stored.items()
            if is_cause(failure) or (path in gave_up and isinstance(failure, ModelError))
        ]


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


def is_tried_again(scope: Scope, verdict: Exception) -> bool:
    """Whether a verdict on the last effect ended the run before, so that a resume goes past it."""
    run, last, path = scope.run, scope.last_path(), scope.next_path()
    if path in run.replay.failures:
        run.failures.stored[path] = verdict
    elif last in run.replay.effects:
        return True
    else:
        run.failures.fresh[path] = verdict
    return False


def _are_concurrent(one: str, other: str) -> bool:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    fork = next((pair for pair in pairs if pair[0] != pair[1]), None)
    return fork is not None and all(step.startswith(_SIBLINGS) for step in fork)
