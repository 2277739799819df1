"""Logging, secrets and the wording of errors, which every layer shares."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable
from functools import cache
from typing import TYPE_CHECKING

from koog.errors import ConfigError

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger

logging.getLogger("koog").addHandler(logging.NullHandler())

_secrets: set[str] = set()


@cache
def get_logger(name: str) -> BoundLogger:
    """Return a structlog logger over the standard library's logger `koog.<name>`.

    It is silent until the application configures logging. Call this where you log, not at import,
    so that a program with nothing to say never loads structlog.
    """
    import structlog

    return structlog.stdlib.BoundLogger(
        logging.getLogger(f"koog.{name}"),
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.contextvars.merge_contextvars,
            structlog.processors.format_exc_info,
            structlog.processors.KeyValueRenderer(key_order=["event"]),
        ],
        context={},
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence naming the choice nearest to `word`, or else listing the choices."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    if nearest := difflib.get_close_matches(word[:200].casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none."


def check_keys(given: Iterable[str], valid: Collection[str], where: str) -> None:
    """Refuse the first key of `given` that is not `valid`."""
    for key in given:
        if key not in valid:
            raise ConfigError(f"Unknown key {key!r} in {where}. {suggest(key, valid)}")


def remember_secrets(secrets: Iterable[str]) -> None:
    """Note configured credentials. Short ones, such as "none", would match innocent text."""
    _secrets.update(each for each in secrets if len(each) >= 12)


def redact(text: str) -> str:
    """Hide configured credentials in the text of an exception that is not ours."""
    for secret in tuple(_secrets):
        text = text.replace(secret, "***")
    return text


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
