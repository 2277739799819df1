"""The part of `Sessions` that reaches a session through its inbox."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from koog._support import as_seconds, require
from koog.errors import ConfigError
from koog.journal import _reaching as reaching
from koog.journal._agenda import Agenda
from koog.journal._ids import new_id
from koog.journal._inbox import InboxItem
from koog.journal._run_record import as_message
from koog.journal._store import Store
from koog.journal._writer import check_session_id
from koog.prompt import pair_calls
from koog.prompt._input import Input, as_input
from koog.tools import to_json


class Mail:
    """These work from any process, and raise `UnsupportedError` on a store without an index."""

    def __init__(self, store: Store, agent: str) -> None:
        self.store = store
        self._agent = agent

    async def send(
        self,
        session: str,
        input: Input,
        *,
        at: datetime | timedelta | float | None = None,
        request_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> str:
        """Store a message for a supervisor to run once the session is free, and return its id.

        Args:
            session: The conversation to continue or begin.
            input: Text, a `Message`, or a list of text and attachments.
            at: Not before this: a `datetime`, a time from now, or seconds since the epoch.
            request_id: Its id. A message whose id the session has seen is dropped.
            metadata: JSON to merge into the session's metadata when it runs.
        """
        message = as_input(input)
        if not pair_calls([as_message(message)]):
            raise ConfigError("The input is empty. Give the model something to answer.")
        require(metadata, Mapping | None, "metadata")
        values = to_json(metadata or {})
        item = InboxItem("message", "", message, id=_id(request_id), at=_time(at), metadata=values)
        return await self._deliver(session, item, request_id)

    async def signal(
        self, session: str, name: str, value: Any = None, *, request_id: str | None = None
    ) -> str:
        """Store a signal for one `wait_for` of that name, now or later, and return its id.

        One whose `request_id` the session has seen is dropped. This raises `SessionNotFound`.
        """
        require(name, str, "A signal's name")
        item = InboxItem("signal", name, to_json(value), id=_id(request_id))
        return await self._deliver(session, item, request_id)

    async def cancel(self, session: str, *, request_id: str | None = None) -> bool:
        """Cancel the run that is going on, paused or crashed, and say whether there was one.

        Its pending calls are denied. Messages in the inbox and background calls stay. With
        `request_id`, no other request's run is cancelled.
        """
        return await reaching.cancel(self.store, check_session_id(session), request_id)

    async def inbox(self, session: str) -> list[InboxItem]:
        """Return the messages, signals and background outcomes that wait, the oldest first."""
        inbox, _ = await reaching.inbox_of(self.store, check_session_id(session))
        return [x for x in await inbox.items() if x.kind in ("message", "signal", "outcome")]

    async def withdraw(self, session: str, id: str) -> bool:
        """Remove a message or a signal from the inbox, and say whether it was still there.

        A run that is starting with it at this very moment goes on.
        """
        inbox, _ = await reaching.inbox_of(self.store, check_session_id(session))
        found = [x for x in await inbox.items() if x.id == id and x.kind in ("message", "signal")]
        await inbox.discard(found)
        return bool(found)

    def agenda(self) -> Agenda:
        """Return what the agent's supervisors have to do. Only a supervisor needs it."""
        return Agenda(self.store, self._agent)

    async def _deliver(self, session: str, item: InboxItem, request_id: str | None) -> str:
        await reaching.deliver(
            self.store,
            check_session_id(session),
            item,
            agent=self._agent,
            may_be_repeat=request_id is not None,
        )
        return item.id


def _id(request_id: str | None) -> str:
    require(request_id, str | None, "request_id")
    return new_id() if request_id is None else request_id


def _time(at: datetime | timedelta | float | None) -> float | None:
    if at is None:
        return None
    if isinstance(at, datetime):
        return at.timestamp()  # without a zone it is local time, as everywhere in Python
    if isinstance(at, timedelta):
        return time.time() + as_seconds(at, "at")
    require(at, int | float, "at, a datetime,")
    as_seconds(at - time.time(), "The time until at")
    return float(at)
