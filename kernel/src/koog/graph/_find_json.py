"""Finding the JSON in a model's reply."""

import json
import re
from typing import Any, NamedTuple

from koog.errors import ValidationError

_MAX_CANDIDATES = 100
_TAGS = "think|thinking|thought|reasoning"
_LANDMARK = re.compile(
    rf"<(?P<tag>/?(?:{_TAGS}))>|(?P<fence>```\w{{0,9}}\s{{0,99}})(?=[^\s`])|(?=[{{\[])", re.I
)
_END_OF_THOUGHT = re.compile(rf"</(?:{_TAGS})>", re.I)
_CLOSING_FENCE = re.compile(r"\s*(```|$)")
_BRACKET = re.compile(r"[][{}]")


class _Candidate(NamedTuple):
    is_fenced: bool
    length: int
    value: Any
    """A `ValidationError`, if it is broken."""


def find_json(text: str) -> Any:
    """Return the whole text's value, or else that of its best candidate: fenced, then longest.

    If that one is broken there is no answer. A smaller one would be a part of it, or an aside.
    What the model only thought, between tags such as `<think>`, is no candidate.
    """
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    found, answer = _search(text)
    if len(answer) < len(text):
        try:
            return json.loads(answer)  # which may be a bare number or string
        except (ValueError, RecursionError):
            pass
    if not found:
        raise ValidationError("It holds no JSON.")
    best = max(found, key=lambda each: (each.is_fenced, each.length))
    if isinstance(best.value, ValidationError):
        raise best.value
    return best.value


def _search(text: str) -> tuple[list[_Candidate], str]:
    """Return the candidates, and the text after the last thought.

    The search steps over each value whole, so a tag inside a JSON string is never seen.
    """
    found: list[_Candidate] = []
    at = 0
    after_thought = 0
    for _ in range(_MAX_CANDIDATES):
        landmark = _LANDMARK.search(text, at)
        if not landmark:
            return found, text[after_thought:]
        at = landmark.end()
        if not landmark["tag"]:
            candidate, at = _read_candidate(text, at, has_fence=bool(landmark["fence"]))
            found += [candidate] if candidate else []
        elif landmark["tag"].startswith("/"):  # the server's template opened this thought
            found.clear()
            after_thought = at
        elif end := _END_OF_THOUGHT.search(text, at):
            at = after_thought = end.end()
        elif not text[after_thought : landmark.start()].strip():  # a thought that never ended
            return [], ""
    if end := _END_OF_THOUGHT.search(text, at):  # all of that was thought
        return [], text[end.end() :]
    return found, text[after_thought:]


def _read_candidate(text: str, start: int, *, has_fence: bool) -> tuple[_Candidate | None, int]:
    has_bracket = text[start] in "{["
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        value = ValidationError(f"Its JSON is broken: {error}.")
        end = _end_of_brackets(text, start) if has_bracket else start
    is_fenced = bool(has_fence and end > start and _CLOSING_FENCE.match(text, end))
    if is_fenced or (has_bracket and not _may_be_prose(value)):
        return _Candidate(is_fenced, end - start, value), end
    return None, end


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "{[" else -1
        if depth == 0:
            return bracket.end()
    # A draft that was never closed ends with its thought.
    end = _END_OF_THOUGHT.search(text, start)
    return end.start() if end else len(text)


def _may_be_prose(value: Any) -> bool:
    """Such as a checkbox, `[ ]`, or a footnote, `[1]`."""
    if isinstance(value, list):
        return len(value) < 2 and not any(isinstance(each, dict | list) for each in value)
    return bool(value == {})
