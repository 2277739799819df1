"""Reading JSON that is still being written."""

from __future__ import annotations

import json
import re
from typing import Any

NO_DRAFT: Any = object()

_START = re.compile(r"[{\[]")
_TOKEN = re.compile(
    r'(?P<text>"(?:[^"\\]++|\\.)*+(?P<closed>")?)|[][{}:,]|[^][{}:,"\s]+', re.DOTALL
)
# What may be the first half of a character: of an escape, or of a surrogate pair.
_WHOLE_CHARACTERS = re.compile(
    r"(?:[^\\]++|\\[^u]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4})*+", re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]"}


class Drafts:
    """Takes a reply's text in pieces. Long text is read less often, so the cost stays linear."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self._length_when_read = 0

    def add(self, piece: str) -> Any:
        """Return the value so far, or `NO_DRAFT`."""
        self._pieces.append(piece)
        self._length += len(piece)
        if 64 * (self._length - self._length_when_read) < self._length:
            return NO_DRAFT
        self._length_when_read = self._length
        self._pieces = ["".join(self._pieces)]
        try:
            return json.loads(_completed(self._pieces[0]), strict=False)
        except (ValueError, RecursionError):
            return NO_DRAFT


def _completed(text: str) -> str:
    """Cut the text back to its last value, and close what is open. Only a string may be partial."""
    start = _START.search(text)
    if start is None:
        return ""
    closers: list[str] = []
    end = start.start()
    previous = ""
    for token in _TOKEN.finditer(text, end):
        word = token[0]
        is_key = closers[-1:] == ["}"] and previous in ("{", ",")
        previous = word
        if word in _CLOSERS:
            closers.append(_CLOSERS[word])
        elif word in ("}", "]"):
            closers.pop()
        elif word in (":", ",") or is_key:
            continue
        elif token["text"] and not token["closed"]:
            whole = _WHOLE_CHARACTERS.match(word)
            assert whole is not None
            return text[start.start() : token.start()] + whole[0] + '"' + "".join(closers[::-1])
        elif not token["text"] and token.end() == len(text):
            break  # a number or a word that may go on
        end = token.end()
        if not closers:
            break
    return text[start.start() : end] + "".join(closers[::-1])
