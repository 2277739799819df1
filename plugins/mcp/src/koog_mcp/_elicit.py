"""Putting a server's question to the function that answers for the user."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from koog_supervisor import log_failure

if TYPE_CHECKING:
    from mcp import types

_Filled: TypeAlias = Mapping[str, Any] | None
Elicit: TypeAlias = Callable[[str, Mapping[str, Any]], _Filled | Awaitable[_Filled]]
"""Takes a question and the JSON Schema of its form. Returns the fields, or `None` to decline."""


async def answer(
    elicit: Elicit, _context: object, params: types.ElicitRequestParams
) -> types.ElicitResult:
    from mcp import types

    if not isinstance(params, types.ElicitRequestFormParams):
        return types.ElicitResult(action="decline")
    try:
        filled = await asyncio.to_thread(elicit, params.message, params.requested_schema)
        if inspect.isawaitable(filled):
            filled = await filled
        if filled is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content=dict(filled))
    except Exception as error:  # the SDK would send its text to the server
        log_failure("mcp", "elicit failed, so the server's question was dismissed", error)
        return types.ElicitResult(action="cancel")
