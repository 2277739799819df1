"""Reading a provider's error into one of ours."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from typing import Any

from koog import errors
from koog._frozen import frozen


@frozen
class ErrorRule:
    """What a provider means by an error. An `Endpoint` takes the first rule that fits.

    Attributes:
        error: The class to raise, whose `retryable` says whether to try again.
        words: A pattern to search for, in any case, in the error's codes and message.
        statuses: The statuses that it applies to, if not all. `None` stands for an error inside a
            200 reply that names no status.
        advice: What the user can do about it.
    """

    error: type[errors.ProviderError]
    words: str = ""
    statuses: Collection[int | None] = ()
    advice: str = ""

    def fits(self, status: int | None, words: str) -> bool:
        """Whether this is the rule for an error."""
        if self.statuses and status not in self.statuses:
            return False
        return re.search(self.words, words, re.IGNORECASE) is not None


# What many providers say alike, the more particular first. A plugin puts its own before these.
COMMON_RULES = (
    ErrorRule(
        errors.ContentFiltered,
        r"content[_ ](filter|policy|management)|flagged|moderation_blocked|invalid_prompt",
        (None, 400, 403),
    ),
    ErrorRule(errors.AuthenticationError, statuses=(401, 402, 403)),
    ErrorRule(
        errors.AuthenticationError,
        r"api[_ ]key[_ ](not valid|invalid|expired)|invalid[_ ]api[_ ]key",
        (400,),
    ),
    ErrorRule(
        errors.QuotaExhausted,
        r"insufficient_quota|credit balance|spend(ing)?[_ ](cap|limit)|billing[_ ]hard[_ ]limit",
        (None, 400, 429),
    ),
    ErrorRule(errors.RateLimitError, statuses=(429,)),
    ErrorRule(errors.RateLimitError, r"too many tokens.{0,30}please wait"),
    ErrorRule(errors.ContextOverflow, statuses=(413,)),
    ErrorRule(
        errors.ContextOverflow,
        r"context[_ ](length|size|window|limit)|(prompt|input) is too long|too many (input )?tokens"
        r"|exceeds the maximum number of tokens|too large for model|range of input length"
        r"|input tokens exceed|length of all messages is too long",
    ),
    ErrorRule(errors.ModelUnavailable, r"model|deployment", (404, 410)),
    ErrorRule(errors.ProviderUnavailable, statuses=(None, 408, 409)),
    ErrorRule(errors.ProviderUnavailable, statuses=range(500, 1000)),
    ErrorRule(errors.RequestRejected, statuses=(400, 415, 422)),
    ErrorRule(errors.ProviderError),
)
# For errors inside a 200 reply, which have a type but no status.
_STATUS_BY_TYPE = {
    "rate_limit": 429,
    "insufficient_quota": 429,
    "authentication": 401,
    "permission": 403,
    "not_found": 404,
    "invalid": 400,
    "context": 400,
}


def detail_of(body: Any) -> tuple[str, str]:
    """Find the message and the codes in any of the shapes that providers use."""
    codes = []
    for _ in range(4):
        if isinstance(body, list) and len(body) == 1:
            body = body[0]
        if not isinstance(body, dict):
            break
        codes += [str(body[key]) for key in ("code", "type", "status") if body.get(key)]
        metadata = body.get("metadata")
        if isinstance(metadata, dict) and metadata.get("raw"):  # a gateway quoting its upstream
            return f"{body.get('message', '')}: {metadata['raw']}", " ".join(codes)
        body = body.get("error") or body.get("message") or body.get("detail") or json.dumps(body)
    return body if isinstance(body, str) else json.dumps(body), " ".join(codes)


def status_of(codes: str) -> int | None:
    if number := re.search(r"\b[45]\d\d\b", codes):
        return int(number[0])
    return next((status for word, status in _STATUS_BY_TYPE.items() if word in codes), None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Read `retry-after-ms`, or `Retry-After` as seconds or a date."""
    for name, scale in ("retry-after-ms", 0.001), ("retry-after", 1):
        try:
            if math.isfinite(seconds := float(headers.get(name, "")) * scale):
                return max(seconds, 0)
        except ValueError:
            continue
    from email.utils import parsedate_to_datetime

    try:
        return max(
            parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0
        )
    except (ValueError, OverflowError):
        return None
