"""What a model call cost, and what it was sent."""

from __future__ import annotations

from collections.abc import Iterable

import attrs

from koog import Message
from koog.journal import Charge, Entry, Sessions, StoredRequest
from koog.tools import to_json
from koog_cost import cost_of
from koog_inspector._steps import texts_of
from koog_inspector._text import Json, as_text, block


def cost_json(charges: Iterable[Charge]) -> Json:
    """In the shape that an evaluation stores."""
    cost = cost_of(charges)
    return {"usd": str(cost.total), "unpriced": sorted(cost.unpriced)}


async def sent(sessions: Sessions, session: str, entry: Entry) -> list[Json] | None:
    """Return the request in an entry as texts, or `None` if a rewind has dropped it."""
    for request in await sessions.requests(session, follow=False):
        if (request.run, request.path, request.time) == (entry.run, entry.path, entry.time):
            return _blocks(request)
    return None


def _blocks(request: StoredRequest) -> list[Json]:
    blocks = [block(each.role.value.title(), _text(each)) for each in request.prompt.messages]
    if request.tools:
        tools = [attrs.asdict(tool, recurse=False) for tool in request.tools]
        blocks.append(block("Tools", as_text(to_json(tools))))
    params = to_json(request.prompt.params)
    given = {name: value for name, value in params.items() if value not in (None, [], {})}
    settings = {"model": request.model, **given, **request.provider_params}
    return [*blocks, block("Settings", as_text(settings))]


def _text(message: Message) -> str:
    data = message.to_json()
    files = [f"[{part['media_type']}]" for part in data["parts"] if part["type"] == "attachment"]
    return "\n".join([*texts_of(data).values(), *files])
