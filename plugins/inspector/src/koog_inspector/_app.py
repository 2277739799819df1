"""The page's files, and the JSON that it asks for. The JSON is not a public interface."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from koog import errors
from koog.journal import Store
from koog_inspector._actions import MAX_RUNS, Actions
from koog_inspector._reader import Reader, key_of
from koog_inspector._timeline import Json
from koog_server import Caller, Refusal, log_failure, read_decisions
from koog_supervisor import Draining, TooManyRuns

_SCRIPTS = ("main", "dom", "sessions", "timeline", "graph", "panels")
PAGE = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in _SCRIPTS},
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_EXPLAINED = (errors.SessionError, errors.RunPaused, errors.FormatError)


class App(Router):
    def __init__(self, store: Store, actions: Actions | None) -> None:
        self._reader, self._actions = Reader(store), actions
        super().__init__(
            [
                *[_file(path, *each) for path, each in PAGE.items()],
                _api("GET", "sessions", self._sessions),
                _api("GET", "session", self._session),
                _api("GET", "step", self._step),
                _api("POST", "resume", self._resume),
                _api("POST", "fork", self._fork),
            ]
        )

    async def _sessions(self, request: Request) -> Json:
        given, prefix = request.query_params, Caller.of(request).prefix
        words, status = given.get("search", ""), given.get("status", "")
        return await self._reader.search(prefix, words, status, given.get("cursor") or None)

    async def _session(self, request: Request) -> Json:
        changes = await self._reader.follow(_session_of(request), _number(request, "after"))
        return {**changes, "can_act": self._actions is not None}

    async def _step(self, request: Request) -> Json:
        timeline = await self._reader.timeline(_session_of(request))
        if (step := timeline.steps.get(_number(request, "step"))) is None:
            raise Refusal(404, "not_found", "The session has no such step.")
        return step.detail()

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

    def _need_agent(self) -> Actions:
        if self._actions is None:
            raise Refusal(403, "read_only", "This inspector only reads. Start it with --agent.")
        return self._actions


def _file(path: str, name: str, media_type: str) -> Route:
    async def send(request: Request) -> Response:
        content = await asyncio.to_thread((files("koog_inspector") / "page" / name).read_bytes)
        return Response(content, headers=_HEADERS, media_type=media_type)

    return Route(path, send)


def _api(method: str, name: str, answer: Callable[[Request], Awaitable[Json]]) -> Route:
    async def respond(request: Request) -> Response:
        status = 200
        try:
            # No form, link or image of another site can send a header.
            is_ours = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
            if not (is_ours and "x-koog-inspector" in request.headers):
                raise Refusal(403, "cross_site", "Only the inspector's own page may ask this.")
            body: Any = await answer(request)
        except Exception as error:
            refusal = _as_refusal(error)
            status, body = refusal.status, refusal.to_json()
        return Response(json.dumps(body), status, _HEADERS, "application/json")

    return Route(f"/api/{name}", respond, methods=[method])


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal | Draining):
        return Refusal.of(error)
    if isinstance(error, TooManyRuns):
        return Refusal(429, "too_many_runs", f"{MAX_RUNS} runs are in progress. Try again.")
    if isinstance(error, errors.SessionNotFound):
        return Refusal(404, "not_found", str(error))
    if isinstance(error, _EXPLAINED):
        return Refusal(409, "conflict", str(error))
    log_failure("inspector", "a request failed", error)
    return Refusal(500, "internal", f"It failed with {type(error).__name__}. See the server's log.")


def _session_of(request: Request) -> str:
    try:
        session = unquote(request.query_params.get("key", ""), errors="surrogatepass")
    except UnicodeDecodeError:
        session = ""
    if not session or not session.startswith(Caller.of(request).prefix):
        raise Refusal(404, "not_found", "The store has no such session.")
    return session


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "0")
    if not (text.isascii() and text.isdecimal() and len(text) < 16):
        raise Refusal(400, "bad_request", f"{name} is a whole number.")
    return int(text)
