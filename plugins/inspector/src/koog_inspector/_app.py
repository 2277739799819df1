"""The page's files, and the rules for every answer to it."""

from __future__ import annotations

import asyncio
import json
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from koog import errors
from koog.journal import Store
from koog_inspector._actions import MAX_RUNS, Actions
from koog_inspector._api import Answer, Api
from koog_server import Refusal
from koog_supervisor import Draining, TooManyRuns, log_failure

_FOLDER = files("koog_inspector") / "page"
_TYPES = {".css": "text/css", ".js": "text/javascript"}
PAGE = {
    "/": ("index.html", "text/html"),
    **{
        f"/{file.name}": (file.name, _TYPES[suffix])
        for file in _FOLDER.iterdir()
        if (suffix := PurePath(file.name).suffix) in _TYPES
    },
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
_EXPLAINED = (errors.SessionError, errors.RunPaused, errors.FormatError, errors.UnsupportedError)


class App(Router):
    def __init__(self, store: Store, actions: Actions | None) -> None:
        page = [_file(path, *each) for path, each in PAGE.items()]
        super().__init__([*page, *[_api(*each) for each in Api(store, actions).routes()]])


def _file(path: str, name: str, media_type: str) -> Route:
    async def send(request: Request) -> Response:
        content = await asyncio.to_thread((_FOLDER / name).read_bytes)
        return Response(content, headers=_HEADERS, media_type=media_type)

    return Route(path, send)


def _api(method: str, name: str, answer: Answer) -> Route:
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
