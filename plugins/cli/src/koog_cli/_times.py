"""Times, as people read and type them."""

import re
import time
from datetime import datetime, timedelta

import click

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = "a whole number and s, m (minutes), h, d or w"


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def read_age(_context: click.Context, _option: click.Parameter, text: str) -> timedelta:
    span = _as_span(text)
    if span is None:
        raise click.BadParameter(f"Give {_SPAN}, such as 90d.")
    return span


def read_moment(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> float | None:
    """Read a time from now or an ISO 8601 date, which is local unless it names a zone."""
    if text is None:
        return None
    span = _as_span(text)
    if span is not None:
        return time.time() + span.total_seconds()
    try:
        return datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError) as error:
        raise click.BadParameter(
            f"Give a date such as '2030-01-31 09:00', or a time from now: {_SPAN}, such as 2h."
        ) from error


def _as_span(text: str) -> timedelta | None:
    found = re.fullmatch(r"([0-9]{1,6}) ?([smhdw])", text.strip())
    return None if found is None else timedelta(**{_UNITS[found[2]]: int(found[1])})
