"""Finding the JSON in a model's reply."""

import json
import re
from typing import Any

from koog.errors import ValidationError

_MAX_CANDIDATES = 100
_OPENING = re.compile(r"(```\w{0,9}\s{0,99})(?=[^\s`])|(?=[{\[])")
_CLOSING_FENCE = re.compile(r"\s*(```|$)")


def find_json(text: str) -> Any:
    """Return the whole text's value, or else that of its best candidate: fenced, then longest.

    If that one is broken there is no answer. A smaller one would be a part of it, or an aside.
    """
    decoder = json.JSONDecoder()
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError):
        pass
    found, at = list[tuple[bool, int, Any]](), 0
    for _ in range(_MAX_CANDIDATES):
        if not (opening := _OPENING.search(text, at)):
            break
        start = opening.end()
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            value = ValidationError(f"Its JSON is broken: {error}.")
            at = _end_of_brackets(text, start) if text[start] in "{[" else start
        is_fenced = bool(opening[1] and at > start and _CLOSING_FENCE.match(text, at))
        if is_fenced or (text[start] in "{[" and not _may_be_prose(value)):
            found.append((is_fenced, at - start, value))
    if not found:
        raise ValidationError("It holds no JSON.")
    if isinstance(best := max(found, key=lambda each: each[:2])[2], ValidationError):
        raise best
    return best


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for bracket in re.compile(r"[][{}]").finditer(text, start):
        if not (depth := depth + (1 if bracket[0] in "{[" else -1)):
            return bracket.end()
    return len(text)


def _may_be_prose(value: Any) -> bool:
    """Such as a checkbox, `[ ]`, or a footnote, `[1]`."""
    if isinstance(value, list):
        return len(value) < 2 and not any(isinstance(each, dict | list) for each in value)
    return bool(value == {})
