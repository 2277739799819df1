"""The open session: what is shown around its timeline."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from koog import Message
from koog.errors import SessionNotFound
from koog.journal import InboxItem, SessionInfo, Sessions
from koog_inspector._approvals import askers_in, cards
from koog_inspector._evaluations import evaluation_of
from koog_inspector._model_calls import cost_json
from koog_inspector._recent import Recent
from koog_inspector._standing import Standings, conversation_of, is_evaluation
from koog_inspector._text import Json, as_text, explain, link_to, preview_of
from koog_inspector._timeline import Timeline
from koog_inspector._timelines import Timelines
from koog_server import Caller


class SessionView:
    def __init__(self, sessions: Sessions, standings: Standings, timelines: Timelines) -> None:
        self._sessions = sessions
        self._standings = standings
        self._timelines = timelines
        self._totals = Recent[Json](100)

    async def follow(self, session: str, after: int, caller: Caller) -> Json:
        """Return how the session stands, and the steps and runs that changed after an entry."""
        # In this order, so that the steps are never older than the status.
        info = await self._sessions.info(session, follow=False)
        timeline = await self._timelines.follow(session)
        changes = timeline.since(after)
        summary = {
            "entries": timeline.count,
            "agent": info.agent,
            "pending": cards(info, askers_in(timeline, info), caller),
            "signals": info.signals,
            "wake_at": info.wake_at,
            "is_alive": info.alive,
            "is_supervised": info.supervisor is not None,
            "is_call": conversation_of(session) != session,
            "is_evaluation": is_evaluation(info),
            "evaluation": evaluation_of(info),
            "inbox": await self._inbox(info),
            "background": await self._background(info, timeline),
        }
        summary |= await self._standings.row(info) | await self._totals_of(info)
        return {"session": summary, **changes}

    async def _totals_of(self, info: SessionInfo) -> Json:
        if known := self._totals.get(info):
            return known
        session = await self._sessions.get(info.id, follow=False)
        parent = session.parent_thread_id
        totals = {
            "error": session.error and explain(session.error),
            "input_tokens": session.usage.input_tokens,
            "output_tokens": session.usage.output_tokens,
            "cost": await asyncio.to_thread(cost_json, session.charges),
            "parent": parent and link_to(parent),
        }
        return self._totals.put(info, totals)

    async def _inbox(self, info: SessionInfo) -> list[Json]:
        if not self._standings.has_index or info.moved_to:
            return []
        return [_item(each) for each in await self._sessions.inbox(info.id)]

    async def _background(self, info: SessionInfo, timeline: Timeline) -> list[Json]:
        calls = []
        for id, session in info.background.items():
            with suppress(SessionNotFound):  # it is being made
                row = await self._standings.row(await self._sessions.info(session))
                calls.append(row | {"tool": timeline.calls.name_of(id)})
        return calls


def _item(item: InboxItem) -> Json:
    value = item.value.text if isinstance(item.value, Message) else item.value
    text = {"message": value, "signal": f"{item.name} {as_text(value, None)}"}.get(item.kind)
    preview = "A background call has ended." if text is None else preview_of(text)
    return {"kind": item.kind, "preview": preview, "at": item.at}
