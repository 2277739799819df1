"""Limits on the shape of a JSON body, which are checked as it arrives and before it is parsed.

A parser spends its time and memory on values, not on bytes: 30 MB of `[],[],…` become a gigabyte
of lists. Here a body is only counted. Whether it is valid JSON is left to its parser.
"""

from __future__ import annotations

import codecs
import json

from koog_server._refusal import Refusal, bad_request

MAX_DEPTH = 128  # room for a call's arguments, which may nest 100 deep, in a protocol's envelope
MAX_VALUES = 100_000

_SLICE = 2**16  # how many bytes are looked at in one step, which bounds the memory
_NOT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b'"[]{},')


class ShapeCheck:
    """Follows one body, up to the end of the array or object that it begins with, if any."""

    def __init__(self, max_values: int, max_depth: int) -> None:
        self._max_depth = max_depth
        self._max_values = max_values
        self._first_bytes = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._open_escape = b""
        self._is_in_string = False
        self._is_over = False
        self._depth = 0
        self._values = 1

    def feed(self, piece: bytes) -> None:
        """Take the body's next bytes, and raise `Refusal` if they bring it past a limit."""
        for start in range(0, len(piece), _SLICE):
            if self._is_over:
                return
            text = self._as_ascii(piece[start : start + _SLICE])
            if self._depth == 0 and not text.lstrip().startswith((b"[", b"{")):
                self._is_over = bool(text.strip())
            else:
                self._count(self._punctuation(text))

    def _as_ascii(self, piece: bytes) -> bytes:
        """Read the encoding as `json.loads` does, which also takes UTF-16 and UTF-32."""
        if self._decoder is None:
            piece = self._first_bytes + piece
            if len(piece) < 4:
                self._first_bytes = piece
                return b""
            self._decoder = codecs.getincrementaldecoder(json.detect_encoding(piece))("replace")
        return self._decoder.decode(piece).encode("ascii", "replace")

    def _punctuation(self, text: bytes) -> bytes:
        """Return the brackets and commas that are outside strings."""
        text = self._open_escape + text
        if b"\\" in text:
            text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if text.endswith(b"\\") else b""
        # Every quote that is left begins or ends a string. Two in a row change nothing.
        marks = text.translate(None, _NOT_PUNCTUATION).replace(b'""', b"")
        stretches = marks.split(b'"')
        outside = stretches[1::2] if self._is_in_string else stretches[::2]
        if len(stretches) % 2 == 0:
            self._is_in_string = not self._is_in_string
        return b"".join(outside)

    def _count(self, marks: bytes) -> None:
        for mark in marks:
            if mark in b"]}":
                self._depth -= 1
            else:  # a value follows each comma and, unless it is empty, each opening bracket
                self._values += 1
            if mark in b"[{":
                self._depth += 1
            if self._depth == 0:
                self._is_over = True
                break
            if self._depth > self._max_depth:
                raise bad_request(f"The body is nested too deeply: over {self._max_depth} levels.")
        if self._values > self._max_values:
            advice = "Send fewer, or raise max_values."
            text = f"The body holds over {self._max_values:,} JSON values. {advice}"
            raise Refusal(413, "too_large", text)
