"""Every error that Koog raises descends from `KoogError`."""

from __future__ import annotations

from koog._errors import (
    ConfigError,
    FormatError,
    KoogError,
    PluginError,
    StoreError,
    ValidationError,
)
from koog.prompt import Message, Usage
from koog.prompt._pending import PendingCall

__all__ = [
    "AgentError",
    "AgentStopped",
    "AuthenticationError",
    "ClaimLost",
    "ConfigError",
    "ContentFiltered",
    "ContextOverflow",
    "DecisionError",
    "FormatError",
    "JournalMismatch",
    "KoogError",
    "LimitExceeded",
    "ModelError",
    "ModelRefused",
    "ModelUnavailable",
    "NothingDue",
    "OutputTruncated",
    "PluginError",
    "ProviderError",
    "ProviderUnavailable",
    "QuotaExhausted",
    "RateLimitError",
    "RequestRejected",
    "ResponseError",
    "RunCancelled",
    "RunInterrupted",
    "RunPaused",
    "SessionBusy",
    "SessionError",
    "SessionNotFound",
    "StoreError",
    "StrategyError",
    "StructuredOutputError",
    "ToolError",
    "UnsupportedError",
    "ValidationError",
]


class StrategyError(ConfigError):
    """A strategy graph is malformed, or a walk found no edge to follow."""


class UnsupportedError(ConfigError):
    """A model or provider was asked for something that it cannot do."""


class ToolError(KoogError):
    """Raise this in a tool to show the model exactly this message.

    Set `outcome_unknown` if the work may have been done, as when a connection broke.
    """

    def __init__(self, message: str = "", *, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


class ModelError(KoogError):
    """A model call gave no usable reply."""


class ProviderError(ModelError):
    """The provider answered with an error, or did not answer."""

    retryable: bool = False
    """Whether the same request may succeed later."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        retryable: bool | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        if retryable is not None:
            self.retryable = retryable


class AuthenticationError(ProviderError):
    """The key is missing, wrong, or not allowed to do this."""


class RateLimitError(ProviderError):
    """Too many requests, or the quota is spent."""

    retryable = True


class QuotaExhausted(RateLimitError):
    """The credit, a spending cap or a daily quota is used up, so waiting a little will not help."""

    retryable = False


class ModelUnavailable(ProviderError):
    """The provider does not serve this model: it is unknown, retired, or not enabled."""


class ProviderUnavailable(ProviderError):
    """The server is down or overloaded, timed out, or broke off its reply."""

    retryable = True


class RequestRejected(ProviderError):
    """The provider will never accept this request."""


class ContextOverflow(RequestRejected):
    """The request does not fit the model's context window."""


class ResponseError(ProviderError):
    """The reply could not be understood."""


class _UnusableReply(ModelError):
    def __init__(self, message: str, *, reply: Message | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class ModelRefused(_UnusableReply):
    """The model refused, or a content filter stopped it. `reply` is what it sent."""


class ContentFiltered(RequestRejected, ModelRefused):
    """The provider's filter refused the request, before the model saw it."""


class OutputTruncated(_UnusableReply):
    """The answer was cut off at the output limit. `reply` is the part that arrived."""


class AgentError(KoogError):
    """A run ended without an answer."""


class StructuredOutputError(_UnusableReply, AgentError):
    """No reply matched the requested type. `reply` is the last attempt."""


class RunCancelled(AgentError):
    """The result of a run was asked for, but the run was cancelled."""


class RunInterrupted(AgentError):
    """A run halted and can be resumed. These errors pass through tools unchanged."""

    session: str = ""
    """The id to resume; empty when the run had no session and nothing was kept."""
    text: str = ""
    """The last thing that the model said in this run."""
    messages: tuple[Message, ...] = ()
    """The conversation as far as it got."""
    usage: Usage | None = None
    """What the run has used."""


class RunPaused(RunInterrupted):
    """The run waits: for a person's decision, for a signal, or for a time."""

    pending: tuple[PendingCall, ...] = ()
    signals: tuple[str, ...] = ()
    """The names of those that it waits for."""
    wake_at: float | None = None
    """Its nearest deadline, in seconds since the epoch."""


class AgentStopped(RunInterrupted):
    """The run's `RunHandle` was asked to stop."""


class LimitExceeded(RunInterrupted):
    """The run reached a limit, which `limit` names."""

    def __init__(self, message: str, *, limit: str = "") -> None:
        super().__init__(message)
        self.limit = limit


class SessionError(KoogError):
    """A session cannot be used in this way."""


class SessionNotFound(SessionError):
    """The store has no such session."""


class SessionBusy(SessionError):
    """Another live run owns the session."""


class NothingDue(SessionError):
    """A session was woken, and has no run to start or to go on with."""


class DecisionError(SessionError):
    """A decision names no pending call, or contradicts an earlier one."""


class JournalMismatch(SessionError):
    """The resumed code does not take the steps that the journal recorded."""


class ClaimLost(StoreError):
    """Another owner has taken the session, so this one may not write."""
