"""Reading messages from stdin, and refusing those past a limit before they are parsed.

A parser spends its time and memory on values, not on bytes: 30 MB of `[],[],…` become a gigabyte
of lists. The limits are those that koog-server's guard applies on HTTP.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

from mcp import types

MAX_LINE_BYTES = 32 * 2**20
MAX_DEPTH = 128
MAX_VALUES = 250_000

_EDGE_BYTES = 512
_NOT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b'"[]{},')
# A refusal needs the request's id. Clients write it either before the params or after them.
_ID = rb'"id"\s*:\s*(?:(-?\d+)|"([ !#-\[\]-~]*)")\s*'
_ID_FIRST = re.compile(rb"[^\[{]*\{[^\[{]*" + _ID + b",")
_ID_LAST = re.compile(_ID + rb"(?:,[^\]}]*)?\}\s*\Z")


def read_lines(stdin: BinaryIO) -> Iterator[str | types.JSONRPCError]:
    """Yield each line that is not blank, or else the answer that refuses it."""
    while line := stdin.readline(MAX_LINE_BYTES + 1):
        if len(line.removesuffix(b"\n")) > MAX_LINE_BYTES:
            problem = f"The message is over {MAX_LINE_BYTES:,} bytes. Send less."
            yield _refusal(problem, line, _skip_rest(stdin, line))
        elif problem_with_shape := _check_shape(line):
            yield _refusal(problem_with_shape, line, line)
        elif text := line.decode("utf-8-sig", "replace").strip():
            yield text


def _skip_rest(stdin: BinaryIO, start: bytes) -> bytes:
    """Read to the end of a line, and return its last bytes."""
    end = start
    while not end.endswith(b"\n") and (piece := stdin.readline(2**16)):
        end = end[-_EDGE_BYTES:] + piece
    return end


def _check_shape(line: bytes) -> str | None:
    too_many = f"The message holds over {MAX_VALUES:,} JSON values. Send fewer."
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(None, _NOT_PUNCTUATION)
    if marks.count(b'"') > 4 * MAX_VALUES:  # a value and its key have four quotes at most
        return too_many
    outside_strings = b"".join(marks.split(b'"')[::2])
    # A value follows each comma and, unless it is empty, each opening bracket.
    if 1 + len(outside_strings.translate(None, b"]}")) > MAX_VALUES:
        return too_many
    # In valid JSON there are no more brackets than this, and a parser stops where it turns invalid.
    brackets = outside_strings.replace(b",", b"")[: 2 * MAX_VALUES]
    depths = accumulate(1 if each in b"[{" else -1 for each in brackets)
    if max(depths, default=0) > MAX_DEPTH:
        return f"The message is nested too deeply: more than {MAX_DEPTH} levels."
    return None


def _refusal(problem: str, start: bytes, end: bytes) -> types.JSONRPCError:
    found = _ID_FIRST.match(start[:_EDGE_BYTES]) or _ID_LAST.search(end[-_EDGE_BYTES:])
    request_id: int | str | None = None
    if found:
        number, text = found.groups()
        request_id = int(number) if number else text.decode()
    error = types.ErrorData(code=types.INVALID_REQUEST, message=problem)
    return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
