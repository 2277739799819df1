"""Reading a provider's error into one of ours."""

import json
import math
import re
import time
from collections.abc import Mapping
from typing import Any

from koog import errors

_OVERFLOW = (
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|too many tokens"
    r"|exceeds the maximum number of tokens|too large for model|range of input length"
)
_BAD_KEY = r"api[_ ]key[_ ](not valid|invalid|expired)|invalid[_ ]api[_ ]key"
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


def classify(status: int | None, words: str) -> type[errors.ProviderError]:
    if status in (401, 402, 403) or (status == 400 and re.search(_BAD_KEY, words, re.I)):
        return errors.AuthenticationError
    if status == 429:
        return errors.RateLimitError
    if re.search(_OVERFLOW, words, re.I):
        return errors.ContextOverflow
    if status is None or status in (408, 409) or status >= 500:
        return errors.ProviderUnavailable
    return errors.RequestRejected if status in (400, 413, 415, 422) else errors.ProviderError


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
