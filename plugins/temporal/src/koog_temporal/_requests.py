"""What a client asks for, kept in the store so that only its ticket passes through Temporal.

A request is a session of its own, which is deleted when its job ends. The real session may be
claimed when the request arrives, and must not keep input that an interceptor would redact.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from koog import Answer, Attachment, ConfigError, Deny, Message, SessionBusy, ToolOutput
from koog.errors import DecisionError
from koog.journal import Decision, Sessions, Store

Input: TypeAlias = str | Message | Sequence[str | Attachment]
Request: TypeAlias = Mapping[str, Any]

_PREFIX = "koog:temporal-request/"
_TYPE = "temporal:request"


async def put(store: Store, ticket: str, session: str, request: Request) -> None:
    async with Sessions(store).hold(_PREFIX + ticket) as held:
        held.belong_to(session)
        await held.record(_TYPE, request)


async def get(store: Store, ticket: str) -> Request | None:
    entries = await Sessions(store).records(_PREFIX + ticket, _TYPE)
    return entries[0].data if entries else None


async def discard(store: Store, ticket: str) -> None:
    with contextlib.suppress(SessionBusy):  # someone else is deleting it
        await store.delete(_PREFIX + ticket)


def dump_input(input: Input) -> object:
    if isinstance(input, list | tuple):
        input = Message.user(*input)
    if not isinstance(input, str | Message):
        raise ConfigError(
            "Input is text, a Message, or a list of text and attachments, "
            f"not {type(input).__name__}."
        )
    return input if isinstance(input, str) else input.to_json()


def dump_decision(decision: Decision) -> object:
    if isinstance(decision, bool):
        return decision
    if isinstance(decision, Deny):
        return {"deny": str(decision.reason)}
    if not isinstance(decision, Answer):
        raise DecisionError(f"A decision is True, False, Deny(…) or Answer(…), not {decision!r}.")
    output = ToolOutput.of(decision.value)
    stored: dict[str, Any] = {"answer": output.text}
    if output.is_error:
        stored["is_error"] = True
    if output.attachments:
        stored["attachments"] = Message.user(*output.attachments).to_json()
    return stored


def arguments(request: Request) -> dict[str, Any]:
    """Return the arguments of `agent.run_turn` that a request stands for."""
    found = dict(request)
    if isinstance(found.get("input"), dict):
        found["input"] = Message.from_json(found["input"])
    if "decisions" in found:
        found["decisions"] = {id: _load_decision(d) for id, d in found["decisions"].items()}
    return found


def _load_decision(stored: bool | Mapping[str, Any]) -> Decision:
    if isinstance(stored, bool):
        return stored
    if "deny" in stored:
        return Deny(stored["deny"])
    files = Message.from_json(stored["attachments"]).attachments if "attachments" in stored else ()
    return Answer(ToolOutput(stored["answer"], files, stored.get("is_error", False)))
