"""Keeping together the steps of one tool call or branch, which the journal mixes with others."""

from __future__ import annotations

import re

import attrs

from koog.journal import Entry, EntryPath

_LANE = re.compile(r"/(call|branch):([^/]*)")


@attrs.define
class Lane:
    first: int
    """Its first entry."""
    name: str


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[tuple[str, str], Lane] = {}

    def around(self, entry: Entry) -> list[Lane]:
        """Return the calls and branches that an entry is at or inside of, the outermost first."""
        found = []
        for place in _LANE.finditer(entry.path):
            path = EntryPath(entry.path[: place.end()])
            if path.node is None:  # a node may be named like a call
                name = f"branch {place[2]}" if place[1] == "branch" else "a tool"
                found.append(self._lanes.setdefault((entry.run, path), Lane(entry.seq, name)))
        return found

    def at(self, entry: Entry) -> Lane | None:
        return self._lanes.get((entry.run, entry.path))

    def forget_after(self, last: int) -> None:
        self._lanes = {key: lane for key, lane in self._lanes.items() if lane.first <= last}
