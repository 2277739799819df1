"""The JSON that the page asks for. It is not a public interface."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from urllib.parse import unquote

from starlette.requests import Request

from koog.journal import Sessions, Store
from koog_inspector._actions import Actions
from koog_inspector._approvals import Queue
from koog_inspector._evaluations import Evaluations
from koog_inspector._listing import Listing
from koog_inspector._model_calls import cost_json, sent
from koog_inspector._session import SessionView
from koog_inspector._standing import Standings, conversation_of
from koog_inspector._steps import Step
from koog_inspector._text import Json, key_of
from koog_inspector._timelines import Timelines
from koog_server import Caller, Refusal, read_decisions

Answer = Callable[[Request], Awaitable[Json]]


class Api:
    def __init__(self, store: Store, actions: Actions | None) -> None:
        self._actions = actions
        self._sessions = sessions = Sessions(store)
        self._standings = Standings(sessions)
        self._timelines = Timelines(sessions)
        self._listing = Listing(sessions, self._standings, self._timelines)
        self._view = SessionView(sessions, self._standings, self._timelines)
        self._queue = Queue(sessions, self._timelines)
        self._evaluations = Evaluations(sessions)

    def routes(self) -> list[tuple[str, str, Answer]]:
        return [
            ("GET", "sessions", self._list),
            ("GET", "session", self._session),
            ("GET", "step", self._step),
            ("GET", "request", self._request),
            ("GET", "matches", self._matches),
            ("GET", "approvals", self._approvals),
            ("GET", "approval-count", self._approval_count),
            ("GET", "evaluations", self._list_evaluations),
            ("GET", "evaluation", self._evaluation),
            ("POST", "resume", self._resume),
            ("POST", "fork", self._fork),
        ]

    async def _list(self, request: Request) -> Json:
        prefix, status = Caller.of(request).prefix, request.query_params.get("status", "")
        return await self._listing.search(prefix, _words(request), status, _cursor(request))

    async def _session(self, request: Request) -> Json:
        session, after = _session_of(request), _number(request, "after")
        changes = await self._view.follow(session, after, Caller.of(request))
        return {**changes, "can_act": self._actions is not None}

    async def _step(self, request: Request) -> Json:
        step = await self._step_of(request)
        cost = await asyncio.to_thread(cost_json, [step.charge]) if step.charge else None
        return {**step.detail(), "cost": cost}

    async def _request(self, request: Request) -> Json:
        entry = (await self._step_of(request)).request
        texts = entry and await sent(self._sessions, _session_of(request), entry)
        if texts is None:
            raise Refusal(404, "not_found", "That request was not kept, or has been rewound.")
        return {"texts": texts}

    async def _matches(self, request: Request) -> Json:
        steps = (await self._timelines.follow(_session_of(request))).steps.values()
        words = _words(request)
        return {"steps": [step.id for step in steps if step.kind == words or step.mentions(words)]}

    async def _approvals(self, request: Request) -> Json:
        page = await self._queue.page(Caller.of(request), _cursor(request))
        return {**page, "can_act": self._actions is not None}

    async def _approval_count(self, request: Request) -> Json:
        if not self._standings.has_index:
            return {"count": None}
        return await self._queue.count(Caller.of(request))

    async def _list_evaluations(self, request: Request) -> Json:
        _need_owner(request)
        return await self._evaluations.page(_cursor(request))

    async def _evaluation(self, request: Request) -> Json:
        _need_owner(request)
        return await self._evaluations.follow(_id_of(request), _number(request, "after"))

    async def _resume(self, request: Request) -> Json:
        actions, session = self._need_agent(), _session_of(request)
        try:
            decisions = json.loads(await request.body())
        except ValueError as error:
            raise Refusal(400, "bad_request", "The body is not JSON.") from error
        await actions.resume(Caller.of(request), session, read_decisions(decisions))
        return {}

    async def _fork(self, request: Request) -> Json:
        actions, checkpoint = self._need_agent(), _number(request, "checkpoint")
        return {"key": key_of(await actions.fork(_session_of(request), checkpoint))}

    async def _step_of(self, request: Request) -> Step:
        timeline = await self._timelines.follow(_session_of(request))
        if (step := timeline.steps.get(_number(request, "step"))) is None:
            raise Refusal(404, "not_found", "The session has no such step.")
        return step

    def _need_agent(self) -> Actions:
        if self._actions is None:
            raise Refusal(403, "read_only", "This inspector only reads. Start it with --agent.")
        return self._actions


def _need_owner(request: Request) -> None:
    if Caller.of(request).id:
        raise Refusal(403, "forbidden", "Only the inspector's owner may see evaluations.")


def _id_of(request: Request) -> str:
    try:
        return unquote(request.query_params.get("key", ""), errors="surrogatepass")
    except UnicodeDecodeError:
        return ""


def _session_of(request: Request) -> str:
    session = _id_of(request)
    if not session or not conversation_of(session).startswith(Caller.of(request).prefix):
        raise Refusal(404, "not_found", "The store has no such session.")
    return session


def _words(request: Request) -> str:
    return request.query_params.get("search", "").strip().casefold()


def _cursor(request: Request) -> str | None:
    return request.query_params.get("cursor") or None


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "0")
    if not (text.isascii() and text.isdecimal() and len(text) < 16):
        raise Refusal(400, "bad_request", f"{name} is a whole number.")
    return int(text)
