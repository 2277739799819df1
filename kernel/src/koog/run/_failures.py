"""Effects that raised. A run that went on after one must take the same turn when it is resumed.

Whether it goes on is not known when the effect raises. So the failure is held back:

- If the run makes progress after it, the failure is recorded first, and a resume raises it again.
- If the run ends without, nothing is recorded, and a resume tries the effect again.
"""

from __future__ import annotations

import asyncio

from koog.errors import JournalMismatch, ModelError, RunInterrupted, StoreError, UnsupportedError
from koog.journal import _changes as changes
from koog.journal._codec import Change
from koog.journal._errors import Raised
from koog.journal._path import EntryPath, are_concurrent
from koog.journal._run_record import RunRecord


class CannotWait(UnsupportedError):
    """The code waits where no resume could reach it. Its author must hear that, not the model."""


PASS_THROUGH = (RunInterrupted, StoreError, JournalMismatch, CannotWait)
"""These halt the run, and are never an effect's own outcome."""

_PROGRESS = (
    changes.Effect,
    changes.NodeReached,
    changes.ToolStarted,
    changes.ToolPaused,
    changes.WaitBegun,
)


class Failures:
    """The errors that effects have raised in this process, by path."""

    def __init__(self) -> None:
        self.held_back: dict[EntryPath, BaseException] = {}
        self.recorded: dict[EntryPath, BaseException] = {}
        self._turn = asyncio.current_task()

    def left_behind_by(
        self, path: EntryPath, change: Change
    ) -> dict[EntryPath, changes.EffectFailed]:
        """Return the failures that must be recorded before this change is."""
        due: dict[EntryPath, changes.EffectFailed] = {}
        if not isinstance(change, _PROGRESS):
            return due
        is_turn_cancelled = self._turn is not None and self._turn.cancelling() > 0
        for failed, error in list(self.held_back.items()):
            was_cancelled = isinstance(error, asyncio.CancelledError)
            if was_cancelled and is_turn_cancelled:
                continue  # the change is only a clean-up, and the whole run may be ending
            if failed.is_within(path):
                del self.held_back[failed]  # the effect around it stands for it
            elif not are_concurrent(failed, path):
                self.recorded[failed] = self.held_back.pop(failed)
                # Raising CancelledError again would cancel the resumed run itself.
                raised = Raised.of(TimeoutError() if was_cancelled else error)
                due[failed] = changes.EffectFailed(raised, was_cancelled)
        return due

    def to_retry_after(self, error: BaseException, run: RunRecord) -> tuple[EntryPath, ...]:
        """Return the recorded failures that made the run fail with `error` after all."""

        def is_cause(failure: BaseException) -> bool:
            return failure is error or failure is error.__cause__

        # A node that gave up may raise any error. Asking a model again repeats no work.
        gave_up = not any(is_cause(failure) for failure in self.held_back.values())
        suspects = run.latest_failures if gave_up else []
        return tuple(
            path
            for path, failure in self.recorded.items()
            if is_cause(failure) or (path in suspects and isinstance(failure, ModelError))
        )
