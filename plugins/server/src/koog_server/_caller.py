"""Who is calling."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

import attrs

from koog import ConfigError, PendingCall
from koog_server._refusal import Refusal

SCOPE_KEY = "koog.caller"
MAX_ID = 200


def as_set(names: str | Iterable[str]) -> frozenset[str]:
    return frozenset([names] if isinstance(names, str) else names)


@attrs.frozen
class Caller:
    """The identity that a `Guard` gave to a request."""

    id: str = ""
    """Empty for the owner: the one caller of a server with one token, or with none."""
    roles: frozenset[str] = attrs.field(default=frozenset(), converter=as_set, kw_only=True)
    """What it is besides a customer, such as the `approver` that a tool names."""

    @property
    def prefix(self) -> str:
        """What this caller's session ids start with in the store. The owner has no prefix."""
        return f"{quote(self.id, safe='@', errors='surrogatepass')}/" if self.id else ""

    def session(self, id: str) -> str:
        """Return the store's id for the session that this caller calls `id`."""
        if not is_session_id(id):
            rule = f"1 to {MAX_ID} printable characters, with no slash and not only dots"
            raise Refusal(400, "bad_request", f"A session id has {rule}.")
        return self.prefix + id

    def may_decide(self, call: PendingCall, customer: Caller) -> bool:
        """Whether it may decide a call in one of `customer`'s sessions.

        A call that names an approver is for those with that role, and never for its own customer.
        Any other call is for its customer alone.
        """
        if call.approver:
            return call.approver in self.roles and self.id != customer.id
        return self.id == customer.id

    @classmethod
    def of(cls, scope: Mapping[str, Any]) -> Caller:
        """Return the caller of an ASGI scope or a Starlette request that passed a `Guard`."""
        caller = scope.get(SCOPE_KEY)
        if not isinstance(caller, Caller):
            raise ConfigError("This request has no caller. Wrap the application in a Guard.")
        return caller


def is_session_id(id: str) -> bool:
    """Without a slash, an id cannot reach into another caller's prefix, or the server's own."""
    thread = len(id.rpartition("~")[2]) + 1 if "~" in id else 0  # a fork's id is longer
    is_short = len(id) - min(thread, 17) <= MAX_ID
    return is_short and id.isprintable() and "/" not in id and bool(id.strip("."))


def split_id(stored: str) -> tuple[Caller, str]:
    """Return whose session this is, and what they call it. `Caller.session` is the way back."""
    prefix, slash, session = stored.partition("/")
    if not slash:
        return Caller(), stored
    try:
        return Caller(unquote(prefix, errors="surrogatepass")), session
    except UnicodeDecodeError:  # no caller has this prefix, but the owner's code may use any
        return Caller(prefix), session


def owns(caller: Caller, stored: str) -> bool:
    """Whether the caller has a name for this id of the store."""
    return stored.startswith(caller.prefix) and is_session_id(stored.removeprefix(caller.prefix))
