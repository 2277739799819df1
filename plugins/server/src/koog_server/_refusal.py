"""What callers are told when something goes wrong."""

from __future__ import annotations

from contextlib import suppress

from starlette.responses import JSONResponse

import koog.errors as errors
from koog import AIAgent, KoogError
from koog_supervisor import Draining, TooManyRuns

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}

_INTERNAL = (500, "internal", "The request failed. The server's log says why.")

# The first match counts. An error's own text may hold anything, so none of it is passed on.
_TOLD: tuple[tuple[type[BaseException], int, str, str], ...] = (
    (errors.SessionNotFound, 404, "not_found", "There is no such session. Check the id."),
    (errors.SessionBusy, 409, "busy", "The session has a run in progress. Join it, or wait."),
    (errors.RunPaused, 409, "paused", "The session waits. Decide its pending calls, or cancel."),
    (
        errors.DecisionError,
        400,
        "bad_decision",
        "A decision names no pending call, changes an earlier one, or has unfit arguments. "
        "Edited arguments replace all of the call's, so repeat those that stay.",
    ),
    (
        errors.JournalMismatch,
        409,
        "not_resumable",
        "The agent has changed since this run began: a tool or step that the run needs is gone or "
        "different. An approved call that could not run is still pending. Approve it again once "
        "the agent is restored, or deny it.",
    ),
    (errors.SessionError, 409, "not_resumable", "That run cannot be resumed. Send a new message."),
    (errors.RunCancelled, 409, "cancelled", "The run was cancelled."),
    (errors.AgentStopped, 503, "interrupted", "The run was interrupted. Join its session again."),
    (errors.LimitExceeded, 422, "limit", "The run reached one of the agent's limits."),
    (errors.ContextOverflow, 422, "too_long", "The conversation does not fit the model."),
    (errors.ModelRefused, 422, "refused", "The model refused to answer."),
    (errors.ModelError, 502, "model", "The model gave no usable reply. The server's log says why."),
    (errors.FormatError, *_INTERNAL),
    (errors.StoreError, 503, "unavailable", "The server cannot reach its store. Try again."),
)


class Refusal(KoogError):
    """A request that is not served. Its message holds nothing that the caller may not see."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    @classmethod
    def of(cls, error: BaseException) -> Refusal:
        """Return what a caller may be told of `error`."""
        if isinstance(error, Refusal):
            return error
        if isinstance(error, Draining):
            return cls(503, "draining", str(error))
        if isinstance(error, TooManyRuns):
            return cls(429, "too_many_runs", str(error))
        for kind, status, code, message in _TOLD:
            if isinstance(error, kind):
                return cls(status, code, message)
        return cls(*_INTERNAL)

    def to_json(self) -> dict[str, dict[str, str]]:
        """Return the body of the response, in the shape that OpenAI's clients also read."""
        message = str(self).encode(errors="replace").decode()
        return {"error": {"code": self.code, "message": message}}

    def response(self) -> JSONResponse:
        """Return the HTTP response."""
        return JSONResponse(self.to_json(), self.status, _HEADERS.get(self.status))


def has_index(agent: AIAgent) -> bool:
    with suppress(errors.UnsupportedError):
        agent.sessions.store.session_index()
        return True
    return False


def require_index(agent: AIAgent) -> None:
    if not has_index(agent):
        text = "The server's store has no index of its sessions, which this request needs."
        raise Refusal(501, "unsupported", text)


def stopped() -> Refusal:
    return Refusal(409, "stopped", "The run stopped before it had an answer.")


def set_aside() -> Refusal:
    text = "The server died in this run again and again, and has set it aside. The log names it."
    return Refusal(409, "set_aside", text)


def forbidden(message: str) -> Refusal:
    return Refusal(403, "forbidden", message)


def bad_request(message: str) -> Refusal:
    return Refusal(400, "bad_request", message)
