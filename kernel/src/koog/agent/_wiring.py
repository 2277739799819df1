"""An agent's parts, resolved from the names and objects that it was given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from types import UnionType
from typing import Any, Union, get_origin

import attrs

from koog._annotations import signature_of
from koog._frozen import frozen
from koog._threads import call_off_loop
from koog.errors import ConfigError
from koog.graph import StructuredSchema
from koog.graph._compiled import Graph
from koog.journal import Store
from koog.journal._recent import RecentLogs
from koog.llm import LLMClient, LLModel, resolve_model
from koog.plugins import PluginHost
from koog.prompt import LLMParams, Message
from koog.run import Limits, Observer
from koog.run._scope import NamedInterceptor, Setup
from koog.tools import ToolRegistry, ToolSource


class Clients:
    """The client that the user gave, or else one from each provider's plugin."""

    def __init__(self, given: LLMClient | None, host: PluginHost) -> None:
        if given is not None and not isinstance(given, LLMClient):
            raise ConfigError(
                f"The first argument of AIAgent is an LLMClient, not {type(given).__name__}. "
                "Name the model with model=."
            )
        self.given = given
        self._host = host
        self.made: dict[str, LLMClient] = {}

    def resolve(self, model: str | LLModel, **options: Any) -> tuple[LLMClient, LLModel]:
        provider = str(model).partition(":")[0].strip().lower()
        client = self.given or self.made.get(provider)
        if self.given is None and client and isinstance(model, str):
            return client, client.model(resolve_model(model, client)[1].id)  # perhaps by an alias
        client, model = resolve_model(model, client, host=self._host, **options)
        if self.given is None:
            self.made[provider] = client
        return client, model

    async def aclose(self) -> None:
        """Close the clients that were made here."""
        async with AsyncExitStack() as stack:
            for client in self.made.values():
                stack.push_async_callback(client.aclose)


@frozen
class Wiring:
    name: str
    host: PluginHost
    clients: Clients
    client: LLMClient
    model: LLModel
    registry: ToolRegistry
    sources: tuple[ToolSource, ...]
    system_prompt: str | Callable[..., Any] | None
    params: LLMParams
    graph: Graph
    max_iterations: int
    limits: Limits
    store: Store
    interceptors: tuple[NamedInterceptor, ...]
    observers: tuple[Observer, ...]
    keep_requests: bool
    deps_type: Any
    recent: RecentLogs = attrs.Factory(RecentLogs)

    def check_deps(self, deps: object) -> None:
        if self.deps_type is None:
            return
        is_union = get_origin(self.deps_type) in (Union, UnionType)
        kind = self.deps_type if is_union else get_origin(self.deps_type) or self.deps_type
        try:
            fits = isinstance(deps, kind)
        except TypeError:  # a Protocol or a TypedDict, which only type checkers can judge
            fits = deps is not None
        if not fits:
            given = "none" if deps is None else f"a {type(deps).__name__}"
            wanted = getattr(kind, "__name__", kind)
            raise ConfigError(
                f"The agent {self.name!r} needs a {wanted} as its deps, and got {given}. "
                "Pass deps= to each run and resume. A server, a supervisor or an evaluation takes "
                "a function that makes them: deps=, or --deps module:function."
            )

    def bare_setup(self) -> Setup:
        """The setup without what must be asked for: tool sources and the system prompt."""
        return Setup(
            name=self.name,
            client=self.client,
            model=self.model,
            system=(),
            params=self.params,
            tools=self.registry,
            host=self.host,
            resolve_model=self.clients.resolve,
        )

    async def setup(self, deps: Any, schema: StructuredSchema[Any] | None) -> Setup:
        tools = await self.all_tools()
        system = await self._system_text(deps)
        params = self.params
        if schema:
            system = "\n\n".join(filter(None, (system, schema._instruction())))
            # Many servers cannot call tools under a native schema, and other strategies have
            # replies that are not the answer. There, the first fix is the first to use it.
            if not tools and self.graph.direct:
                params = schema._params(params, self.model)
        messages = (Message.system(system),) if system else ()
        return attrs.evolve(self.bare_setup(), system=messages, params=params, tools=tools)

    async def all_tools(self) -> ToolRegistry:
        if not self.sources:
            return self.registry
        tools = list(self.registry)
        for source in self.sources:
            tools += await source.tools()
        return ToolRegistry(tools)

    async def _system_text(self, deps: Any) -> str | None:
        if not callable(self.system_prompt):
            return self.system_prompt
        arguments = [deps] if signature_of(self.system_prompt).parameters else []
        text = await call_off_loop(self.system_prompt, *arguments)
        if not isinstance(text, str | None):
            raise ConfigError(
                f"The system prompt function returned {type(text).__name__}, not text."
            )
        return text

    def closable(self) -> list[Any]:
        """The parts that have an `aclose`, in the order in which they are opened."""
        interceptors = [each.interceptor for each in self.interceptors]
        return [self.store, self.clients, *self.sources, *interceptors]


def as_observers(given: Any) -> tuple[Observer, ...]:
    observers = (given,) if callable(given) else tuple(given or ())
    for each in observers:
        if not callable(each) or isinstance(each, type):
            raise ConfigError(f"{each!r} is no observer. Pass a function, or an EventHandler().")
    return observers


def sort_tools(given: Any, registry: ToolRegistry, sources: list[ToolSource]) -> None:
    """Put tools, functions, sources and any nesting of them each in its place."""
    if isinstance(given, ToolSource):
        sources.append(given)
    elif isinstance(given, str):
        raise ConfigError(
            f"{given!r} is text, not a tool. For a plugin's tools, "
            f"pass koog.default_host().create('tools', {given!r})."
        )
    elif isinstance(given, Iterable) and not isinstance(given, Mapping):
        for each in given:
            sort_tools(each, registry, sources)
    else:
        registry.add(given)
