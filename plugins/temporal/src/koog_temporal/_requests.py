"""What a client asks for, kept in the store so that only its ticket passes through Temporal.

A request is a session of its own, which is deleted when its job ends. The real session may be
claimed when the request arrives, and must not keep input that an interceptor would redact.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from koog import Answer, Approve, Attachment, ConfigError, Deny, Message, SessionBusy, ToolOutput
from koog.errors import DecisionError, SessionNotFound
from koog.journal import Decision, Sessions, Store
from koog.tools import to_json
from koog_temporal._alarms import has_index

Input: TypeAlias = str | Message | Sequence[str | Attachment]
Request: TypeAlias = Mapping[str, Any]

_PREFIX = "koog:temporal-request/"
_TYPE = "temporal:request"
_SUPERVISOR = "temporal-job:"


def new_ticket(session: str) -> str:
    """The tickets of one session start alike, so that the store can list them in their order."""
    return _stem(session) + uuid.uuid4().hex[-16:]


def is_for(ticket: str, session: str) -> bool:
    return ticket.startswith(_stem(session))


def supervisor_of(ticket: str) -> str:
    """A job supervises its own run. The journal then says whose run it is, also after a crash."""
    return _SUPERVISOR + ticket


def ticket_of(supervisor: str) -> str | None:
    return supervisor.removeprefix(_SUPERVISOR) if supervisor.startswith(_SUPERVISOR) else None


def lanes_of(request: Request) -> list[tuple[str, ...]]:
    """Return the endings of the workflow ids that a request may take, the best first."""
    return [(), ("request", request["request_id"])] if "when_busy" in request else [()]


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


async def tickets_of(store: Store, session: str) -> list[str]:
    """Return the tickets of the session's open requests, the newest first."""
    page = await store.list(prefix=_PREFIX + _stem(session), limit=1000)
    return [each.id.removeprefix(_PREFIX) for each in page.sessions]


async def halt(store: Store, session: str, ticket: str) -> None:
    """Cancel a job's run for good if it has one, and take its input out of the inbox."""
    if not has_index(store) or (request := await get(store, ticket)) is None:
        return
    sessions = Sessions(store)
    if "when_busy" in request:
        await sessions.withdraw(session, request["request_id"])
    with contextlib.suppress(SessionNotFound, SessionBusy):  # then the job has no run there
        info = await sessions.info(session)
        if info.supervisor == supervisor_of(ticket):
            await sessions.cancel(session, request_id=request.get("request_id", info.request_id))


async def call_off(store: Store, session: str, ticket: str) -> None:
    """Leave nothing of a cancelled job that anybody would go on with."""
    await halt(store, session, ticket)
    await discard(store, ticket)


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
    if not isinstance(decision, Approve | Deny | Answer):
        raise DecisionError(
            f"A decision is True, False, Approve(…), Deny(…) or Answer(…), not {decision!r}."
        )
    if not isinstance(decision.by, str):
        raise DecisionError(f"by is the name of who decided, not {decision.by!r}.")
    stored: dict[str, Any] = {"by": decision.by} if decision.by else {}
    if isinstance(decision, Deny):
        return {**stored, "deny": str(decision.reason)}
    if isinstance(decision, Approve):
        if not isinstance(decision.arguments, Mapping | None):
            raise DecisionError("The arguments of an approval are a mapping of names to values.")
        return {**stored, "approve": to_json(decision.arguments)}
    output = ToolOutput.of(decision.value)
    stored["answer"] = output.text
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
    by = stored.get("by", "")
    if "deny" in stored:
        return Deny(stored["deny"], by=by)
    if "approve" in stored:
        return Approve(arguments=stored["approve"], by=by)
    files = Message.from_json(stored["attachments"]).attachments if "attachments" in stored else ()
    return Answer(ToolOutput(stored["answer"], files, stored.get("is_error", False)), by=by)


def _stem(session: str) -> str:
    return hashlib.sha256(json.dumps(session).encode()).hexdigest()[:16]
