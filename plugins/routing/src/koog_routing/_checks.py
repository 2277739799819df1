"""Checks of the numbers that set limits."""

from koog.errors import ConfigError


def check_count(name: str, value: int | None) -> None:
    if value is not None and (type(value) is not int or value < 1):
        raise ConfigError(f"{name} must be a whole number above zero, not {value!r}.")


def check_seconds(name: str, value: float | None) -> None:
    if value is not None and (type(value) not in (int, float) or not value > 0):
        raise ConfigError(f"{name} must be a number of seconds above zero, not {value!r}.")
