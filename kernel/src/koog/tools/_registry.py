"""Collections of tools."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

from koog.errors import ConfigError
from koog.tools._descriptor import ToolDescriptor
from koog.tools._function import FunctionTool
from koog.tools._tool import Tool


class ToolSource(ABC):
    """Tools that are known only after connecting, such as an MCP server's."""

    @abstractmethod
    async def tools(self) -> Sequence[Tool]:
        """Return the tools. Every run calls this, so connect once and keep the connection."""

    async def aclose(self) -> None:  # noqa: B027
        """Disconnect. This may be called twice, and from any task."""


class ToolRegistry:
    """Tools by name. Plain functions become tools as they are added."""

    def __init__(self, tools: Iterable[Tool | Callable[..., Any]] = ()) -> None:
        self._tools: dict[str, Tool] = {}
        for each in tools:
            self.add(each)

    def add(self, tool: Tool | Callable[..., Any]) -> Self:
        """Add a tool, and return the registry."""
        if not isinstance(tool, Tool):
            if not callable(tool) or isinstance(tool, type):
                raise ConfigError(f"{tool!r} is not a tool, a function or a source of tools.")
            tool = FunctionTool(tool)
        if self._tools.setdefault(tool.name, tool) is not tool:
            raise ConfigError(
                f"Two tools are called {tool.name!r}. Rename one with tool.replace(name='…'), "
                "or give its plugin a prefix."
            )
        return self

    def get_tool(self, name: str) -> Tool | None:
        """Return the tool called `name`, if there is one."""
        return self._tools.get(name)

    def descriptors(self) -> tuple[ToolDescriptor, ...]:
        """Return what the model is told about each tool."""
        return tuple([each.descriptor for each in self._tools.values()])

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def __repr__(self) -> str:
        return f"ToolRegistry({list(self._tools)})"
