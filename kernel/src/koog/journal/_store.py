"""The contract of a store. `koog-testing` has a suite that checks it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs

from koog._frozen import frozen
from koog.errors import UnsupportedError
from koog.journal._entry import Entry
from koog.journal._index import IndexUpdate, SessionIndex
from koog.journal._session import TITLE_KEY, text_in
from koog.journal._status import SessionStatus
from koog.prompt import Usage
from koog.prompt._pending import PendingCall


@frozen
class SessionInfo:
    """How a session stands. A store gives the first four fields, and its index the others."""

    id: str
    created: float
    """The time of its first entry."""
    updated: float
    """The time of its last entry."""
    entries: int
    status: SessionStatus | None = attrs.field(default=None, kw_only=True, eq=False)
    """`None` if the store has no index, or the session is damaged."""
    agent: str = attrs.field(default="", kw_only=True, eq=False)
    """The name of the agent that ran last."""
    metadata: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True, eq=False)
    pending: tuple[PendingCall, ...] = attrs.field(default=(), kw_only=True, eq=False)
    """The calls that wait for a decision, those in the background too."""
    background: Mapping[str, str] = attrs.field(factory=dict, kw_only=True, eq=False)
    """By call id, the sessions of its background calls whose outcome has not come back."""
    request_id: str | None = attrs.field(default=None, kw_only=True, eq=False)
    started: float | None = attrs.field(default=None, kw_only=True, eq=False)
    """With `request_id`, of its last run."""
    supervisor: str | None = attrs.field(default=None, kw_only=True, eq=False)
    """The name of the supervisor that must see its unfinished run through. It may be empty."""
    signals: tuple[str, ...] = attrs.field(default=(), kw_only=True, eq=False)
    """The names of those that its run waits for."""
    usage: Usage = attrs.field(factory=Usage, kw_only=True, eq=False)
    """As of the end of the last run, or the start of one that is going on."""
    wake_at: float | None = attrs.field(default=None, kw_only=True, eq=False)
    """When a run that waits is due to go on."""
    alive: bool | None = attrs.field(default=None, kw_only=True, eq=False)
    """Whether a live process holds it. A run that is `running` and not alive has crashed."""
    moved_to: str | None = attrs.field(default=None, kw_only=True, eq=False)
    """The thread that it was compacted into, which now has its usage."""

    @property
    def title(self) -> str | None:
        """The first human input, in 50 characters at most, unless the metadata sets another."""
        return text_in(self.metadata, TITLE_KEY)


@frozen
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

    def stage_index_update(self, update: IndexUpdate) -> None:  # noqa: B027
        """Have the next `append` make this change too, in its transaction.

        Only a store with an index needs it. There, an `append` that has none removes the session's
        summary, so that the kernel makes it again.
        """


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

    def session_index(self) -> SessionIndex:
        """Return the store's index. Without one, agents run as well, but read sessions whole."""
        raise UnsupportedError(
            f"{type(self).__name__} has no index of its sessions, which this needs. Add "
            "Store.session_index and Claim.stage_index_update to it, or use another store."
        )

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
