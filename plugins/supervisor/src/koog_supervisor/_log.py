"""Logging a failure without quoting the conversation."""

from __future__ import annotations

import traceback

from koog import errors, get_logger


def log_failure(logger: str, event: str, error: BaseException, **fields: object) -> None:
    """Log an error's class and where it was raised, to the logger `koog.<logger>`.

    Its text and its traceback may quote a prompt, so they are logged only at `DEBUG`.
    """
    log = get_logger(logger).bind(error=type(error).__name__, **fields)
    if frames := traceback.extract_tb(error.__traceback__):
        log = log.bind(at=f"{frames[-1].filename}:{frames[-1].lineno}")
    if isinstance(error, errors.ProviderError):
        log = log.bind(status=error.status)
    if _is_about_the_setup(error):
        log = log.bind(reason=str(error))
    log.error(event)
    log.debug(event, exc_info=error)


def _is_about_the_setup(error: BaseException) -> bool:
    """Whether its text tells of a store, a limit or a key, and of nothing that was said."""
    if isinstance(error, errors.AuthenticationError):
        return error.status in (None, 401)  # a 403 may quote the input that was flagged
    if isinstance(error, errors.FormatError):
        return False  # it may quote the entry that is damaged
    return isinstance(error, errors.StoreError | errors.LimitExceeded)
