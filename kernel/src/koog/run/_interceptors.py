"""Wrappers around a run, a model call and a tool call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeVar

import attrs

from koog._support import require
from koog.errors import ConfigError
from koog.llm import LLMClient, LLModel
from koog.prompt import Message, Prompt, ToolCall, ToolResult
from koog.run._events import TurnResult
from koog.tools import Tool, ToolDescriptor

if TYPE_CHECKING:
    from koog.run._context import RunContext
    from koog.run._scope import Scope

Q = TypeVar("Q", bound="_Request")
R = TypeVar("R")

Proceed: TypeAlias = Callable[[Q], Awaitable[R]]
"""Runs the rest of the chain, and then the real thing."""


@attrs.frozen
class _Request:
    context: RunContext = attrs.field(repr=False)
    """The interceptor's own way to call a model, take a step or read the session."""

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, to pass to `proceed`."""
        return attrs.evolve(self, **changes)


@attrs.frozen
class RunRequest(_Request):
    """A run that is about to start, or to resume."""

    input: Message
    """Changing it has no effect on a resumed run, whose input is already stored."""
    resumed: bool = False
    delegated: bool = False
    """Whether this is a sub-agent's run, inside its parent's."""


@attrs.frozen
class ModelRequest(_Request):
    """A model call that is about to be made."""

    prompt: Prompt
    model: LLModel
    tools: Sequence[ToolDescriptor]
    client: LLMClient
    aside: bool = False
    """Whether the reply stays out of the transcript."""


@attrs.frozen
class ToolRequest(_Request):
    """A tool call that is about to be checked, approved and run."""

    call: ToolCall
    tool: Tool | None
    """`None` if the model named a tool that does not exist."""


class Interceptor:
    """Override any of the three methods. The first interceptor in an agent's list is outermost.

    The journal stores what the outermost one returns, so a resumed run does not pass finished
    model and tool calls through them again. What an interceptor does through `request.context` is
    journalled, and its own model calls pass through every interceptor but itself.
    """

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        """Wrap a run, and each resume of it. Nothing is stored unless `proceed` is called."""
        return await proceed(request)

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Wrap a model call."""
        return await proceed(request)

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        """Wrap a tool call. An exception raised here fails the run."""
        return await proceed(request)

    async def aclose(self) -> None:
        """Close whatever the interceptor opened."""


_RESULTS = {"run": TurnResult, "model_call": Message, "tool_call": ToolResult}


class Link(NamedTuple):
    name: str
    """Its class's name, which keeps its journal paths stable when others are added."""
    interceptor: Interceptor


def links(interceptors: Iterable[Interceptor]) -> tuple[Link, ...]:
    seen: Counter[str] = Counter()
    found = []
    for each in interceptors:
        if not isinstance(each, Interceptor):
            raise ConfigError(f"{each!r} is not an instance of koog.Interceptor.")
        seen[name := type(each).__name__] += 1
        found.append(Link(name if seen[name] == 1 else f"{name}-{seen[name]}", each))
    return tuple(found)


def chain(
    scope: Scope, path: str, method: str, core: Proceed[Q, R], among: Sequence[Link] | None = None
) -> Proceed[Q, R]:
    """Wrap `core` in the interceptors that override `method`, each with a context of its own."""

    def wrap(link: Link, proceed: Proceed[Q, R]) -> Proceed[Q, R]:
        own = scope.child(f"{path}/@{link.name}")
        own.links = tuple([other for other in scope.links if other is not link])
        handler: Callable[[Q, Proceed[Q, R]], Awaitable[R]] = getattr(link.interceptor, method)

        async def call(request: Q) -> R:
            result = await handler(request.replace(context=own.context()), proceed)
            require(result, _RESULTS[method], f"What {link.name}.{method} returns")
            return result

        return call

    for link in reversed(scope.links if among is None else among):
        if getattr(type(link.interceptor), method) is not getattr(Interceptor, method):
            core = wrap(link, core)
    return core
