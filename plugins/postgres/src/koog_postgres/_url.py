"""A libpq URL with four options of our own. No error repeats it, since it may hold a password."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import attrs
import psycopg
from psycopg.conninfo import conninfo_to_dict

from koog.errors import ConfigError

_URL = re.compile(r"(?i)postgres(?:ql)?://([^@/]*@)?([^?]*)(?:\?(.*))?")
_OURS = {
    "lease": (20, 0.1, 86_400),
    "timeout": (30, 0.1, 86_400),
    "pool_size": (5, 1, 1000),
    "prepare": (0, 0, 1),
}
_DEFAULTS = {
    "fallback_application_name": "koog",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
_MALFORMED = (
    "The PostgreSQL URL is malformed or has an unknown option. Write "
    "postgresql://user:password@host:5432/database, and percent-encode any @ / % or space in "
    "the password. The options are lease, timeout, pool_size, prepare and those of libpq."
)


@attrs.frozen
class Settings:
    parameters: Mapping[str, Any] = attrs.field(repr=False)
    """What libpq connects with."""
    lease: float
    timeout: float
    pool_size: int
    prepare: bool

    @property
    def place(self) -> str:
        """The server and the database, for messages."""
        host, port, name = (self.parameters.get(key, "") for key in ("host", "port", "dbname"))
        return f"{host}{f':{port}' if port else ''}/{name}"


def parse(url: str, *, lease: float | None = None) -> Settings:
    found = isinstance(url, str) and _URL.fullmatch(url.strip())
    if not found:
        raise ConfigError(_MALFORMED)
    user, place, query = found.groups("")
    ours: dict[str, object] = {}
    theirs = []
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if name.lower() in _OURS:
            ours[name.lower()] = unquote(value)
        else:
            theirs.append(pair)
    if lease is not None:
        ours["lease"] = lease
    parameters = _libpq(f"postgresql://{user}{place}{'?' * bool(theirs)}{'&'.join(theirs)}")
    # An unescaped @ or / in a password leaves a piece of it in the host, port or database.
    if (
        parameters is None
        or "@" in place
        or not re.fullmatch(r"[0-9,]*", parameters.get("port", ""))
    ):
        raise ConfigError(_MALFORMED)
    numbers = {name: _number(name, ours) for name in _OURS}
    return Settings(
        _DEFAULTS | parameters,
        lease=numbers["lease"],
        timeout=numbers["timeout"],
        pool_size=int(numbers["pool_size"]),
        prepare=bool(numbers["prepare"]),
    )


def _libpq(url: str) -> dict[str, Any] | None:
    try:
        return None if "\0" in url else conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):  # dropped, not chained: its message quotes the URL
        return None


def _number(name: str, given: Mapping[str, Any]) -> float:
    default, least, most = _OURS[name]
    try:
        value = float(given.get(name, default))
    except (TypeError, ValueError):
        value = math.nan
    if not least <= value <= most:
        raise ConfigError(f"The PostgreSQL option {name} is a number from {least} to {most}.")
    return value
