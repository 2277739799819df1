"""Reading a request's address and query string."""

from __future__ import annotations

import json
from typing import Any

from starlette.requests import Request

from koog.errors import StoreError
from koog.journal import SessionPage, Sessions
from koog_server._caller import Caller
from koog_server._refusal import bad_request

MAX_PAGE = 1000
MAX_FILTERS = 20


def address(request: Request) -> tuple[Caller, str]:
    return Caller.of(request), request.path_params["session"]


def read_number(request: Request, name: str, default: int, most: int = MAX_PAGE) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isdecimal() and 1 <= float(text) <= most):
        raise bad_request(f"{name} must be a whole number from 1 to {most}.")
    return int(float(text))


def read_choice(request: Request, name: str, choices: list[str]) -> str | None:
    text = request.query_params.get(name) or None
    if text is not None and text not in choices:
        raise bad_request(f"{name} must be one of {', '.join(choices)}.")
    return text


def read_where(request: Request) -> dict[str, Any]:
    """Read each `where=KEY=VALUE`. A value is JSON if it can be, and else text."""
    pairs = request.query_params.getlist("where")
    if len(pairs) > MAX_FILTERS:
        raise bad_request(f"Send at most {MAX_FILTERS} values of where.")
    wanted = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals) or key in wanted:
            raise bad_request("where is written KEY=VALUE, once for each key.")
        try:
            value = json.loads(text)
            json.dumps(value, allow_nan=False)  # Python also reads NaN, which is not JSON
        except (ValueError, RecursionError):
            value = text
        wanted[key] = value
    return wanted


async def page_of(sessions: Sessions, **query: Any) -> SessionPage:
    """List sessions from a `cursor` that a caller has sent."""
    try:
        return await sessions.list(**query)
    except StoreError as error:
        del query["cursor"]
        await sessions.list(**query)  # this raises if the store is at fault
        raise bad_request("cursor must be that of an earlier page.") from error
