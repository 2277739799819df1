"""Tickets, which tell a server what runs it still owes.

A ticket is a tiny session beside the real one. It exists from a run's admission to its end, and
whoever runs it holds its claim. So a ticket that nobody holds is a run to resume, and finding
those takes no longer as finished sessions pile up.
"""

from __future__ import annotations

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import attrs

from koog import SessionBusy
from koog.journal import HeldSession, Sessions, Store

_TYPE = "server:ticket"


@attrs.frozen
class Ticket:
    caller: str
    session: str
    run: str
    request_id: str | None


@attrs.define
class Hold:
    """The claim on a session's ticket."""

    _held: HeldSession
    ticket: Ticket | None
    """The one that was there when the claim was taken."""
    is_settled: bool = False
    """Set this to have the ticket deleted."""

    async def issue(self, ticket: Ticket, session: str) -> None:
        self._held.belong_to(session)
        await self._held.record(_TYPE, attrs.asdict(ticket))


class Tickets:
    def __init__(self, store: Store, protocol: str, agent: str) -> None:
        self._store = store
        self._prefix = f"koog:{protocol}-run/{_digest(agent)[:8]}/"

    def id_for(self, session: str) -> str:
        return self._prefix + _digest(session)

    async def read(self, id: str) -> Ticket | None:
        issued = await Sessions(self._store).records(id, _TYPE)
        return Ticket(**issued[-1].data) if issued else None

    async def delete(self, id: str) -> None:
        await self._store.delete(id)

    async def ids(self) -> list[str]:
        page = await self._store.list(prefix=self._prefix)
        found = [each.id for each in page.sessions]
        while page.cursor:
            page = await self._store.list(prefix=self._prefix, cursor=page.cursor)
            found += [each.id for each in page.sessions]
        return found[::-1]

    @asynccontextmanager
    async def hold(self, id: str) -> AsyncIterator[Hold]:
        async with Sessions(self._store).hold(id) as held:
            hold = Hold(held, await self.read(id))
            yield hold
        if hold.is_settled:
            with suppress(SessionBusy):  # the next run has it already
                await self.delete(id)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
