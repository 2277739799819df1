"""Tickets, which say what the index cannot: that a supervisor still owes something for a run.

A ticket is a tiny session beside the real one. It exists from a run's admission to its end, and
whoever runs it holds its claim. So a ticket that nobody holds was abandoned. There are three uses:

- On a store without an index, it is how a crashed run is found.
- It reminds a supervisor to await `on_end`, which must survive a crash too.
- The servers of release 0.1 gave every run one, and those runs must still finish.
"""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import quote

import attrs

from koog import SessionBusy
from koog.journal import HeldSession, Sessions, Store

_TYPE = "server:ticket"


@attrs.frozen
class Ticket:
    session: str
    run: str
    request_id: str | None
    is_indexed: bool = False
    """Whether the index finds the run after a crash, so that only `on_end` depends on this."""


@attrs.define
class Hold:
    """The claim on a session's ticket."""

    _held: HeldSession
    is_settled: bool = False
    """Set this to have the ticket deleted."""

    async def issue(self, ticket: Ticket) -> None:
        self._held.belong_to(ticket.session)
        await self._held.record(_TYPE, attrs.asdict(ticket))


class Tickets:
    def __init__(self, store: Store, supervisor: str, agent: str) -> None:
        self._store = store
        self._prefix = f"koog:{supervisor}-run/{_digest(agent)[:8]}/"

    async def of(self, session: str) -> Ticket | None:
        return await self._read(self._id_for(session))

    async def all(self) -> list[Ticket]:
        """Return every ticket, the oldest first."""
        page = await self._store.list(prefix=self._prefix)
        ids = [each.id for each in page.sessions]
        while page.cursor:
            page = await self._store.list(prefix=self._prefix, cursor=page.cursor)
            ids += [each.id for each in page.sessions]
        return [ticket for id in reversed(ids) if (ticket := await self._read(id))]

    async def delete(self, session: str) -> None:
        await self._store.delete(self._id_for(session))

    @asynccontextmanager
    async def hold(self, session: str, *, wait: bool = False) -> AsyncIterator[Hold]:
        """Claim the ticket, or raise `SessionBusy` unless `wait` is set."""
        id = self._id_for(session)
        async with AsyncExitStack() as stack:
            while True:
                try:
                    hold = Hold(await stack.enter_async_context(Sessions(self._store).hold(id)))
                    break
                except SessionBusy:
                    if not wait:
                        raise
                await asyncio.sleep(0.05)
            yield hold
        if hold.is_settled:
            with suppress(SessionBusy):  # the next run has it already
                await self.delete(session)

    def _id_for(self, session: str) -> str:
        return self._prefix + _digest(session)

    async def _read(self, id: str) -> Ticket | None:
        issued = await Sessions(self._store).records(id, _TYPE)
        if not issued:
            return None
        fields = dict(issued[-1].data)
        if caller := fields.pop("caller", ""):  # release 0.1 stored the two halves of the id
            prefix = quote(caller, safe="@", errors="surrogatepass")
            fields["session"] = f"{prefix}/{fields['session']}"
        return Ticket(**fields)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
