"""What a store adds to list, page and open long sessions quickly.

The kernel derives all of it from the journal, and a store never looks inside. *Labels* and *marks*
are numbers that stand for facts: a label is on a session ("paused"), and a mark on an entry ("uses
call id c1"). Both fit a signed 64-bit column.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import attrs

from koog._frozen import frozen
from koog.journal._entry import Entry


@frozen(kw_only=True)
class IndexUpdate:
    """What changes in the index along with some entries. What is `None` stays as it is."""

    summary: str | None = None
    labels: Mapping[int, float] = attrs.Factory(dict)
    """With a summary, all of the session's labels, each with the time that it is sorted by."""
    snapshot: str | None = None
    marks: Sequence[tuple[int, int]] = ()
    """Marks to add, each with the `seq` of its entry. One that is there already is no error."""
    taken: Sequence[int] = ()
    """The numbers of the inbox's items that the entries have taken in, and that must go."""


class IndexRow(NamedTuple):
    """One session in the index."""

    id: str
    created: float
    updated: float
    entries: int
    summary: str | None
    """`None` if entries were appended without an `IndexUpdate`."""
    alive: bool
    """Whether a live process has claimed it."""


class IndexHit(NamedTuple):
    """A session that a search found. A later search can go on from here."""

    time: float
    """That of the first label."""
    number: int
    """The session's place in the order of creation."""
    id: str


class InboxRow(NamedTuple):
    """Something that was sent to a session, and that is not in its journal yet."""

    number: int
    """It rises in the order of posting, over all sessions."""
    session: str
    queue: int
    """Stands for who should look at it. Zero, with a `due`, is for a change of the summary."""
    due: float | None
    """From when they should. `None` while it has to wait for something else."""
    text: str


class SessionIndex(ABC):
    """A store's index. `Store.delete` removes all that it has of a session, the inbox too."""

    @abstractmethod
    async def snapshot(self, session: str) -> str | None:
        """Return the session's snapshot, if it has one and still has any mark."""

    @abstractmethod
    async def find(
        self, session: str, marks: Sequence[int], *, before: int, limit: int
    ) -> list[Entry]:
        """Return the entries below `seq` `before` that have any of the marks, the newest first."""

    @abstractmethod
    async def rows(self, sessions: Sequence[str]) -> list[IndexRow]:
        """Return those of the sessions that exist, in any order."""

    @abstractmethod
    async def search(
        self,
        labels: Sequence[int],
        *,
        prefix: str,
        by_time: bool,
        after: IndexHit | None,
        limit: int,
    ) -> list[IndexHit]:
        """Return the sessions that have all of the labels, and whose ids start with `prefix`.

        They descend by time and then number, or without `by_time` by number alone, from below
        `after`. The labels of one search have the same time on any one session.
        """

    @abstractmethod
    async def outdated(self) -> list[str]:
        """Return the sessions that have no summary, or an item in queue zero."""

    @abstractmethod
    async def repair(self, session: str, entries: int, update: IndexUpdate) -> None:
        """Apply `update` without a claim, if the session still has this many entries."""

    @abstractmethod
    async def post(self, session: str, text: str, *, queue: int, due: float | None) -> None:
        """Add an item to a session's inbox, durably. This needs no claim, and no session."""

    @abstractmethod
    async def inbox(self, session: str) -> list[InboxRow]:
        """Return a session's items, the oldest first."""

    @abstractmethod
    async def due(self, queue: int, *, after: IndexHit | None, limit: int) -> list[IndexHit]:
        """Return the `due`, number and session of each item in a queue that has a `due`.

        They ascend by `due` and then number, from above `after`.
        """

    @abstractmethod
    async def refile(self, rows: Sequence[InboxRow]) -> None:
        """Give the items that have these numbers the `session`, `queue` and `due` of the rows."""

    @abstractmethod
    async def discard(self, numbers: Sequence[int]) -> None:
        """Remove these items. One that is gone already is no error."""

    async def listen(self, ring: Callable[[], None]) -> None:  # noqa: B027
        """Call `ring` whenever another process posts or refiles, until this is cancelled.

        It only shortens a delay, since callers poll as well. A store that cannot tell returns.
        """
