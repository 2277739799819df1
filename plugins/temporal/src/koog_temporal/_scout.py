"""Finding what is due although Temporal was not told: a plain `send`, or that of a client who died.

One worker of a queue scouts at a time. It only rings alarms, so two at once would do no harm.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from koog import SessionBusy, get_logger
from koog.journal import Sessions
from koog_temporal._alarms import Alarms, fleet_name

POLL_SECONDS = 0.25
_TERM_SECONDS = 60.0
"""Then it claims its post anew, since a claim that never writes cannot tell that it was lost."""
_TIMER_SECONDS = 1.0
"""How long a deadline is left to the timer that Temporal most likely has for it."""
_LONGEST_QUIET_SECONDS = 60.0
_BATCH = 100


class _Quiet(NamedTuple):
    until: float
    seconds: float


class Scout:
    def __init__(self, alarms: Alarms, agent: str) -> None:
        self._alarms = alarms
        self._name = fleet_name(alarms.task_queue)
        self._agendas = [Sessions(alarms.store, name).agenda() for name in (agent, self._name)]
        self._news = asyncio.Event()
        self._rung: dict[str, _Quiet] = {}
        """A session stays due until a worker is free, and each ring is an event in its history."""
        self._is_failing = False

    async def work(self) -> None:
        """Scout, or stand by, until this is cancelled."""
        while True:
            try:
                await self._serve_a_term()
            except SessionBusy:
                await asyncio.sleep(1)
            except Exception as error:
                if not self._is_failing:  # once for each outage
                    log = get_logger("temporal")
                    log.warning("could not look for work", error=type(error).__name__)
                self._is_failing = True
                await asyncio.sleep(1)

    async def _serve_a_term(self) -> None:
        agenda = self._agendas[0]
        end = time.monotonic() + _TERM_SECONDS
        post = Sessions(self._alarms.store).hold(f"koog:{self._name}/scout")
        async with post, agenda.listen(self._news.set):
            for due in await agenda.abandoned(self._name):  # its alarm may have been terminated
                await self._alarms.ensure(due.session)
            while time.monotonic() < end:
                self._news.clear()
                await self._ring_what_is_due()
                self._is_failing = False
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._news.wait()

    async def _ring_what_is_due(self) -> None:
        now = time.monotonic()
        earlier = self._rung
        self._rung = {id: quiet for id, quiet in earlier.items() if quiet.until > now}
        for agenda in self._agendas:
            for due in await agenda.due(limit=_BATCH, skip=self._rung):
                if due.time > time.time() - _TIMER_SECONDS:
                    continue
                await self._alarms.ring(due.session)
                last = earlier.get(due.session)
                seconds = min(2 * last.seconds, _LONGEST_QUIET_SECONDS) if last else 0.5
                self._rung[due.session] = _Quiet(time.monotonic() + seconds, seconds)
