"""Putting text from cases, models and tools into messages."""

import difflib
import json
from collections.abc import Iterable
from typing import Any

from koog import KoogError, get_logger


def brief(text: str, limit: int = 200) -> str:
    """Return one short line, in which nothing can steer a terminal or break an XML file."""
    line = " ".join(text.split())
    if len(line) > limit:
        line = f"{line[: limit - 1]}…"
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


def quoted(value: Any) -> str:
    return brief(json.dumps(value, ensure_ascii=False, default=repr))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {brief(', '.join(names), 500)}." if names else "There are none."


def describe(error: BaseException) -> str:
    """Only Koog's own errors are known to hold no credentials, so only their text may be stored."""
    if isinstance(error, KoogError):
        return str(error)
    get_logger("evals").debug("the code under test raised", exc_info=error)
    return f"{type(error).__name__} was raised. Koog's debug log (koog --debug) has its traceback."
