"""The routes that reach a session through its inbox: messages and signals."""

from __future__ import annotations

from collections.abc import Awaitable, Collection, Mapping
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

import koog.errors as errors
from koog import AIAgent
from koog.journal import InboxItem, SessionInfo
from koog_server._bodies import LEAVE, SIGNAL, SIGNAL_TO, read_input, read_json
from koog_server._caller import Caller
from koog_server._query import address
from koog_server._refusal import Refusal, bad_request, forbidden, require_index
from koog_server._responses import Json
from koog_server._views import show_item


class Inbox:
    def __init__(
        self, agent: AIAgent, *, caller_signals: Collection[str], signal_roles: Mapping[str, str]
    ) -> None:
        self._agent = agent
        self._sessions = agent.sessions
        self._caller_signals = caller_signals
        self._signal_roles = signal_roles

    async def index(self, request: Request) -> Response:
        info = await self._find(*address(request))
        items = await self._sessions.inbox(info.id)
        return Json({"items": [show_item(item) for item in items if self._is_callers(item)]})

    async def send(self, request: Request) -> Response:
        body = read_json(await request.body(), LEAVE)
        info = await self._find(*address(request))
        options = {"at": body.get("at"), "request_id": body.get("request_id")}
        return await _stored(self._sessions.send(info.id, read_input(body), **options))

    async def withdraw(self, request: Request) -> Response:
        info = await self._find(*address(request))
        id = request.path_params["item"]
        # A caller chooses its messages' ids, and could give one that of another's signal.
        same = [item for item in await self._sessions.inbox(info.id) if item.id == id]
        is_callers = bool(same) and all(map(self._is_callers, same))
        if not (is_callers and await self._sessions.withdraw(info.id, id)):
            raise Refusal(404, "not_found", "The inbox has no such item. A run may have taken it.")
        return Response(status_code=204)

    async def signal_own(self, request: Request) -> Response:
        body = read_json(await request.body(), SIGNAL)
        info = await self._find(*address(request))
        if body["name"] not in self._caller_signals:
            allowed = ", ".join(sorted(self._caller_signals)) or "none"
            raise forbidden(f"The signals that caller_signals lets callers send are: {allowed}.")
        if id := body.get("request_id"):
            # Or a customer could use up the id of a signal that is yet to come from elsewhere.
            body["request_id"] = f"caller:{id}"
        return await self._signal(info, body)

    async def signal_other(self, request: Request) -> Response:
        body = read_json(await request.body(), SIGNAL_TO)
        caller = Caller.of(request)
        customer = Caller(body["caller"])
        has_role = self._signal_roles.get(body["name"]) in caller.roles
        if has_role and caller.id != customer.id:
            with suppress(errors.SessionNotFound):
                info = await self._find(customer, body["session"])
                if info.agent == self._agent.name:  # a role here says nothing of other agents
                    return await self._signal(info, body)
        # One answer for every cause, so that it tells nobody which sessions exist.
        text = "There is no such session, or signal_roles does not let you send a signal so named."
        raise Refusal(404, "not_found", text)

    async def _signal(self, info: SessionInfo, body: Mapping[str, Any]) -> Response:
        signal = info.id, body["name"], body.get("value")
        return await _stored(self._sessions.signal(*signal, request_id=body.get("request_id")))

    async def _find(self, caller: Caller, session: str) -> SessionInfo:
        require_index(self._agent)
        return await self._sessions.info(caller.session(session))

    def _is_callers(self, item: InboxItem) -> bool:
        """A caller sees, and can take back, only the kinds of item that it can send."""
        if item.kind == "signal":
            return item.name in self._caller_signals
        return item.kind == "message" and not getattr(item.value, "is_note", False)


async def _stored(delivery: Awaitable[str]) -> Response:
    try:
        return Json({"id": await delivery}, 202)
    except errors.SessionBusy as error:
        text = "The session's inbox is full. Try again when it has run some, or withdraw some."
        raise Refusal(429, "inbox_full", text) from error
    except (errors.ConfigError, errors.ValidationError) as error:
        text = "That cannot be stored. Send plain JSON under 32 MB, and at in seconds since 1970."
        raise bad_request(text) from error
