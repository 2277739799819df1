"""Building a strategy, and checking it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from koog._annotations import signature_of
from koog._loops import resolved
from koog._support import require, suggest
from koog.errors import StrategyError
from koog.graph._compiled import (
    FINISH_NODE,
    START_NODE,
    TESTS,
    Edge,
    EdgeCondition,
    Graph,
)
from koog.graph._session import Node, NodeSession
from koog.journal._path import is_usable_name
from koog.plugins import PluginHost, default_host

_Recipe: TypeAlias = Callable[[PluginHost, Mapping[str, Node]], Node]
"""Makes a node, given the host and the graph's other nodes."""


class AIAgentStrategy:
    """A graph of named nodes, from `START_NODE` to `FINISH_NODE`.

    Args:
        name: Stored with each run, so that no other strategy resumes it.
        max_steps: The most node visits. `None` leaves room for the agent's `max_iterations`.
        direct: Whether the input goes to the model as it is, and its first reply without calls is
            the answer. Empty input is then refused before anything is stored, and an agent without
            tools asks for a typed answer natively from its first request.
    """

    def __init__(self, name: str, max_steps: int | None = 1000, *, direct: bool = False) -> None:
        if max_steps is not None and max_steps < 1:
            raise StrategyError(f"max_steps must be at least 1, not {max_steps}.")
        require(name, str, "A strategy's name")
        self.name = name
        self.max_steps = max_steps
        self._direct = direct
        self._recipes: dict[str, _Recipe] = {}
        self._edges: list[Edge] = []
        self._branches: list[Edge] = []
        self._inner: dict[str, AIAgentStrategy] = {}

    def node(self, name: str, kind: str | Node, /, **options: Any) -> Self:
        """Add a node of a registered kind, such as `NodeKind.LLM_REQUEST`, or a function."""
        if isinstance(kind, str):
            return self._add(name, lambda host, _: host.create("node_kinds", str(kind), **options))
        if options:
            raise StrategyError(f"Node {name!r} is a function, so it takes no options.")
        return self.custom_node(name, kind)

    def custom_node(self, name: str, handler: Node) -> Self:
        """Add a node that runs `handler(session, value)`."""
        return self._add(name, lambda *_: handler)

    def subgraph(
        self, name: str, strategy: AIAgentStrategy, *, tools: Sequence[str] | None = None
    ) -> Self:
        """Add a node that walks `strategy`, with only `tools` if they are given."""
        return self.subgraph_retry(name, strategy, until=lambda _: True, max_retries=0, tools=tools)

    def subgraph_retry(
        self,
        name: str,
        strategy: AIAgentStrategy,
        *,
        until: Callable[[Any], object],
        max_retries: int = 2,
        tools: Sequence[str] | None = None,
    ) -> Self:
        """Add a node that walks `strategy` again, on the same input, while `until` rejects it.

        When the retries are used up, the last result goes on, for the next edge to judge.
        """
        require(strategy, AIAgentStrategy, "A subgraph")
        if strategy._contains(self):
            raise StrategyError(f"Strategy {self.name!r} cannot contain itself.")

        def make(host: PluginHost, _: object) -> Node:
            graph = strategy._compile(host)

            async def subgraph(session: NodeSession, value: Any) -> Any:
                for _attempt in range(max_retries):
                    if await resolved(until(result := await session._walk(graph, value, tools))):
                        return result
                return await session._walk(graph, value, tools)

            return subgraph

        self._add(name, make)._inner[name] = strategy
        return self

    def parallel(
        self, name: str, nodes: Sequence[str], *, merge: Callable[[list[Any]], Any] = list
    ) -> Self:
        """Add a node that runs `nodes` at once on its input, and merges their results in order."""
        names = list(nodes)

        def make(_: object, built: Mapping[str, Node]) -> Node:
            async def parallel(session: NodeSession, value: Any) -> Any:
                results = await session.fan_out(
                    lambda own, n: resolved(built[n](own, value)), names
                )
                return await resolved(merge(results))

            return parallel

        self._add(name, make)._branches += [Edge(name, each, None, None, "") for each in names]
        return self

    def edge(
        self,
        source: str,
        target: str,
        condition: EdgeCondition | str | Callable[[Any], object] = EdgeCondition.ALWAYS,
        transform: Callable[[Any], Any] | None = None,
    ) -> Self:
        """Add an edge. The first whose condition holds is taken; `transform` rewrites the value."""
        if any(map(inspect.iscoroutinefunction, (condition, transform))):
            raise StrategyError("An edge's condition and transform are plain functions, not async.")
        if not isinstance(condition, str):
            label = getattr(condition, "__name__", "<lambda>").replace("<lambda>", "if")
            self._edges.append(Edge(source, target, condition, transform, label))
        elif condition in TESTS:
            label = "" if condition == EdgeCondition.ALWAYS else str(condition)
            self._edges.append(Edge(source, target, TESTS[condition], transform, label))
        else:
            advice = suggest(condition, map(str, TESTS))
            raise StrategyError(f"There is no edge condition {condition!r}. {advice}")
        return self

    def check(self, host: PluginHost | None = None) -> Self:
        """Raise `StrategyError` for unknown or unreachable nodes, or for no way to finish."""
        self._compile(host or default_host())
        return self

    def to_mermaid(self) -> str:
        """Draw the graph as a Mermaid flowchart."""
        self._check_shape()
        return "\n".join(["flowchart TD", *self._draw("n", "    ")])

    def __repr__(self) -> str:
        return f"<AIAgentStrategy {self.name!r}>"

    def _add(self, name: str, recipe: _Recipe) -> Self:
        if not is_usable_name(name):
            raise StrategyError(f"Rename node {name!r}: a name has no / or #, and no @ in front.")
        if name in (START_NODE, FINISH_NODE, *self._recipes):
            raise StrategyError(f"Strategy {self.name!r} already has a node {name!r}.")
        self._recipes[name] = recipe
        return self

    def _contains(self, other: AIAgentStrategy) -> bool:
        return self is other or any(inner._contains(other) for inner in self._inner.values())

    def _compile(self, host: PluginHost) -> Graph:
        self._check_shape()
        nodes: dict[str, Node] = {}
        for name, recipe in self._recipes.items():
            nodes[name] = recipe(host, nodes)
            try:
                signature_of(nodes[name]).bind("session", "value")
            except (TypeError, ValueError):
                raise StrategyError(
                    f"Node {name!r} must be a function of (session, value)."
                ) from None
        edges: dict[str, list[Edge]] = {name: [] for name in (START_NODE, *nodes)}
        for edge in self._edges:
            edges[edge.source].append(edge)
        shape = {
            "edges": [[edge.source, edge.target, edge.label] for edge in self._edges],
            "branches": [[edge.source, edge.target] for edge in self._branches],
        }
        cheap = frozenset(name for name, node in nodes.items() if hasattr(node, "koog_replayable"))
        return Graph(self.name, nodes, edges, cheap, self.max_steps, self._direct, shape)

    def _check_shape(self) -> None:
        def refuse(problem: str) -> StrategyError:
            return StrategyError(f"In strategy {self.name!r}, {problem}")

        names = [START_NODE, *self._recipes, FINISH_NODE]
        for edge in (*self._edges, *self._branches):
            for name in {edge.source, edge.target}.difference(names):
                raise refuse(f"there is no node {name!r}. {suggest(name, names)}")
            if edge.source == FINISH_NODE or edge.target == START_NODE:
                raise refuse("an edge leaves the finish or enters the start. Remove it.")
        branches = [(edge.source, edge.target) for edge in self._branches]
        for source, target in branches:
            if target == FINISH_NODE or source in _reach(target, branches):
                raise refuse(f"{target!r} cannot be a branch of {source!r}.")
        edges = [(edge.source, edge.target) for edge in self._edges]
        walked = _reach(START_NODE, edges)
        reached = walked.union(*[_reach(name, branches) for name in walked])
        if FINISH_NODE not in walked:
            raise refuse(
                f"there is no way to finish. Add a path from {START_NODE} to {FINISH_NODE}."
            )
        if lost := [name for name in self._recipes if name not in reached]:
            raise refuse(
                f"{', '.join(map(repr, lost))} cannot be reached. Add an edge, or remove it."
            )
        if stuck := sorted(walked - _reach(FINISH_NODE, [(b, a) for a, b in edges])):
            raise refuse(
                f"there is no way to finish from {', '.join(map(repr, stuck))}. Add an edge."
            )

    def _draw(self, prefix: str, indent: str) -> Iterable[str]:
        names = (START_NODE, *self._recipes, FINISH_NODE)
        ids = {name: f"{prefix}{at}" for at, name in enumerate(names)}
        for name, id in ids.items():
            if inner := self._inner.get(name):
                yield f"{indent}subgraph {id}[{_quote(name)}]"
                yield from inner._draw(f"{id}_", f"{indent}    ")
                yield f"{indent}end"
            elif name in self._recipes:
                yield f"{indent}{id}[{_quote(name)}]"
            else:
                yield f"{indent}{id}([{name.strip('_')}])"
        for edge in self._edges:
            label = f"|{_quote(edge.label)}|" if edge.label else ""
            yield f"{indent}{ids[edge.source]} -->{label} {ids[edge.target]}"
        for edge in self._branches:
            yield f"{indent}{ids[edge.source]} -.-> {ids[edge.target]}"


def _reach(start: str, edges: Iterable[tuple[str, str]]) -> set[str]:
    targets: dict[str, list[str]] = {}
    for source, target in edges:
        targets.setdefault(source, []).append(target)
    seen, waiting = {start}, [start]
    while waiting:
        fresh = set(targets.get(waiting.pop(), ())) - seen
        seen |= fresh
        waiting += fresh
    return seen


def _quote(text: str) -> str:
    return '"' + re.sub(r"[^\w .,-]", lambda found: f"#{ord(found[0])};", text) + '"'
