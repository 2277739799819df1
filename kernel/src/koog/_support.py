"""Logging, secrets and the wording of errors, which every layer shares."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, get_args

from koog._errors import ConfigError, ValidationError

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger

logging.getLogger("koog").addHandler(logging.NullHandler())

_CENTURY = 100 * 366 * 86_400
_secrets: set[str] = set()


@cache
def get_logger(name: str) -> BoundLogger:
    """Return a structlog logger over the standard library's logger `koog.<name>`.

    It is silent until the application configures logging. If it has configured structlog, events
    go through that set-up instead. Call this where you log, not at import, so that a program with
    nothing to say never loads structlog.
    """
    import structlog

    return structlog.stdlib.BoundLogger(
        logging.getLogger(f"koog.{name}"),
        processors=[
            _filter_by_level,
            structlog.contextvars.merge_contextvars,
            structlog.processors.format_exc_info,
            _deliver,
        ],
        context={},
    )


def _filter_by_level(logger: logging.Logger, method: str, event: Any) -> Any:
    import structlog

    # Debug events may quote a prompt. structlog shows every level by default, so is not asked.
    if structlog.is_configured() and method != "debug":
        return event
    return structlog.stdlib.filter_by_level(logger, method, event)


def _deliver(logger: logging.Logger, method: str, event: Any) -> Any:
    import structlog

    if not structlog.is_configured():
        line = structlog.processors.KeyValueRenderer(key_order=["event"])(logger, method, event)
        # The line holds the traceback, with secrets hidden. `logging` must not add its own.
        return (redact(line),), {"exc_info": None}
    fields = {key: _redact_field(value) for key, value in event.items()}
    level = "error" if method == "exception" else method
    getattr(structlog.get_logger(logger.name), level)(fields.pop("event", None), **fields)
    raise structlog.DropEvent


def _redact_field(value: Any) -> Any:
    text = value if isinstance(value, str) else repr(value)
    hidden = redact(text)
    return value if hidden == text else hidden


def log_exception(event: str, error: BaseException | None, **fields: object) -> None:
    """Log users' code failing. Its traceback may quote a prompt, so only DEBUG shows that."""
    log = get_logger("run").bind(error=type(error).__name__, **fields)
    log.warning(event)
    log.debug(event, exc_info=error)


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


def require(value: object, kind: Any, what: str) -> None:
    """Refuse an argument of the wrong type."""
    if not isinstance(value, kind):
        raise ConfigError(_wrong_type(value, kind, what))


def typed(kind: Any) -> Callable[[Any, Any, Any], None]:
    """An attrs validator. A value is checked when it is made, so that it can be read back."""

    def validate(owner: object, field: Any, value: object) -> None:
        if not isinstance(value, kind):
            raise ValidationError(_wrong_type(value, kind, f"{type(owner).__name__}.{field.name}"))

    return validate


def _wrong_type(value: object, kind: Any, what: str) -> str:
    names = " or ".join(each.__name__ for each in get_args(kind) or [kind])
    return f"{what} must be {names.replace('NoneType', 'None')}, not {type(value).__name__}."


def remember_secrets(secrets: Iterable[str]) -> None:
    """Note configured credentials. Short ones, such as "none", would match innocent text."""
    _secrets.update(each for each in secrets if len(each) >= 12)


def redact(text: str) -> str:
    """Hide configured credentials in text that is not ours, such as an exception's."""
    for secret in tuple(_secrets):
        text = text.replace(secret, "***")
    return text


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"


def as_seconds(duration: object, what: str) -> float:
    """Read a `timedelta` or a number of seconds."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise ConfigError(f"{what} is a timedelta or a number of seconds, not {duration!r}.")
    if not abs(seconds) <= _CENTURY:
        raise ConfigError(f"{what} may be 100 years at most, not {duration!r}.")
    return seconds
