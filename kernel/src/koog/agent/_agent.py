"""The agent."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any, Self, Unpack, get_origin
from weakref import WeakSet

from koog._support import check_keys, require
from koog.agent._edit import SessionEdit, edit_session
from koog.agent._options import RunOptions
from koog.agent._rewind import rewind
from koog.agent._running import Running
from koog.agent._wiring import Clients, Wiring, as_observers, sort_tools
from koog.errors import ConfigError
from koog.graph import AIAgentStrategy
from koog.journal import AgentCheckpoint, Session, Sessions, Store
from koog.llm import LLMClient, LLModel
from koog.plugins import PluginHost, default_host
from koog.prompt import LLMParams, ToolCall
from koog.prompt._input import Input
from koog.run import (
    EventScope,
    Interceptor,
    Limits,
    Observer,
    SessionRedirect,
)
from koog.run._emitter import Emitter
from koog.run._interceptors import name_interceptors
from koog.tools import Tool, ToolRegistry, ToolSource
from koog.tools._deps import DepsT

_Tools = Tool | ToolSource | Callable[..., Any] | Iterable["_Tools"]


class AIAgent(Running[DepsT]):
    """A model that calls tools along a strategy. It is immutable, and safe for concurrent runs.

    Args:
        client: Serves every model that the agent names. Without one, the provider's plugin does.
        model: `"provider:id"`, or an `LLModel`.
        tools: Tools, plain functions and tool sources.
        tool_registry: More tools.
        system_prompt: Text, or a function of `deps` that returns it.
        params: The parameters of every request.
        strategy: A graph, or the name of one.
        max_iterations: The most model calls in one run.
        limits: The other bounds on a run.
        store: Where sessions live: a `Store`, or a URL such as `"sqlite:///agent.db"`. The
            default is in memory.
        interceptors: Wrappers around runs, model calls and tool calls, outermost first.
        events: An observer, or several.
        name: What servers and other agents call it.
        description: What they are told that it does.
        host: The plugin host, if not the default one.
        keep_requests: Store what each model call is sent, the system prompt too, for
            `sessions.requests`.
        deps_type: The class of `deps`. A run or a resume without one is then refused.
    """

    def __init__(
        self,
        client: LLMClient | None = None,
        *,
        model: str | LLModel,
        tools: _Tools = (),
        tool_registry: ToolRegistry | None = None,
        system_prompt: str | Callable[..., Any] | None = None,
        params: LLMParams | None = None,
        strategy: AIAgentStrategy | str = "single_run",
        max_iterations: int = 50,
        limits: Limits | None = None,
        store: Store | str | None = None,
        interceptors: Iterable[Interceptor] = (),
        events: Observer | Iterable[Observer] = (),
        name: str = "agent",
        description: str = "",
        host: PluginHost | None = None,
        keep_requests: bool = False,
        deps_type: type[DepsT] | None = None,
    ) -> None:
        host = host or default_host()
        if type(max_iterations) is not int or max_iterations < 1:
            raise ConfigError(
                f"max_iterations must be a whole number above zero, not {max_iterations!r}."
            )
        self._named_model = model
        self._named_strategy = strategy
        if isinstance(strategy, str):
            strategy = host.create("strategies", strategy)
        if not isinstance(strategy, AIAgentStrategy):
            raise ConfigError(
                f"The strategy is {strategy!r}, not an AIAgentStrategy or the name of one."
            )
        require(params, LLMParams | None, "params")
        require(keep_requests, bool, "keep_requests")
        if get_origin(deps_type) is None:
            require(deps_type, type | None, "deps_type")
        require(limits, Limits | None, "limits")
        require(interceptors, Iterable, "interceptors")
        clients = client if isinstance(client, Clients) else Clients(client, host)
        registry = ToolRegistry(tool_registry or ())
        sources: list[ToolSource] = []
        sort_tools(tools, registry, sources)
        self._description = description
        self._strategy = strategy
        store = "memory:" if store is None else store
        self._owns_store = not isinstance(store, Store)
        self._is_copy = False
        self._family = WeakSet([self])
        """An agent and the copies that `replace` made of it, until each is closed or dropped."""
        client, model = clients.resolve(model)
        self._wiring = Wiring(
            name=name,
            host=host,
            clients=clients,
            client=client,
            model=model,
            registry=registry,
            sources=tuple(sources),
            system_prompt=system_prompt,
            params=params or LLMParams(),
            graph=strategy._compile(host),
            max_iterations=max_iterations,
            limits=limits or Limits(),
            store=store if isinstance(store, Store) else host.open_store(str(store)),
            interceptors=name_interceptors(interceptors),
            observers=as_observers(events),
            keep_requests=keep_requests,
            deps_type=deps_type,
        )

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, host: PluginHost | None = None, **overrides: Any
    ) -> Self:
        """Load an agent file. `overrides` are arguments of `AIAgent` that replace the file's."""
        from koog.agent._file import read_agent_file

        host = host or default_host()
        settings = read_agent_file(path, host)
        options = settings.pop("client", None)
        stated = settings.get("model")
        settings |= overrides
        if "model" not in settings:
            raise ConfigError(
                f'{path} names no model. Add a line such as model = "openai:gpt-5.4-mini".'
            )
        if options and settings.get("client") is None:
            settings["client"] = Clients(None, host)
            settings["client"].resolve(stated or settings["model"], **options)
        return cls(**settings, host=host)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some arguments changed. It shares the store and the connections.

        Closing the copy leaves open what this agent, or another copy, still uses.
        """
        wiring = self._wiring
        settings: dict[str, Any] = {
            "client": wiring.clients,
            "model": wiring.model,
            "tools": self.tools,
            "tool_registry": None,
            "system_prompt": wiring.system_prompt,
            "params": wiring.params,
            "strategy": self._strategy,
            "max_iterations": wiring.max_iterations,
            "limits": wiring.limits,
            "store": wiring.store,
            "interceptors": self.interceptors,
            "events": wiring.observers,
            "name": self._wiring.name,
            "description": self._description,
            "host": wiring.host,
            "keep_requests": wiring.keep_requests,
            "deps_type": wiring.deps_type,
        }
        check_keys(changes, settings, "the arguments of AIAgent")
        host = changes.get("host", wiring.host) or default_host()
        if host is not wiring.host:
            settings["client"] = wiring.clients.given
            settings["model"] = self._named_model
            settings["strategy"] = self._named_strategy
        other = type(self)(**settings | changes)
        other._is_copy = True
        other._family = self._family
        self._family.add(other)
        if "store" not in changes:
            other._owns_store = self._owns_store
        if "model" not in changes:
            other._named_model = self._named_model
        if "strategy" not in changes:
            other._named_strategy = self._named_strategy
        return other

    @property
    def name(self) -> str:
        """What servers and other agents call it."""
        return self._wiring.name

    @property
    def description(self) -> str:
        """What they are told that it does."""
        return self._description

    @property
    def model(self) -> LLModel:
        """The model."""
        return self._wiring.model

    @property
    def tools(self) -> tuple[Tool | ToolSource, ...]:
        """The tools, and the sources of tools."""
        return (*self._wiring.registry, *self._wiring.sources)

    @property
    def strategy(self) -> AIAgentStrategy:
        """The strategy."""
        return self._strategy

    @property
    def interceptors(self) -> tuple[Interceptor, ...]:
        """The interceptors, outermost first."""
        return tuple([each.interceptor for each in self._wiring.interceptors])

    @property
    def sessions(self) -> Sessions:
        """The sessions in the agent's store: find, read, change and erase them here."""
        return Sessions(self._wiring.store, self._wiring.name)

    def check_deps(self, deps: object) -> None:
        """Raise `ConfigError` if a run would be refused these `deps`, so that a server can know."""
        self._wiring.check_deps(deps)

    async def run_strategy(
        self, strategy: AIAgentStrategy | str, input: Input, **options: Unpack[RunOptions[DepsT]]
    ) -> str:
        """Run another strategy. To resume such a run, use `agent.replace(strategy=…)`."""
        return await self.replace(strategy=strategy).run(input, **options)

    async def session(self, session: str) -> Session:
        """Read a session: its messages, status, pending calls and metadata."""
        return await self.sessions.get(session)

    async def checkpoints(self, session: str) -> list[AgentCheckpoint]:
        """Return the points that a session can be forked from, oldest first."""
        return await self.sessions.checkpoints(session)

    async def fork(
        self,
        session: str,
        checkpoint: AgentCheckpoint | int | None = None,
        *,
        to: str | None = None,
    ) -> str:
        """Copy a session up to a checkpoint, and return the id of the copy, ready to resume."""
        to = await self.sessions.fork(session, checkpoint, to=to)
        if self._wiring.observers:
            sizes = [len((await self.session(id)).messages) for id in (session, to)]
            emitter = Emitter(self._wiring.observers)
            emitter.emit(SessionRedirect(session, to, sizes[0], sizes[1], scope=EventScope(to)))
            await emitter.close()
        return to

    async def rewind(
        self, session: str, *, before: str, undo: bool = False, deps: DepsT | None = None
    ) -> list[ToolCall]:
        """Drop a message of the history, and all that came after it. Nothing is deleted.

        Before a reply, its run is open again, and `resume` gets another. Before an input, its turn
        is dropped, and `run` sends another. With `undo`, the dropped calls' undos run first, the
        newest first, with `deps`. The other calls that are not idempotent have still happened: they
        are returned, and the model is told of them.
        """
        return await rewind(self._wiring, session, before, undo=undo, deps=deps)

    def edit(
        self, session: str, *, deps: DepsT | None = None
    ) -> AbstractAsyncContextManager[SessionEdit]:
        """Claim a session between turns, to seed, compact or annotate it.

        Like new input, this leaves an unfinished run behind, and raises `RunPaused` if calls wait.
        """
        return edit_session(self._wiring, session, deps)

    async def aclose(self) -> None:
        """Close what the agent opened. A client or a store that you passed in stays open."""
        self._family.discard(self)
        spared: list[object] = [] if self._owns_store else [self._wiring.store]
        if self._is_copy:
            spared += [part for other in self._family for part in other._wiring.closable()]
        async with AsyncExitStack() as stack:
            for part in self._wiring.closable():
                if not any(part is each for each in spared):
                    stack.push_async_callback(part.aclose)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<AIAgent {self._wiring.name!r} on {self.model}>"
