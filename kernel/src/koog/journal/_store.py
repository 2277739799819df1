"""The contract of a store. `koog-testing` has a suite that checks it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import attrs

from koog.journal._entry import Entry


@attrs.frozen
class SessionInfo:
    """What a store knows of a session without reading it."""

    id: str
    created: float
    """The time of its first entry."""
    updated: float
    """The time of its last entry."""
    entries: int


@attrs.frozen
class SessionPage:
    """Some sessions, and the cursor of the next page if there is one."""

    sessions: Sequence[SessionInfo]
    cursor: str | None = None


class Claim(ABC):
    """The right to write to one session. It lapses when its owner dies."""

    token: int
    """A fencing token, higher than that of every earlier claim that wrote to the session."""

    @abstractmethod
    async def append(self, entries: Sequence[Entry]) -> None:
        """Store all of the entries durably, or none.

        Raises `ClaimLost` if the claim was released or taken over, and `StoreError` if the write
        fails or the entries do not continue the session's sequence.
        """

    @abstractmethod
    async def release(self) -> None:
        """Give the session up. Doing so twice, or after losing it, does nothing."""


class Store(ABC):
    """Keeps journals. A session id is any text, and a session exists once it has an entry.

    A store works from any event loop, never blocks one, and raises `StoreError` when it fails.
    """

    @abstractmethod
    async def claim(self, session: str) -> Claim:
        """Become the session's one owner, or raise `SessionBusy` at once."""

    @abstractmethod
    async def read(self, session: str, after: int = 0) -> list[Entry]:
        """Return the entries whose `seq` is above `after`, in order. This needs no claim."""

    @abstractmethod
    async def list(
        self, *, limit: int = 100, cursor: str | None = None, prefix: str = ""
    ) -> SessionPage:
        """Return the sessions whose ids start with `prefix`, the last to be created first."""

    @abstractmethod
    async def delete(self, session: str) -> bool:
        """Remove a session and say whether it existed, or raise `SessionBusy` if it is claimed."""

    async def require_existing(self) -> None:  # noqa: B027
        """Raise `StoreError` if there is no store at this address, and create nothing.

        Commands that only look at sessions call it first, so that a mistyped address is reported.
        """

    async def aclose(self) -> None:  # noqa: B027
        """Close connections. The store opens new ones if it is used again."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
