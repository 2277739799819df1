"""The clock and the randomness that a script sees. A resume shows it the same again."""

import hashlib
import secrets
import time
from datetime import UTC, datetime, tzinfo

from koog import RunContext
from koog_code._schedule import Schedule

_MAX_RANDOM_BYTES = 2**20


class World:
    def __init__(self, context: RunContext, schedule: Schedule) -> None:
        self._context = context
        self._schedule = schedule
        self._time: float | None = None
        self._seed: str | None = None

    def let_time_pass(self) -> None:
        """The clock moves only when the script has waited, or a loop would fill the journal."""
        self._time = None

    async def time(self, id: int) -> float:
        if self._time is None:
            self._time = await self._schedule.make(id, self._read_clock)
        return self._time

    async def now(self, id: int, zone: tzinfo | None = None) -> datetime:
        """The script's own zone is UTC, wherever it is resumed."""
        now = datetime.fromtimestamp(await self.time(id), zone or UTC)
        return now if zone else now.replace(tzinfo=None)

    async def random_bytes(self, id: int, count: int) -> bytes:
        if count > _MAX_RANDOM_BYTES:
            raise ValueError(f"Ask for at most {_MAX_RANDOM_BYTES:,} random bytes at a time.")
        if self._seed is None:
            self._seed = await self._schedule.make(id, self._draw_seed)
        return hashlib.shake_256(f"{self._seed} {id}".encode()).digest(count)

    async def _read_clock(self) -> float:
        return await self._context.step("clock", time.time)

    async def _draw_seed(self) -> str:
        return await self._context.step("seed", secrets.token_hex)
