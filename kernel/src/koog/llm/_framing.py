"""Cutting a byte stream into lines and server-sent events.

This works on bytes, and knows only CR and LF. Text-based splitters also cut at U+2028 and U+0085,
which may stand inside a JSON string.
"""

import time
from codecs import BOM_UTF8
from typing import Any

from koog.errors import ResponseError

MAX_REPLY_BYTES = 256 * 2**20
_CR = ord("\r")


class Lines:
    """Feed it bytes, and it returns the lines that they complete."""

    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._after_cr = False
        self._is_first = True

    def feed(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        skip = self._after_cr and data.startswith(b"\n")
        self._after_cr = data.endswith(b"\r")
        lines = (data[1:] if skip else data).splitlines()
        rest = [] if data.endswith((b"\r", b"\n")) else [lines.pop()]
        if lines:
            lines[0] = b"".join([*self._partial, lines[0]])
            if self._is_first:
                lines[0] = lines[0].removeprefix(BOM_UTF8)
            self._partial, self._is_first = [], False
        self._partial += rest
        return lines


class Events(Lines):
    """Feed it bytes, and it returns the `data` of the server-sent events that they complete."""

    def __init__(self) -> None:
        super().__init__()
        self._data: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        if self._is_one_whole_event(data):  # which is how servers nearly always send them
            return [data[6:-2]]
        events = []
        for line in super().feed(data):
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data = []
        return events

    def _is_one_whole_event(self, data: bytes) -> bool:
        if self._is_first or self._after_cr or self._partial or self._data:
            return False
        is_one_line = data.find(b"\n") == len(data) - 2 and _CR not in data
        return is_one_line and data.startswith(b"data: ") and data.endswith(b"\n\n")


def check_size(size: int) -> int:
    if size > MAX_REPLY_BYTES:
        raise ResponseError(f"The reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MB.")
    return size


class Patience:
    """Times a server out that keeps the connection alive, and says nothing."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.renew()

    def renew(self, seconds: float | None = None) -> None:
        self._deadline = time.monotonic() + (self._seconds if seconds is None else seconds)

    def left(self) -> float:
        return self._deadline - time.monotonic()

    def check(self) -> None:
        if self.left() < 0:
            raise TimeoutError(f"nothing but keep-alives for {self._seconds:g} s")


def is_ping(event: Any) -> bool:
    """Whether an event of a stream says that it carries nothing."""
    if not isinstance(event, dict):
        return False
    return not event or event.get("type") in ("ping", "keepalive", "heartbeat")
