"""A clock that a test moves."""

from __future__ import annotations

import time
from datetime import timedelta
from typing import Self

from koog import ConfigError


class Clock:
    """Inside `with`, it is the wall clock of the whole process: `time.time` and `datetime.now`.

    It keeps ticking. `asyncio.sleep` and timeouts go by another clock, and are left alone.
    """

    def __init__(self) -> None:
        import time_machine  # pytest loads this package in every run, and few need it

        self._travel = time_machine.travel(time.time(), tick=True)
        self._traveller: time_machine.Traveller | None = None

    def advance(self, duration: timedelta | float = 0, **units: float) -> None:
        """Move on by a `timedelta`, by seconds, or by units such as `days=3`."""
        if self._traveller is None:
            raise ConfigError("Enter the clock first: with Clock() as clock.")
        if not isinstance(duration, timedelta):
            duration = timedelta(seconds=duration)
        self._traveller.shift(duration + timedelta(**units))

    def __enter__(self) -> Self:
        self._traveller = self._travel.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._travel.stop()
        self._traveller = None
