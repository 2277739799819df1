"""Finding work: the sessions that are due, and the runs that a crash left behind."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from koog import errors
from koog.journal import Agenda, Due
from koog_supervisor._log import log_failure
from koog_supervisor._run import SupervisedRun
from koog_supervisor._runs import Runs

SWEEP_SECONDS = 5.0
_SLOW_STORE_SECONDS = 3.0
_LONGEST_DELAY_SECONDS = 60.0
_PROBATION_SECONDS = 60.0
_LAST_TRY = 2
"""The kernel may set a run aside if it dies once more after this many fruitless resumes."""


class _Delay(NamedTuple):
    until: float
    seconds: float
    is_failure: bool


class Finder:
    def __init__(self, runs: Runs, poll_seconds: float) -> None:
        self._runs = runs
        self._pool = runs.pool
        self._poll_seconds = poll_seconds
        self._news = asyncio.Event()
        self._waking: set[str] = set()
        """The sessions whose wake is launched, and which the store may not show as held yet."""
        self._delays: dict[str, _Delay] = {}
        self._watchers: set[asyncio.Task[None]] = set()
        self._sweeping = asyncio.Lock()
        self._is_failing = False
        self._asking_since: float | None = None
        self._pool.on_room = self._news.set

    @property
    def is_store_answering(self) -> bool:
        since = self._asking_since
        is_slow = since is not None and time.monotonic() - since > _SLOW_STORE_SECONDS
        return not (self._is_failing or is_slow)

    async def work(self) -> None:
        """Find and launch work until this is cancelled."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_sweeping())
            if self._runs.agenda:
                tasks.create_task(self._keep_waking(self._runs.agenda))

    async def settle(self) -> None:
        await self._sweep()
        while not self._pool.stop.stopping:
            if self._runs.agenda:
                await self._wake_due(self._runs.agenda)
            if await self._pool.wait_for_any():
                continue
            now = time.monotonic()
            soon = [d.until for d in self._delays.values() if d.until > now and not d.is_failure]
            if not (soon or self._waking):
                return
            await asyncio.sleep(max(soon, default=now) - now)

    def __contains__(self, session: object) -> bool:
        """Whether a session is to be left alone for now."""
        delay = self._delays.get(str(session))
        return session in self._waking or (delay is not None and delay.until > time.monotonic())

    # Sessions that are due

    async def _keep_waking(self, agenda: Agenda) -> None:
        async with agenda.listen(self._news.set):
            while True:
                self._news.clear()
                pause = self._poll_seconds
                with self._asking_store():
                    pause = min(pause, await self._wake_due(agenda))
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._news.wait()

    async def _wake_due(self, agenda: Agenda) -> float:
        """Return how many seconds it is until the next is due."""
        for due in await agenda.due(limit=max(self._pool.room, 1), skip=self):
            if due.time > time.time():
                return due.time - time.time()
            self._wake(due)
        return self._poll_seconds

    def _wake(self, due: Due) -> SupervisedRun | None:
        if due.session in self or not self._pool.room:
            return None
        run = self._runs.wake(due)
        self._waking.add(due.session)
        watcher = asyncio.create_task(self._watch(due.session, run))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watchers.discard)
        return run

    async def _watch(self, session: str, run: SupervisedRun) -> None:
        """A session that could not be woken is still due, and must not be tried without end."""
        await run._decided.wait()
        self._waking.discard(session)
        earlier = self._delays.pop(session, None)
        if not run._is_admitted:
            is_failure = not isinstance(run.outcome, errors.NothingDue | errors.SessionBusy)
            seconds = 2 * earlier.seconds if earlier else 0.01
            if is_failure:
                seconds = min(max(seconds, 1.0), _LONGEST_DELAY_SECONDS)
            else:
                seconds = min(seconds, self._poll_seconds)
            self._delays[session] = _Delay(time.monotonic() + seconds, seconds, is_failure)
            await asyncio.sleep(min(seconds, self._poll_seconds))
        self._news.set()  # what came for it while it was left alone has rung in vain

    # Runs that were left behind

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._sweep()
            except Exception as error:
                log_failure(self._pool.logger, "could not look for unfinished runs", error)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        async with self._sweeping:
            forgotten = time.monotonic() - SWEEP_SECONDS
            self._delays = {id: d for id, d in self._delays.items() if d.until > forgotten}
            if self._runs.agenda:
                await self._recover(await self._runs.agenda.abandoned(self._runs.name))
            await self._redeem_tickets()

    async def _recover(self, abandoned: Sequence[Due]) -> None:
        """Resume crashed runs, so that one which kills the process takes no other down with it.

        Runs that died again without progress are suspects, and most are innocent. They go in waves
        that double as each survives, and one that is at its last try goes alone.
        """
        suspects = sorted([due for due in abandoned if due.crashes], key=lambda due: -due.crashes)
        for due in abandoned:
            if not due.crashes:
                await self._pool.wait_for_room()
                self._wake(due)
        size = 1
        while suspects:
            count = 1 if suspects[0].crashes >= _LAST_TRY else size
            wave = [self._wake(due) for due in suspects[:count]]
            del suspects[:count]
            size = 2 * count
            with suppress(TimeoutError):
                async with asyncio.timeout(_PROBATION_SECONDS):
                    for run in filter(None, wave):
                        await run._progressed.wait()

    async def _redeem_tickets(self) -> None:
        for ticket in await self._runs.tickets.all():
            await self._pool.wait_for_room()
            if self._pool.room and not self._pool.runs_of(ticket.session):
                self._runs.redeem(ticket)

    @contextmanager
    def _asking_store(self) -> Iterator[None]:
        self._asking_since = time.monotonic()
        try:
            yield
            self._is_failing = False
        except Exception as error:
            if not self._is_failing:  # once for each outage
                log_failure(self._pool.logger, "could not look for work", error)
            self._is_failing = True
        finally:
            self._asking_since = None
