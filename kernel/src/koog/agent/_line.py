"""Waiting in line for a session, as `when_busy` asks.

A caller that has to wait posts its input to the inbox, which gives it its place and outlasts a
crash. It still runs that input itself, with its own `deps`, `output` and listeners. To tell others
so, it holds a claim on a name that is in the item. If the caller dies, the claim lapses, and the
item is a message like any other.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import takewhile

from koog._loops import uninterrupted
from koog.agent._opening import Opening
from koog.agent._options import RunOptions
from koog.errors import AgentStopped, RunCancelled, SessionBusy, StoreError
from koog.journal import SessionStatus, Store
from koog.journal import _bell as bell
from koog.journal._ids import new_id
from koog.journal._inbox import Inbox, InboxItem, ready_inputs
from koog.journal._journal import Journal
from koog.journal._log import Log
from koog.journal._marks import of_request
from koog.journal._reaching import ask_to_halt, inbox_of
from koog.journal._sorting import cancel_run
from koog.journal._writer import Writer
from koog.prompt import Message
from koog.run import RunHandle
from koog.run._emitter import Emitter
from koog.tools import to_json

_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.25


async def has_waiter(store: Store, item: InboxItem) -> bool:
    """Whether the caller who posted this message is alive, and will run it."""
    if item.kind != "message" or not item.name:
        return False
    try:
        claim = await store.claim(item.name)
    except SessionBusy:
        return True
    await claim.release()
    return False


class Place:
    """One caller's place in the line. Call `leave` whatever happens."""

    def __init__(
        self, store: Store, agent: str, input: str | Message | None, options: RunOptions
    ) -> None:
        store.session_index()
        self.request_id = options.get("request_id")
        """One is made up if the input is posted, to recognise a run that another has made of it."""
        self.item: InboxItem | None = None
        """The input as the inbox has it, once its turn has come."""
        self._store = store
        self._agent = agent
        self._input = input
        self._options = options
        self._session = options.get("session") or ""
        self._when_busy = options.get("when_busy")
        self._sign = Writer(store, f"koog:waiting/{new_id()}", lambda: None)
        self._is_posted = False
        self._must_halt = self._when_busy != "queue"

    async def wait(
        self,
        opening: Opening,
        emitter: Emitter,
        stops: tuple[RunHandle, ...],
        run_ahead: Callable[[], Awaitable[object]],
    ) -> None:
        """Return with the session claimed. `run_ahead` runs what comes first and has no caller."""
        news = asyncio.Event()
        pause = _FIRST_PAUSE_SECONDS
        with bell.listening(self._session, news.set):
            while True:
                news.clear()
                try:
                    await self._require_no_caller_ahead()
                    await opening.open(emitter, self.request_id)
                    if await self._is_our_turn(opening.journal):
                        return
                    is_busy = False
                except SessionBusy:
                    is_busy = True
                await self._post()
                await opening.start_over()
                if any(each.stopping for each in stops):
                    self._is_posted = False  # so that it stays
                    raise AgentStopped("The wait was stopped. The input stays in the inbox.")
                if is_busy:
                    await self._halt_live_run()
                    await bell.pause(news, pause)
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                else:
                    await run_ahead()

    async def leave(self) -> None:
        """Withdraw the input unless a run has taken it, since the caller knows that it failed."""
        await self._sign.close(last_work=self._withdraw)

    async def _require_no_caller_ahead(self) -> None:
        """Only the first caller in line claims the session to look, or they would starve it."""
        if not self._is_posted:
            return
        inbox, _ = await inbox_of(self._store, self._session)
        ready = ready_inputs(await inbox.items(), time.time())
        ahead = list(takewhile(lambda item: not self._is_ours(item), ready))
        if len(ahead) == len(ready):
            return  # it has been run or withdrawn, and only the journal can say which
        for item in reversed(ahead):
            if await has_waiter(self._store, item):
                raise SessionBusy

    async def _is_our_turn(self, journal: Journal) -> bool:
        """Raise `SessionBusy` if another caller comes first. Else false if something else does."""
        state = journal.state
        if self._input is None or await self._has_run(journal.past):
            return True
        if self._when_busy == "interrupt" and state.waits and not state.pending:
            cancel_run(journal)
            return False
        if self._when_busy == "queue" and state.current and state.current.is_owed:
            return False
        ready = ready_inputs(await Inbox(self._store, state.session).items(), time.time())
        self.item = next((item for item in ready if self._is_ours(item)), None)
        if self._is_posted and self.item is None:
            raise RunCancelled("The message was withdrawn from the inbox before its turn.")
        if state.is_paused or not ready or ready[0] is self.item:
            return True
        if await has_waiter(self._store, ready[0]):
            raise SessionBusy
        return False

    async def _has_run(self, past: Log) -> bool:
        marks = [] if self.request_id is None else [of_request(self.request_id)]
        return bool(await past.find(marks, limit=1))

    def _is_ours(self, item: InboxItem) -> bool:
        return item.kind == "message" and item.id == self.request_id

    async def _post(self) -> None:
        if self._is_posted or self._input is None:
            return
        await self._sign.claim()
        self.request_id = new_id() if self.request_id is None else self.request_id
        metadata = to_json(self._options.get("metadata") or {})
        name = self._sign.session
        item = InboxItem("message", name, self._input, id=self.request_id, metadata=metadata)
        inbox, agent = await inbox_of(self._store, self._session)
        self._is_posted = True
        await uninterrupted(inbox.post(item, agent or self._agent))

    async def _halt_live_run(self) -> None:
        if not self._must_halt:
            return
        inbox, _ = await inbox_of(self._store, self._session)
        log = await Log.read(self._store, inbox.session)
        if log.state.status is SessionStatus.RUNNING and not await self._has_run(log):
            await ask_to_halt(
                self._store, log.state, "stop" if self._when_busy == "steer" else "cancel"
            )
            self._must_halt = False

    async def _withdraw(self) -> None:
        if self._is_posted:
            with suppress(StoreError):  # then a supervisor gets it, or drops it as a repeat
                inbox, _ = await inbox_of(self._store, self._session)
                name = self._sign.session
                await inbox.discard([item for item in await inbox.items() if item.name == name])
