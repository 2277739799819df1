"""The sessions that an agent had open last, so that their next turn need not read them again."""

from __future__ import annotations

import threading

from koog.journal._log import Log

_MOST_SESSIONS = 32
_LONGEST_TAIL = 500


class RecentLogs:
    """A log is lent to one turn at a time, which checks it against the store before using it."""

    def __init__(self) -> None:
        self._logs: dict[str, Log] = {}
        self._lock = threading.Lock()

    def take(self, session: str) -> Log | None:
        with self._lock:
            return self._logs.pop(session, None)

    def put(self, log: Log) -> None:
        if len(log.tail) > _LONGEST_TAIL:
            return
        with self._lock:
            self._logs[log.session] = log
            if len(self._logs) > _MOST_SESSIONS:
                del self._logs[next(iter(self._logs))]
