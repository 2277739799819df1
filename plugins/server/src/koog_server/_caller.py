"""Who is calling."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import attrs

from koog import ConfigError

SCOPE_KEY = "koog.caller"


@attrs.frozen
class Caller:
    """The identity that a `Guard` gave to a request."""

    id: str = ""
    """Empty for the owner: the one caller of a server with one token, or with none."""

    @property
    def prefix(self) -> str:
        """What this caller's session ids start with in the store. The owner sees them all."""
        return f"{quote(self.id, safe='@', errors='surrogatepass')}/" if self.id else ""

    @classmethod
    def of(cls, scope: Mapping[str, Any]) -> Caller:
        """Return the caller of an ASGI scope or a Starlette request that passed a `Guard`."""
        caller = scope.get(SCOPE_KEY)
        if not isinstance(caller, Caller):
            raise ConfigError("This request has no caller. Wrap the application in a Guard.")
        return caller
