"""One run of a timeline: its clock, and its path through the strategy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import attrs

from koog import START_NODE
from koog_inspector._text import Json


@attrs.define
class Run:
    id: str
    origin: float
    """When it would have begun, had it never been paused or down."""
    strategy: str = ""
    graph: Mapping[str, Any] = attrs.Factory(dict)
    nodes: dict[int, str] = attrs.Factory(lambda: {0: START_NODE})
    """By the entry at which each was reached."""
    seconds: float = 0.0
    checkpoints: list[int] = attrs.Factory(list)
    changed: int = 0
    has_ended: bool = False
    """Whether it has stored an end or a pause since it last went on. A crash stores neither."""

    @property
    def checkpoint(self) -> int | None:
        return self.checkpoints[-1] if self.checkpoints else None

    def visit(self, seq: int, node: str, *, is_checkpoint: bool) -> None:
        self.nodes[seq] = node
        if is_checkpoint:
            self.checkpoints.append(seq)

    def forget_after(self, last: int) -> None:
        self.nodes = {seq: node for seq, node in self.nodes.items() if seq <= last}
        self.checkpoints = [seq for seq in self.checkpoints if seq <= last]

    def row(self) -> Json:
        nodes = list(self.nodes.values())
        taken = Counter(pairwise(nodes))
        return {
            "id": self.id,
            "strategy": self.strategy,
            "seconds": self.seconds,
            "edges": [[a, b, label, taken[a, b]] for a, b, label in self.graph.get("edges", ())],
            "branches": self.graph.get("branches", []),
            "visits": list(Counter(nodes).items()),
            "last": nodes[-1],
        }
