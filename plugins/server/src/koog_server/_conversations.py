"""The routes that find, read, change and remove a caller's conversations."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response

import koog.errors as errors
from koog import Message, SessionStatus
from koog_server import _removal as removal
from koog_server import _views as views
from koog_server._bodies import PRUNE, REWIND, UPDATE, read_json
from koog_server._caller import Caller, owns
from koog_server._query import address, page_of, read_choice, read_number, read_where
from koog_server._refusal import Refusal, bad_request, forbidden, require_index
from koog_server._responses import Json
from koog_server._runner import Runner

ORDERS = ["created", "updated"]
STATUSES = [status.value for status in SessionStatus]
MAX_UPDATE_BYTES = 16_384
MAX_REQUESTS = 100


class Conversations:
    def __init__(
        self, runner: Runner, *, keys: Collection[str], show_prompts: bool, may_undo: bool
    ) -> None:
        self._runner = runner
        self._sessions = runner.agent.sessions
        self._keys = keys
        """The metadata that callers may see, set and filter by."""
        self._show_prompts = show_prompts
        self._may_undo = may_undo
        self._visibility = runner.visibility

    async def index(self, request: Request) -> Response:
        caller = Caller.of(request)
        limit = read_number(request, "limit", 100)
        order = read_choice(request, "order", ORDERS) or "created"
        status = read_choice(request, "status", STATUSES)
        where = read_where(request)
        self._check_keys(where)  # a filter on a hidden key would give its value away
        if order != "created" or status or where:
            require_index(self._runner.agent)

        filters = {"prefix": caller.prefix, "order": order, "status": status, "where": where}
        cursor = request.query_params.get("cursor") or None
        found: list[views.View] = []
        while len(found) < limit:
            page = await page_of(self._sessions, limit=limit - len(found), cursor=cursor, **filters)
            own = [each for each in page.sessions if owns(caller, each.id)]
            found += [views.show_info(each, caller, self._keys, self._visibility) for each in own]
            cursor = page.cursor
            if cursor is None:
                break
        return Json({"sessions": found, "cursor": cursor})

    async def read(self, request: Request) -> Response:
        caller, session = address(request)
        found = await self._sessions.get(caller.session(session))
        info = await self._sessions.info(found.id)
        return Json(views.show_session(found, info, caller, self._visibility))

    async def cancel(self, request: Request) -> Response:
        with_messages = read_choice(request, "messages", ["true", "false"]) != "false"
        if not with_messages:
            require_index(self._runner.agent)
        await self._runner.cancel(*address(request))
        return await (self.read if with_messages else self.info)(request)

    async def info(self, request: Request) -> Response:
        info = await self._sessions.info(self._stored_id(request))
        return Json(views.show_info(info, Caller.of(request), self._keys, self._visibility))

    async def update(self, request: Request) -> Response:
        stored = self._stored_id(request)
        metadata = read_json(await request.body(), UPDATE)["metadata"]
        self._check_keys(metadata)
        if len(json.dumps(metadata)) > MAX_UPDATE_BYTES:
            text = f"An update holds at most {MAX_UPDATE_BYTES:,} bytes of metadata. Send less."
            raise Refusal(413, "too_large", text)
        try:
            await self._sessions.update(stored, metadata)
        except (errors.ConfigError, errors.ValidationError) as error:
            raise bad_request("That metadata cannot be stored. Send plain JSON.") from error
        return await self.info(request)

    async def history(self, request: Request) -> Response:
        stored = self._stored_id(request)
        limit = read_number(request, "limit", 50)
        before = request.query_params.get("before") or None
        messages = await self._history(stored, limit, before)
        # Results are put in the order of their calls, so the first need not be the oldest.
        oldest = min(messages, key=lambda message: message.time or 0, default=None)
        cursor = oldest.id if oldest and len(messages) == limit else None
        return Json({"messages": views.show_messages(messages, self._visibility), "before": cursor})

    async def rewind(self, request: Request) -> Response:
        stored = self._stored_id(request)
        body = read_json(await request.body(), REWIND)
        await self._history(stored, 1, body["before"])  # an unknown id gets 404
        undo = bool(body.get("undo"))
        if undo and not self._may_undo:
            raise forbidden("Callers may not undo calls. The option is caller_undo.")
        try:
            lasting = await self._runner.rewind(*address(request), body["before"], undo=undo)
        except (errors.SessionBusy, errors.SessionNotFound):
            raise
        except errors.SessionError as error:
            text = (
                "That message is a tool's result, is already rewound, or is from before the "
                "conversation moved to a new thread. Choose an input or a reply."
            )
            raise Refusal(409, "not_rewindable", text) from error
        return Json({"not_undone": [views.show_not_undone(call) for call in lasting]})

    async def requests(self, request: Request) -> Response:
        stored = self._stored_id(request)
        limit = read_number(request, "limit", 20, MAX_REQUESTS)
        before = read_number(request, "before", 2**31, 2**31)
        numbered = list(enumerate(await self._sessions.requests(stored), 1))
        page = numbered[: before - 1][-limit:]
        shown = [
            views.show_request(*each, self._visibility, whole=self._show_prompts) for each in page
        ]
        first = page[0][0] if page else 1
        return Json({"requests": shown, "before": first if first > 1 else None})

    async def delete(self, request: Request) -> Response:
        caller, session = address(request)
        await removal.erase(self._sessions, caller, caller.session(session))
        return Response(status_code=204)

    async def prune(self, request: Request) -> Response:
        require_index(self._runner.agent)
        caller = Caller.of(request)
        days = read_json(await request.body(), PRUNE)["older_than_days"]
        if not 0 <= days <= 1_000_000:  # which NaN fails too
            raise bad_request("older_than_days must be a number from 0 to 1,000,000.")
        erased = await removal.prune(self._sessions, caller, timedelta(days=days))
        own = [id.removeprefix(caller.prefix) for id in erased if owns(caller, id)]
        return Json({"erased": own})

    async def _history(self, stored: str, limit: int, before: str | None) -> list[Message]:
        try:
            return await self._sessions.history(stored, limit=limit, before=before)
        except errors.SessionNotFound:
            raise
        except errors.SessionError as error:
            text = "The session has no such message. Take the id from its history."
            raise Refusal(404, "not_found", text) from error

    def _stored_id(self, request: Request) -> str:
        require_index(self._runner.agent)
        caller, session = address(request)
        return caller.session(session)

    def _check_keys(self, keys: Iterable[str]) -> None:
        if any(key not in self._keys for key in keys):
            allowed = ", ".join(sorted(self._keys)) or "none"
            raise forbidden(f"The metadata that callers may use is: {allowed}.")
