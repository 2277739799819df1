"""What an editor is told when a turn ends without an answer, or a request fails."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from acp import RequestError, schema

from koog import KoogError, errors
from koog_supervisor import log_failure

_INVALID_PARAMS = -32602
_INTERNAL = -32603
_NOT_FOUND = -32002

_STOP_REASONS: dict[type[Exception], schema.StopReason] = {
    errors.RunCancelled: "cancelled",
    errors.ModelRefused: "refusal",
    errors.OutputTruncated: "max_tokens",
}


def bad_request(message: str) -> RequestError:
    return RequestError(_INVALID_PARAMS, message)


def no_session(advice: str) -> RequestError:
    return RequestError(_NOT_FOUND, f"There is no such session. {advice}")


def stop_reason_of(error: Exception) -> schema.StopReason | None:
    """Return `None` if the protocol has no word for it."""
    if isinstance(error, errors.LimitExceeded) and error.limit == "iterations":
        return "max_turn_requests"
    return next((word for kind, word in _STOP_REASONS.items() if isinstance(error, kind)), None)


@contextmanager
def explained(*, may_quote: bool) -> Iterator[None]:
    """Turn errors into the protocol's. The SDK would send the text of any exception.

    Only Koog's own are known to hold no credentials, and even they may quote a hidden tool call.
    """
    try:
        yield
    except RequestError:
        raise
    except Exception as error:
        log_failure("acp", "a request failed", error)
        if may_quote and isinstance(error, KoogError):
            raise RequestError(_INTERNAL, str(error)) from None
        text = f"The agent failed with {type(error).__name__}. `koog --debug serve` logs why."
        raise RequestError(_INTERNAL, text) from None
