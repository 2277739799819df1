"""One line of a session's journal. docs/journal-format.md describes each type."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from koog.errors import FormatError

FORMAT_VERSION = 2

_encoder = json.JSONEncoder(separators=(",", ":"))


class Entry(NamedTuple):
    """Something that happened. A plugin's own types are written `"plugin:type"`."""

    seq: int
    """Its place in the session, counted from 1 without gaps."""
    run: str
    path: str
    """Where in the run: node names with visit counts, branches, call ids and ordinals."""
    type: str
    time: float
    """Seconds since the epoch."""
    data: Mapping[str, Any]
    version: int = FORMAT_VERSION

    def dumps(self) -> str:
        """Return one line of ASCII JSON, which any database can hold whatever the text in it."""
        return _encoder.encode(
            {
                "v": self.version,
                "seq": self.seq,
                "run": self.run,
                "path": self.path,
                "type": self.type,
                "time": self.time,
                "data": self.data,
            }
        )

    @classmethod
    def loads(cls, line: str | bytes) -> Entry:
        """Read what `dumps` wrote, or raise `FormatError`."""
        try:
            raw = json.loads(line)
            check_version(raw["v"])
            entry = cls(
                *[raw[name] for name in ("seq", "run", "path", "type", "time", "data", "v")]
            )
            shape = tuple(map(type, entry._replace(time=float(entry.time + 0))))
            if shape != (int, str, str, str, float, dict, int) or not math.isfinite(entry.time):
                raise TypeError("a field has the wrong type")
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise FormatError(
                f"A journal entry is damaged ({error!r}). Restore a backup."
            ) from error
        return entry


def check_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise FormatError(
            f"The session is in format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade koog-kernel. Nothing was changed."
        )
