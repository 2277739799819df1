"""The OpenAPI description of the routes."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from koog import AIAgent
from koog_server._bodies import (
    DECIDE,
    LEAVE,
    MESSAGE,
    PRUNE,
    RESUME,
    REWIND,
    SIGNAL,
    SIGNAL_TO,
    TEXT,
    UPDATE,
    record,
)
from koog_server._chat_request import CHAT
from koog_server._conversations import MAX_REQUESTS, ORDERS, STATUSES
from koog_server._query import MAX_PAGE

_OBJECT = {"type": "object"}
_MAYBE_TEXT = {"type": ["string", "null"]}
_TIME = {"type": "number", "description": "Seconds since the epoch."}


def _array(items: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _json(description: str, schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _or_events(response: dict[str, Any]) -> dict[str, Any]:
    return response | {"content": response["content"] | {"text/event-stream": {"schema": TEXT}}}


def _parameter(name: str, place: str, schema: Mapping[str, Any] = TEXT) -> dict[str, Any]:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


_ASKED = {"id": TEXT, "tool": TEXT, "arguments": _OBJECT, "kind": TEXT, "prompt": TEXT}
_TERMS = {"approver": TEXT, "deadline": _TIME, "background": {"type": "boolean"}}
_PENDING = _array(record(_ASKED, **_TERMS))
_WAITS = {"wake_at": _TIME, "signals": _array(TEXT)}
_BACKGROUND = _array(TEXT | {"description": "The id of a call whose outcome has not come back."})
_USAGE = {"type": "object", "additionalProperties": {"type": "integer"}}
_MAYBE_TIME = _TIME | {"type": ["number", "null"]}
_MESSAGES = _array(
    record({"role": TEXT, "parts": _array(_OBJECT), "id": _MAYBE_TEXT, "time": _MAYBE_TIME})
)
_SESSION = record(
    {
        "session": TEXT,
        "status": {"enum": STATUSES},
        "title": _MAYBE_TEXT,
        "output": _MAYBE_TEXT,
        "pending": _PENDING,
        "usage": _USAGE,
        "messages": _MESSAGES,
    },
    background=_BACKGROUND,
    **_WAITS,
)
_INFO = record(
    {
        "session": TEXT,
        "created": _TIME,
        "updated": _TIME,
        "status": {"enum": [*STATUSES, None]},
        "title": _MAYBE_TEXT,
        "metadata": _OBJECT,
        "pending": _PENDING,
        "usage": _USAGE,
        "moved_to": _MAYBE_TEXT | {"description": "The thread that it was compacted into."},
    },
    background=_BACKGROUND,
    **_WAITS,
)
_PAGE = record({"sessions": _array(_INFO), "cursor": _MAYBE_TEXT})
_HISTORY = record({"messages": _MESSAGES, "before": _MAYBE_TEXT})
_REQUEST = record(
    {"number": {"type": "integer"}, "time": _TIME, "model": TEXT, "messages": _MESSAGES},
    tools=_array(_OBJECT),
    params=_OBJECT,
)
_REQUESTS = record({"requests": _array(_REQUEST), "before": {"type": ["integer", "null"]}})
_LASTING = record({"id": TEXT, "tool": TEXT, "arguments": _OBJECT}, undo_failed={"type": "boolean"})
_REWOUND = record({"not_undone": _array(_LASTING)})
_ITEM = record(
    {"id": TEXT, "kind": {"enum": ["message", "signal"]}, "time": _TIME},
    message=TEXT,
    at=_MAYBE_TIME,
    name=TEXT,
    value={},
)
_APPROVAL = record({"caller": TEXT, "session": TEXT, **_ASKED}, **_TERMS)
_APPROVALS = record({"approvals": _array(_APPROVAL), "cursor": _MAYBE_TEXT})
_UNFINISHED = record(
    {"status": {"enum": ["paused", "running"]}, "session": TEXT}, pending=_PENDING, **_WAITS
)
_PROBLEM = record({"code": TEXT, "message": TEXT}) | {"additionalProperties": True}
_ERROR = record({"error": _PROBLEM}, session=TEXT, status=TEXT, pending=_PENDING, **_WAITS)
_RUN = {
    "200": _or_events(
        _json("The answer.", record({"output": TEXT}, session=TEXT, citations=_array(_OBJECT)))
    ),
    "202": _json("The run waits, or goes on without this request.", _UNFINISHED),
}
_EVENTS = (
    "The events started, text, reasoning, citation, tool_call, tool_result and custom, and then "
    "one of completed, paused, failed, cancelled and interrupted."
)


def _operation(
    id: str, summary: str, responses: Mapping[str, Any], body: Any = None, **more: Any
) -> dict[str, Any]:
    if body:
        more["requestBody"] = {"required": True, "content": {"application/json": {"schema": body}}}
    responses = {**responses, "default": _json("An error.", _ERROR)}
    return {"operationId": id, "summary": summary, "responses": responses, **more}


def _limit(default: int, most: int = MAX_PAGE) -> dict[str, Any]:
    size = {"type": "integer", "minimum": 1, "maximum": most, "default": default}
    return _parameter("limit", "query", size)


def _conversation_paths() -> dict[str, Any]:
    session = {"parameters": [_parameter("session", "path")]}
    shown = {"200": _json("The session.", _SESSION)}
    info = {"200": _json("How the session stands.", _INFO)}
    page = {"200": _json("A page, newest first.", _PAGE)}
    filters = [
        _limit(100),
        _parameter("cursor", "query"),
        _parameter("order", "query", {"enum": ORDERS, "default": "created"}),
        _parameter("status", "query", {"enum": STATUSES}),
        _parameter("where", "query", _array(TEXT | {"description": "KEY=VALUE of the metadata."})),
    ]
    history = {"200": _json("The newest messages, the oldest first.", _HISTORY)}
    by_id = [_limit(50), _parameter("before", "query")]
    requests = {"200": _json("The newest requests, the oldest first.", _REQUESTS)}
    by_number = [_limit(20, MAX_REQUESTS), _parameter("before", "query", {"type": "integer"})]
    rewound = {"200": _json("The dropped calls that have happened all the same.", _REWOUND)}
    pruned = {"200": _json("The ids of what was erased.", record({"erased": _array(TEXT)}))}
    deleted = {"204": {"description": "Deleted."}}
    return {
        "/sessions": {"get": _operation("listSessions", "List sessions", page, parameters=filters)},
        "/sessions/prune": {
            "post": _operation("pruneSessions", "Erase old and idle sessions", pruned, PRUNE)
        },
        "/sessions/{session}": {
            **session,
            "get": _operation("getSession", "Read a session", shown),
            "patch": _operation("updateSession", "Merge values into its metadata", info, UPDATE),
            "delete": _operation("deleteSession", "Erase it, its forks and its threads", deleted),
        },
        "/sessions/{session}/info": {
            **session,
            "get": _operation("getSessionInfo", "Read it without its messages", info),
        },
        "/sessions/{session}/history": {
            **session,
            "get": _operation("getHistory", "Read what was said", history, parameters=by_id),
        },
        "/sessions/{session}/requests": {
            **session,
            "get": _operation("getRequests", "Read what was sent", requests, parameters=by_number),
        },
        "/sessions/{session}/rewind": {
            **session,
            "post": _operation("rewindSession", "Drop a message and what follows", rewound, REWIND),
        },
    }


def _waiting_paths() -> dict[str, Any]:
    session = _parameter("session", "path")
    items = {"200": _json("What waits, the oldest first.", record({"items": _array(_ITEM)}))}
    stored = {"202": _json("It is stored.", record({"id": TEXT}))}
    done = {"204": {"description": "Done."}}
    queue = {"200": _json("A page, newest first for each role.", _APPROVALS)}
    paging = [_limit(100), _parameter("cursor", "query")]
    return {
        "/sessions/{session}/inbox": {
            "parameters": [session],
            "get": _operation("getInbox", "List the messages and signals that wait", items),
            "post": _operation("leaveMessage", "Leave a message, for now or later", stored, LEAVE),
        },
        "/sessions/{session}/inbox/{item}": {
            "parameters": [session, _parameter("item", "path")],
            "delete": _operation("withdrawItem", "Take a message or a signal back", done),
        },
        "/sessions/{session}/signals": {
            "parameters": [session],
            "post": _operation("signalSession", "Signal one's own session", stored, SIGNAL),
        },
        "/signals": {
            "post": _operation("signalCaller", "Signal another's, by a role", stored, SIGNAL_TO)
        },
        "/approvals": {
            "get": _operation("listApprovals", "List one's roles' calls", queue, parameters=paging),
            "post": _operation("decideApprovals", "Decide on them", done, DECIDE),
        },
    }


def _paths() -> dict[str, Any]:
    session = {"parameters": [_parameter("session", "path")]}
    shown = {"200": _json("The session, or how it stands.", {"anyOf": [_SESSION, _INFO]})}
    brief = [_parameter("messages", "query", {"type": "boolean", "default": True})]
    events = {"200": _or_events({"description": _EVENTS, "content": {}})}
    last_event = [_parameter("Last-Event-ID", "header")]
    completion = {"200": _or_events(_json("A chat completion.", _OBJECT))}
    models = {"200": _json("The agent, as the one model.", _OBJECT)}
    state = record({"status": {"enum": ["ok", "draining", "unavailable"]}})
    health = {
        "200": _json("It takes runs.", state),
        "503": _json("It is draining, or its store is away.", state),
    }
    return {
        "/": {"post": _operation("sendMessage", "Run the agent", _RUN, MESSAGE)},
        **_conversation_paths(),
        **_waiting_paths(),
        "/sessions/{session}/events": {
            **session,
            "get": _operation("joinRun", "Follow its last run", events, parameters=last_event),
        },
        "/sessions/{session}/resume": {
            **session,
            "post": _operation("resumeRun", "Decide on pending calls, and go on", _RUN, RESUME),
        },
        "/sessions/{session}/cancel": {
            **session,
            "post": _operation("cancelRun", "Cancel its run", shown, parameters=brief),
        },
        "/v1/chat/completions": {"post": _operation("chat", "OpenAI's chat API", completion, CHAT)},
        "/v1/models": {"get": _operation("listModels", "OpenAI's list of models", models)},
        "/v1/models/{model}": {
            "parameters": [_parameter("model", "path")],
            "get": _operation("getModel", "One of them", models),
        },
        "/health": {"get": _operation("health", "Check the server", health, security=[])},
    }


def describe(agent: AIAgent, root: str, *, has_token: bool) -> dict[str, Any]:
    about = {"title": agent.name, "description": agent.description}
    document = {
        "openapi": "3.1.0",
        "info": about | {"version": version("koog-server")},
        "servers": [{"url": root or "/"}],
        "paths": _paths(),
    }
    if has_token:
        schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        return document | {"components": schemes, "security": [{"token": []}]}
    return document
