"""A strategy that has been checked, and can no longer change."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple, Protocol, TypeVar

from koog._frozen import frozen
from koog._support import shorten
from koog.errors import StrategyError
from koog.llm import ModerationResult
from koog.plugins import PluginHost
from koog.prompt import Message, ToolResult
from koog.tools._plain import to_text

F = TypeVar("F", bound=Callable[..., Any])

START_NODE = "__start__"
FINISH_NODE = "__finish__"


class EdgeCondition(StrEnum):
    """When an edge is taken. Any function of the value can serve as well."""

    ALWAYS = auto()
    ON_ASSISTANT_MESSAGE = auto()
    """The value is a reply without tool calls."""
    ON_TOOL_CALLS = auto()
    """The value is a reply with tool calls, whatever text stands beside them."""


TESTS: dict[str, Callable[[Any], bool] | None] = {
    EdgeCondition.ALWAYS: None,
    EdgeCondition.ON_ASSISTANT_MESSAGE: lambda v: isinstance(v, Message) and not v.tool_calls,
    EdgeCondition.ON_TOOL_CALLS: lambda v: isinstance(v, Message) and bool(v.tool_calls),
}


class Edge(NamedTuple):
    source: str
    target: str
    test: Callable[[Any], object] | None
    transform: Callable[[Any], Any] | None
    label: str


def replayable(node: F) -> F:
    """Declare that a node has no effects but those made through its session.

    Running it again costs nothing, so the boundaries around it are stored with the next write.
    """
    vars(node)["koog_replayable"] = True
    return node


def value_text(value: Any) -> str:
    """Return the text of a value that passes between nodes. `None` has none."""
    if isinstance(value, Message):
        return value.text
    if isinstance(value, ToolResult):
        return value.output
    if isinstance(value, ModerationResult):
        return "harmful" if value.is_harmful else "safe"
    if isinstance(value, list | tuple) and any(isinstance(v, Message | ToolResult) for v in value):
        return "\n".join(map(value_text, value))
    return "" if value is None else to_text(value)


@frozen
class Graph:
    name: str
    nodes: Mapping[str, Callable[..., Any]]
    edges: Mapping[str, Sequence[Edge]]
    replayable: frozenset[str]
    max_steps: int | None
    direct: bool
    shape: Mapping[str, Any]
    """The nodes and edges as JSON, for those who read the journal without the code."""

    def follow(self, node: str, value: Any) -> tuple[str, Any]:
        for edge in self.edges[node]:
            if edge.test is None or edge.test(value):
                return edge.target, edge.transform(value) if edge.transform else value
        raise StrategyError(
            f"In strategy {self.name!r}, no edge from {shorten(node)!r} accepts the "
            f"{type(value).__name__} that it returned. Add an edge for that case."
        )


class Strategy(Protocol):
    """An `AIAgentStrategy`, as its own nodes know it."""

    def _compile(self, host: PluginHost) -> Graph: ...
