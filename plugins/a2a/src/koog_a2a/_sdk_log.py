"""Keeping messages out of the SDK's log, which quotes malformed requests and any exception."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from koog import get_logger

_LOGGERS = (
    "a2a.compat.v0_3.jsonrpc_adapter",
    "a2a.server.agent_execution.active_task",
    "a2a.server.request_handlers.default_request_handler",
    "a2a.server.routes.jsonrpc_dispatcher",
)
_is_ours = ContextVar("koog.a2a.is_ours", default=False)


@contextmanager
def discreet_sdk_log() -> Iterator[None]:
    """Reword what the SDK logs here, and in tasks begun here. Its other users keep their log."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_reword)  # a second time changes nothing
    token = _is_ours.set(True)
    try:
        yield
    finally:
        _is_ours.reset(token)


def _reword(record: logging.LogRecord) -> bool:
    if not _is_ours.get() or record.levelno <= logging.DEBUG:
        return True
    log = get_logger("a2a").bind(at=f"{record.name}.{record.funcName}")
    error = record.exc_info[1] if record.exc_info else None
    if error is not None:
        log = log.bind(error=type(error).__name__)
    log.log(record.levelno, "the A2A SDK refused or failed a request")
    log.debug(record.getMessage(), exc_info=error)
    return False
