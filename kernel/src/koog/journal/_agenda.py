"""Finding the sessions of one agent that need a supervisor."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import chain, zip_longest
from typing import TypeAlias

from koog._frozen import frozen
from koog.errors import FormatError
from koog.journal import _bell as bell
from koog.journal._catalog import catch_up, describe
from koog.journal._due import AT_ONCE, due_time
from koog.journal._ids import owner_of
from koog.journal._inbox import halt_queue_of, queue_of
from koog.journal._index import IndexHit
from koog.journal._log import Log
from koog.journal._store import Store
from koog.journal._summary import due_label, owed_label

_PAGE = 100
_Source: TypeAlias = Callable[[IndexHit | None, int], Awaitable[list[IndexHit]]]
"""Gives so many hits after this one, the earliest first."""


@frozen
class Due:
    """A session to pass to `AIAgent.wake`."""

    session: str
    time: float = AT_ONCE
    """From when on."""
    crashes: int = 0
    """How often in a row its run was resumed, and died without having finished any work."""

    @property
    def conversation(self) -> str:
        """The session that its `deps` are for. A background call's own session is not that."""
        return owner_of(self.session) or self.session


class Agenda:
    """What the supervisors of an agent have to do. `agent.sessions.agenda()` gives it."""

    def __init__(self, store: Store, agent: str) -> None:
        self._store = store
        self._index = store.session_index()
        self._agent = agent

    async def due(self, *, limit: int, skip: Container[str] = ()) -> list[Due]:
        """Return up to `limit` free sessions that are due now, and then the next one to be, if any.

        The cost does not depend on how many sessions wait for something else.
        """
        queues = queue_of(self._agent), halt_queue_of(self._agent)
        sources: list[_Source] = [self._deadlines, *[partial(self._items, q) for q in queues]]
        now = time.time()
        found = [await self._scan(source, now, limit, skip) for source in sources]
        # The sources take turns, so that a flood of messages holds up no deadline.
        mixed = list(filter(None, chain.from_iterable(zip_longest(*found))))
        ready = {each.session: each for each in mixed if each.time <= now}
        later = sorted([each for each in mixed if each.time > now], key=lambda each: each.time)
        return [*list(ready.values())[:limit], *later[:1]]

    async def abandoned(self, supervisor: str = "") -> list[Due]:
        """Return the sessions whose run a supervisor began, and which nobody holds now.

        A supervisor that has a name leaves alone the runs of those that have another.
        """
        await catch_up(self._store)
        label = owed_label(self._agent)
        found = []
        after = None
        while hits := await self._index.search(
            [label], prefix="", by_time=False, after=after, limit=5 * _PAGE
        ):
            after = hits[-1]
            for info in await describe(self._store, [hit.id for hit in hits]):
                if not info.alive and (not supervisor or info.supervisor in ("", supervisor)):
                    found.append(Due(info.id, crashes=await self._crashes(info.id)))
        return found[::-1]

    async def of(self, session: str) -> list[Due]:
        """Return when a conversation and its background calls are due, whoever holds them."""
        log = await Log.read(self._store, session)
        if log.state.redirect is not None:
            stray = [Due(session)] if await self._index.inbox(session) else []
            return stray + await self.of(log.state.redirect)
        times = [due_time(log.state), *[row.due for row in await self._index.inbox(session)]]
        run = log.state.current
        crashes = 0
        if run and run.is_owed:
            times.append(AT_ONCE)
            crashes = run.fruitless_resumes
        known = [each for each in times if each is not None]
        found = [Due(session, min(known), crashes)] if known else []
        for call in log.state.background.values():
            found += await self.of(call.session)
        return found

    @asynccontextmanager
    async def listen(self, ring: Callable[[], None]) -> AsyncIterator[None]:
        """Have `ring` called when there may be new work. Not every store tells, so poll as well."""
        listening = asyncio.create_task(self._index.listen(ring))
        try:
            with bell.listening(None, ring):
                yield
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)

    async def _scan(
        self, source: _Source, now: float, limit: int, skip: Container[str]
    ) -> list[Due]:
        found: list[Due] = []
        after = None
        size = 4  # an idle supervisor asks often, and needs only the first
        while True:
            hits = await source(after, size)
            ready = [hit for hit in hits if hit.time <= now]
            found += await self._free([hit for hit in ready if hit.id not in skip])
            if len(ready) < len(hits):
                return [*found, Due(hits[len(ready)].id, hits[len(ready)].time)]
            if len(hits) < size or len(found) >= limit:
                return found
            after = hits[-1]
            size = _PAGE

    async def _free(self, hits: Sequence[IndexHit]) -> list[Due]:
        """A run that has crashed comes before its session's inbox, and `abandoned` finds it."""
        if not hits:
            return []
        infos = await describe(self._store, list({hit.id for hit in hits}))
        held = {info.id for info in infos if info.alive or info.supervisor is not None}
        return [Due(hit.id, hit.time) for hit in hits if hit.id not in held]

    async def _deadlines(self, after: IndexHit | None, limit: int) -> list[IndexHit]:
        label = due_label(self._agent)
        start = after and after._replace(time=-after.time)
        hits = await self._index.search([label], prefix="", by_time=True, after=start, limit=limit)
        return [hit._replace(time=-hit.time) for hit in hits]

    async def _items(self, queue: int, after: IndexHit | None, limit: int) -> list[IndexHit]:
        return await self._index.due(queue, after=after, limit=limit)

    async def _crashes(self, session: str) -> int:
        try:
            run = (await Log.read(self._store, session)).state.current
        except FormatError:
            return 0  # waking it reports the damage, and the others go on
        return run.fruitless_resumes if run else 0
