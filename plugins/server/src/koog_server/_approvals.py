"""The queue in which a caller with a role finds and decides calls, in every caller's sessions."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response

from koog.journal import SessionInfo
from koog_server._bodies import DECIDE, read_decisions, read_json
from koog_server._caller import Caller, owns, split_id
from koog_server._query import page_of, read_number
from koog_server._refusal import bad_request, require_index
from koog_server._responses import Json
from koog_server._runner import Runner
from koog_server._views import View, show_pending


class Approvals:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._agent = runner.agent

    async def index(self, request: Request) -> Response:
        """List the calls of one role after those of another. A cursor is `ROLE:PLACE`."""
        require_index(self._agent)
        caller = Caller.of(request)
        limit = read_number(request, "limit", 100)
        roles = sorted(caller.roles)
        place = None
        if cursor := request.query_params.get("cursor"):
            role, _, place = cursor.rpartition(":")
            if role not in roles:
                raise bad_request("cursor must be that of an earlier page.")
            roles = roles[roles.index(role) :]

        found: list[View] = []
        while roles and len(found) < limit:
            query = {"approver": roles[0], "limit": limit - len(found), "cursor": place or None}
            page = await page_of(self._agent.sessions, **query)
            for info in page.sessions:
                found += self._calls_in(info, caller, roles[0])
            place = page.cursor
            if place is None:
                del roles[0]
        return Json({"approvals": found, "cursor": f"{roles[0]}:{place or ''}" if roles else None})

    async def decide(self, request: Request) -> Response:
        body = read_json(await request.body(), DECIDE)
        decisions = read_decisions(body["decisions"])
        customer = Caller(body["caller"])
        await self._runner.decide(Caller.of(request), customer, body["session"], decisions)
        return Response(status_code=204)

    def _calls_in(self, info: SessionInfo, caller: Caller, role: str) -> list[View]:
        customer, session = split_id(info.id)
        if info.agent != self._agent.name or not owns(customer, info.id):
            return []
        calls = [x for x in info.pending if x.approver == role and caller.may_decide(x, customer)]
        return [{"caller": customer.id, "session": session, **show_pending(x)} for x in calls]
