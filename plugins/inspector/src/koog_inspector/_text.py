"""Values as the text that the page shows, and searches."""

from __future__ import annotations

import json
import re
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]

MAX_TEXT = 200_000
PREVIEW = 160
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\["\\/bfnrt]')


def key_of(session: str) -> str:
    """Any text can be an id, so the page refers to sessions in plain ASCII."""
    return quote(session, safe="", errors="surrogatepass")


def link_to(session: str) -> Json:
    return {"id": session, "key": key_of(session)}


def as_text(value: Any, indent: int | None = 2) -> str:
    """Return JSON as text. A browser would round large numbers, and hide some characters."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(
        r"[^\n -~]", lambda m: m[0] if m[0].isprintable() else json.dumps(m[0])[1:-1], text
    )


def preview_of(text: str) -> str:
    return " ".join(text[: 4 * PREVIEW].split())[:PREVIEW]


def block(label: str, text: str) -> Json:
    return {"label": label, "text": text[:MAX_TEXT], "more": max(len(text) - MAX_TEXT, 0)}


def holds(text: str, words: str) -> bool:
    """Whether casefolded `words` are in the text, as it is or without JSON's escapes."""
    if words in text.casefold():
        return True
    return "\\" in text and words in _ESCAPE.sub(_unescape, text).casefold()


def _unescape(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"'))


def explain(error: str) -> str:
    """Say why a failure has no reason, if the journal has only its class."""
    if not error.isidentifier():
        return error
    return (
        f"{error} was raised. Its text is not stored, because only that of a KoogError is known to "
        "hold no secret. The program that ran the agent got the whole error."
    )
