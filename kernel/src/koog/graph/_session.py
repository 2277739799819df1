"""What a node is given."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, TypeAlias, TypeVar, overload

import attrs

from koog._loops import resolved
from koog.errors import ConfigError
from koog.graph._compiled import Graph, Strategy
from koog.graph._storage import AgentStorage
from koog.graph._walker import Origin, walk
from koog.journal import _path as paths
from koog.run import RunContext
from koog.run._scope import Scope
from koog.run._together import together
from koog.tools import ToolRegistry
from koog.tools._deps import DepsT_co

T = TypeVar("T")
R = TypeVar("R")

Node: TypeAlias = Callable[["NodeSession", Any], Any]
"""Takes the session and the incoming value, and returns the outgoing one.

It is usually async. A plain function runs on the event loop, so it must not block.
"""


class NodeSession(RunContext[DepsT_co]):
    """A `RunContext` with the run's storage, and with ways to nest strategies and to branch."""

    def __init__(self, scope: Scope, storage: AgentStorage) -> None:
        self._scope = scope
        self.storage = self._storage = storage

    def set(self, key: str, value: Any) -> None:
        """Put a value in `storage`."""
        self.storage.set(key, value)

    @overload
    def get(self, key: str, as_type: type[T]) -> T | None: ...
    @overload
    def get(self, key: str, as_type: Any = None) -> Any: ...
    def get(self, key: str, as_type: Any = None) -> Any:
        """Read a value from `storage`."""
        return self.storage.get(key, as_type)

    async def run_strategy(
        self, strategy: Strategy, value: Any, *, tools: Iterable[str] | None = None
    ) -> Any:
        """Walk another strategy on this transcript and storage, with only `tools` if given."""
        if not hasattr(strategy, "_compile"):
            raise ConfigError(f"run_strategy takes an AIAgentStrategy, not {strategy!r}.")
        return await self._walk(strategy._compile(self.host), value, tools)

    async def fan_out(
        self,
        node: Callable[[NodeSession, T], Awaitable[R]],
        values: Iterable[T],
        *,
        concurrency: int | None = None,
    ) -> list[R]:
        """Run `node` on each value at once, and return the results in order.

        Each branch has private copies of the transcript and storage; only its result survives. A
        branch that fails cancels the others, and one that pauses waits for them.
        """
        if concurrency is not None and concurrency < 1:
            raise ConfigError(f"concurrency must be at least 1, not {concurrency}.")
        scope = self._scope
        base = scope.next_path()

        async def branch(index: int, value: T) -> R:
            scope.run.check_stop()
            inside = scope.child(paths.of_branch(base, index))
            inside.transcript = scope.transcript.copy(inside.path)
            session = NodeSession(inside, AgentStorage(self.storage._values))
            return await resolved(node(session, value))

        return await together([partial(branch, *each) for each in enumerate(values)], concurrency)

    async def _walk(self, graph: Graph, value: Any, tools: Iterable[str] | None = None) -> Any:
        inside = self._scope.child(self._scope.next_path())
        if tools is not None:
            names = {each.name for each in self._describe(tools)}
            narrowed = ToolRegistry(tool for tool in inside.setup.tools if tool.name in names)
            inside.setup = attrs.evolve(inside.setup, tools=narrowed)
        return await walk(graph, inside, Origin(value, self.storage), NodeSession)
