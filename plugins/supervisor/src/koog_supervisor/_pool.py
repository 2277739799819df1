"""The tasks of one supervisor: one for each run, up to a limit."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from koog import KoogError, RunHandle, errors
from koog_supervisor._log import log_failure
from koog_supervisor._run import SupervisedRun

# These tell a caller how things stand. Nothing has gone wrong that an operator should hear of.
_NOT_FAILURES = (errors.RunPaused, errors.AgentStopped, errors.RunCancelled, errors.SessionError)


class Draining(KoogError):
    """The supervisor is shutting down, and takes no more runs."""


class TooManyRuns(KoogError):
    """The supervisor has as many runs as its `max_runs` allows."""


class Pool:
    def __init__(self, max_runs: int, logger: str) -> None:
        self.stop = RunHandle()
        self.on_room: Callable[[], object] = lambda: None
        self.logger = logger
        self._max_runs = max_runs
        self._tasks: set[asyncio.Task[None]] = set()
        self._live: dict[str | None, list[SupervisedRun]] = {}

    @property
    def room(self) -> int:
        return 0 if self.stop.stopping else self._max_runs - len(self._tasks)

    def runs_of(self, session: str) -> list[SupervisedRun]:
        """Return those that have not ended, the oldest first. All but one wait to be admitted."""
        return list(self._live.get(session, ()))

    def launch(self, run: SupervisedRun, work: Callable[[], Awaitable[None]]) -> SupervisedRun:
        if self.stop.stopping:
            raise Draining("The server is shutting down. Try again.")
        if not self.room:
            raise TooManyRuns(
                f"The server has {self._max_runs:,} runs in progress. Try again, or raise max_runs."
            )

        async def perform() -> None:
            await work()

        self._live.setdefault(run.session, []).append(run)
        task = asyncio.create_task(perform())
        task.add_done_callback(lambda _: self._finish(run, task))
        self._tasks.add(task)
        return run

    async def wait_for_any(self) -> bool:
        """Wait until a run ends. Return false at once if there is none."""
        if not self._tasks:
            return False
        await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def wait_for_room(self) -> None:
        while self._tasks and not self.room:
            await self.wait_for_any()

    async def drain(self, seconds: float) -> None:
        self.stop.stop()
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=seconds)
        finally:
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks)

    def log(self, run: SupervisedRun, error: Exception) -> None:
        if isinstance(error, errors.JournalMismatch) or not isinstance(error, _NOT_FAILURES):
            log_failure(self.logger, "a run failed", error, session=run.session)

    def _finish(self, run: SupervisedRun, task: asyncio.Task[None]) -> None:
        was_full = not self.room
        self._tasks.discard(task)
        self._live[run.session].remove(run)
        if not self._live[run.session]:
            del self._live[run.session]
        if task.cancelled():
            if run.outcome is None:
                run._interrupt()
        elif isinstance(error := task.exception(), Exception):
            self.log(run, error)
            run.outcome = run.outcome if run.is_interrupted else error
        run._end()
        if was_full:
            self.on_room()
