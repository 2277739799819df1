"""Wrappers around a run, a model call and a tool call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import attrs

from koog._frozen import frozen
from koog._support import require
from koog.errors import ConfigError
from koog.journal import _path as paths
from koog.journal._path import EntryPath
from koog.llm import LLMClient, LLModel
from koog.prompt import Message, Prompt, ToolCall, ToolResult
from koog.run._context import RunContext
from koog.run._events import TurnResult
from koog.run._scope import NamedInterceptor, Scope
from koog.tools import Tool, ToolDescriptor

Q = TypeVar("Q", bound="_Request")
R = TypeVar("R")

Proceed: TypeAlias = Callable[[Q], Awaitable[R]]
"""Runs the rest of the chain, and then the real thing."""


@frozen
class _Request:
    context: RunContext = attrs.field(repr=False)
    """The interceptor's own way to call a model, take a step or read the session."""

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, to pass to `proceed`."""
        return attrs.evolve(self, **changes)


@frozen
class RunRequest(_Request):
    """A run that is about to start, or to resume."""

    input: Message
    """Changing it has no effect on a resumed run, whose input is already stored."""
    resumed: bool = False
    delegated: bool = False
    """Whether this is a sub-agent's run, inside its parent's."""


@frozen
class ModelRequest(_Request):
    """A model call that is about to be made."""

    prompt: Prompt
    model: LLModel
    tools: Sequence[ToolDescriptor]
    client: LLMClient
    aside: bool = False
    """Whether the reply stays out of the transcript."""


@frozen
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

    journal_name: ClassVar[str | None] = None
    """What its work is stored under, if not its class's name. Set it when you rename the class."""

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


def name_interceptors(interceptors: Iterable[Interceptor]) -> tuple[NamedInterceptor, ...]:
    """Name each by its class, so that its paths stay the same when others are added."""
    seen: Counter[str] = Counter()
    named = []
    for each in interceptors:
        if not isinstance(each, Interceptor):
            raise ConfigError(f"{each!r} is not an instance of koog.Interceptor.")
        name = each.journal_name or type(each).__name__
        if not paths.is_usable_name(name):
            raise ConfigError(f"The journal_name {name!r} may have no / or #, and no @ in front.")
        seen[name] += 1
        named.append(NamedInterceptor(name if seen[name] == 1 else f"{name}-{seen[name]}", each))
    return tuple(named)


def chain(
    scope: Scope,
    path: EntryPath,
    method: str,
    core: Proceed[Q, R],
    only: Sequence[NamedInterceptor] | None = None,
) -> Proceed[Q, R]:
    """Wrap `core` in the interceptors that override `method`, each with a context of its own."""
    if not scope.interceptors:
        return core
    scope.run.replay.meet_interceptors(path, [each.name for each in scope.interceptors])

    def wrap(named: NamedInterceptor, proceed: Proceed[Q, R]) -> Proceed[Q, R]:
        own = scope.child(paths.of_interceptor(path, named.name))
        # Its own model and tool calls must not come back to it.
        own.interceptors = tuple([other for other in scope.interceptors if other is not named])
        handler: Callable[[Q, Proceed[Q, R]], Awaitable[R]] = getattr(named.interceptor, method)

        async def call(request: Q) -> R:
            result = await handler(request.replace(context=RunContext(own)), proceed)
            require(result, _RESULTS[method], f"What {named.name}.{method} returns")
            return result

        return call

    for named in reversed(scope.interceptors if only is None else only):
        if getattr(type(named.interceptor), method) is not getattr(Interceptor, method):
            core = wrap(named, core)
    return core
