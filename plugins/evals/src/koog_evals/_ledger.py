"""An evaluation's record in its store. docs/evals.md describes it, and others read it."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from koog import ConfigError, SessionBusy
from koog.journal import HeldSession, Sessions
from koog_evals._report import Report
from koog_evals._result import Result

_PREFIX = "koog:evals/"
_START = "evals:start"
_RESULT = "evals:result"
_END = "evals:end"


class Ledger:
    """The record of an evaluation that this process holds."""

    def __init__(self, id: str, held: HeldSession, earlier: list[Result], *, is_new: bool) -> None:
        self.id = id
        self.earlier = earlier
        """The scores from before it was cut off. An error is tried again."""
        self.is_new = is_new
        self._held = held

    async def add(self, result: Result) -> None:
        await self._held.record(_RESULT, result._to_json())

    async def end(self, report: Report) -> None:
        await self._held.record(_END, report._summary())


@asynccontextmanager
async def open_ledger(
    sessions: Sessions, start: Mapping[str, Any], fingerprint: str, resume: bool | str
) -> AsyncIterator[Ledger]:
    """Hold the evaluation that is to go on, or a new one.

    Args:
        sessions: Where it is kept.
        start: The data of its first entry.
        fingerprint: A digest of the cases and the agents. An id starts with it.
        resume: An id, or whether to look for an unfinished evaluation with that fingerprint.
    """
    id = None
    if isinstance(resume, str):
        id = await _named(sessions, resume, start)
    elif resume:
        id = await _unfinished(sessions, fingerprint)
    is_new = id is None
    id = id or f"{fingerprint}-{secrets.token_hex(3)}"

    async with AsyncExitStack() as stack:
        try:
            held = await stack.enter_async_context(sessions.hold(_PREFIX + id))
        except SessionBusy:
            raise SessionBusy(
                f"Evaluation {id} is running elsewhere. Wait for it, or start another with --fresh."
            ) from None
        if is_new:
            await held.record(_START, start)
        stored = [Result._from_json(e.data) for e in await sessions.records(_PREFIX + id, _RESULT)]
        yield Ledger(id, held, [each for each in stored if each.status != "error"], is_new=is_new)


async def _unfinished(sessions: Sessions, fingerprint: str) -> str | None:
    page = await sessions.list(prefix=f"{_PREFIX}{fingerprint}-", limit=1)
    for newest in page.sessions:
        endings = await sessions.records(newest.id, _END)
        if not endings or endings[-1].data["status"] == "error":
            return newest.id.removeprefix(_PREFIX)
    return None


async def _named(sessions: Sessions, id: str, start: Mapping[str, Any]) -> str:
    starts = await sessions.records(_PREFIX + id, _START)
    if not starts:
        raise ConfigError(f"The store has no evaluation {id!r}. Check the id and the store.")
    if starts[0].data["plan"] != start["plan"]:
        raise ConfigError(
            f"Evaluation {id} had other cases, repeats or allowed tools, or another number of "
            "agents. Give it the same again, or start a new one."
        )
    return id
