"""The `requestState` that goes out with a question, and must come back with its answer.

A client may send any text there, so a state is never read as a name. Each holds a random secret,
and counts only for the caller and the call that it was given to, and for one decision.

The SDK can seal a state too, but lets it be used again, and needs a key that all replicas share.
"""

from __future__ import annotations

import hashlib
import json
import math
import secrets
import time
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from koog import KoogError
from koog.errors import SessionNotFound
from koog.journal import Sessions

MAX_OPEN_QUESTIONS = 100_000


class InvalidState(KoogError):
    """A state that is made up, used, too late, or another call's."""


def call_digest(prefix: str, name: str, arguments: Mapping[str, Any]) -> str:
    """Stand for who calls which tool with what."""
    return _digest(prefix, name, dict(arguments))


class ToolStates:
    """A served tool has no journal, so this process remembers which questions are open."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, float] = OrderedDict()
        """The deadline of each."""

    def issue(self, call: str, seconds: float | None) -> str:
        state = secrets.token_hex(16)
        self._open[_digest(state, call)] = math.inf if seconds is None else time.time() + seconds
        if len(self._open) > MAX_OPEN_QUESTIONS:
            self._open.popitem(last=False)
        return state

    def redeem(self, state: str, call: str) -> None:
        if self._open.pop(_digest(state, call), 0) < time.time():
            raise InvalidState


class AgentState:
    """The state of one call to an agent, which any process on the same store can check.

    It is a digest of the call and of the session's last entry, so a decision uses it up. A session
    without a name is named by a digest of the secret, so a state leads to no other session.
    """

    def __init__(
        self, sessions: Sessions, prefix: str, named: str | None, call: str, sent: str | None
    ) -> None:
        self._sessions = sessions
        self._call = call
        self._sent = sent
        self._secret = secrets.token_hex(16) if sent is None else sent.partition(".")[0]
        self.session = named or _digest(self._secret, call)[:24]
        """The caller's name for the session."""
        self.stored_id = prefix + self.session

    async def issue(self) -> str:
        thread = await self._sessions.info(self.stored_id)
        tail = await self._sessions.store.read(thread.id, thread.entries - 1)
        if not tail:
            raise SessionNotFound(f"Session {self.session!r} was deleted just now.")
        last = tail[-1]
        seal = _digest(self._secret, self._call, last.run, last.seq, last.time)
        return f"{self._secret}.{seal}"

    async def check(self) -> None:
        """Raise `InvalidState` if the client sent a state that does not count."""
        if self._sent is None:
            return
        try:
            expected = await self.issue()
        except SessionNotFound:
            raise InvalidState from None
        if not secrets.compare_digest(_digest(self._sent), _digest(expected)):
            raise InvalidState


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
