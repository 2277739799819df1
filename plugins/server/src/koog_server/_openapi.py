"""The OpenAPI description of the routes."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from koog import AIAgent, SessionStatus
from koog_server._bodies import MESSAGE, RESUME, TEXT, record
from koog_server._chat_request import CHAT
from koog_server._routes import MAX_PAGE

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


_PENDING = _array(
    record({"id": TEXT, "tool": TEXT, "arguments": _OBJECT, "kind": TEXT, "prompt": TEXT})
)
_SESSION = record(
    {
        "session": TEXT,
        "status": {"enum": [status.value for status in SessionStatus]},
        "title": _MAYBE_TEXT,
        "output": _MAYBE_TEXT,
        "pending": _PENDING,
        "usage": {"type": "object", "additionalProperties": {"type": "integer"}},
        "messages": _array(record({"role": TEXT, "parts": _array(_OBJECT)})),
    }
)
_LISTED = record({"session": TEXT, "created": _TIME, "updated": _TIME})
_PAGE = record({"sessions": _array(_LISTED), "cursor": _MAYBE_TEXT})
_UNFINISHED = record({"status": {"enum": ["paused", "running"]}, "session": TEXT}, pending=_PENDING)
_PROBLEM = record({"code": TEXT, "message": TEXT}) | {"additionalProperties": True}
_ERROR = record({"error": _PROBLEM}, session=TEXT, status=TEXT, pending=_PENDING)
_RUN = {
    "200": _or_events(
        _json("The answer.", record({"output": TEXT}, session=TEXT, citations=_array(_OBJECT)))
    ),
    "202": _json("The run waits for decisions, or goes on in the background.", _UNFINISHED),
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


def _paths() -> dict[str, Any]:
    session = {"parameters": [_parameter("session", "path")]}
    shown = {"200": _json("The session.", _SESSION)}
    size = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE, "default": 100}
    paging = [_parameter("limit", "query", size), _parameter("cursor", "query")]
    page = {"200": _json("A page, newest first.", _PAGE)}
    events = {"200": _or_events({"description": _EVENTS, "content": {}})}
    last_event = [_parameter("Last-Event-ID", "header")]
    completion = {"200": _or_events(_json("A chat completion.", _OBJECT))}
    models = {"200": _json("The agent, as the one model.", _OBJECT)}
    state = record({"status": {"enum": ["ok", "draining"]}})
    health = {"200": _json("It takes runs.", state), "503": _json("It is shutting down.", state)}
    return {
        "/": {"post": _operation("sendMessage", "Run the agent", _RUN, MESSAGE)},
        "/sessions": {"get": _operation("listSessions", "List sessions", page, parameters=paging)},
        "/sessions/{session}": {
            **session,
            "get": _operation("getSession", "Read a session", shown),
            "delete": _operation(
                "deleteSession", "Delete it", {"204": {"description": "Deleted."}}
            ),
        },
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
            "post": _operation("cancelRun", "Cancel its run", shown),
        },
        "/v1/chat/completions": {"post": _operation("chat", "OpenAI's chat API", completion, CHAT)},
        "/v1/models": {"get": _operation("listModels", "OpenAI's list of models", models)},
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
