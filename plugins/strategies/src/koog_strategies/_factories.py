"""What the names in an agent file stand for."""

from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from koog import (
    AgentError,
    AIAgent,
    AIAgentStrategy,
    ConfigError,
    LLModel,
    NodeSession,
    PluginHost,
    Tool,
)
from koog.graph import Node, replayable, value_text
from koog.plugins import Bounds
from koog_strategies._choice import LLMChoiceSelector, choice_strategy
from koog_strategies._common import Count, check_text
from koog_strategies._critic import LLMCritic, revise_strategy
from koog_strategies._delegation import AgentTool
from koog_strategies._fan_out import fan_out as fan_out_over
from koog_strategies._fan_out import fan_out_strategy
from koog_strategies._handoff import handoff_strategy
from koog_strategies._planner import LLMPlanner, planner_strategy
from koog_strategies._react import REASONING_PROMPT, react_strategy
from koog_strategies._transfers import HandBackTool, HandoffTool

_Named = str | Mapping[str, Any]
"""A name, or a table that holds the name beside its options."""

_loading: ContextVar[tuple[Path, ...]] = ContextVar("loading", default=())


def react(
    host: PluginHost,
    reasoning_interval: Count = 1,
    reasoning_prompt: str = REASONING_PROMPT,
    max_steps: int | None = None,
) -> AIAgentStrategy:
    return react_strategy(reasoning_interval, reasoning_prompt, max_steps)


def planner(
    host: PluginHost,
    critic: bool = False,
    model: str | LLModel | None = None,
    max_steps: Count = 32,
) -> AIAgentStrategy:
    return planner_strategy(LLMPlanner(model=model, critic=critic), max_steps)


def revise(
    host: PluginHost,
    criteria: str = "",
    model: str | LLModel | None = None,
    max_revisions: Annotated[int, Bounds(ge=0)] = 3,
    worker: _Named = "single_run",
    accept_last: bool = False,
) -> AIAgentStrategy:
    critic = LLMCritic(model=model, criteria=criteria)
    inner = _strategy(host, worker)
    return revise_strategy(critic, max_revisions, worker=inner, accept_last=accept_last)


def choice(
    host: PluginHost, choices: Count = 3, model: str | LLModel | None = None
) -> AIAgentStrategy:
    return choice_strategy(LLMChoiceSelector(model=model), choices)


def fan_out(
    host: PluginHost, worker: _Named = "single_run", concurrency: Count = 8, max_tasks: Count = 12
) -> AIAgentStrategy:
    return fan_out_strategy(_strategy(host, worker), concurrency=concurrency, max_tasks=max_tasks)


def handoff(host: PluginHost, max_steps: int | None = None) -> AIAgentStrategy:
    return handoff_strategy(max_steps)


def fan_out_node(host: PluginHost, each: _Named = "subgraph", concurrency: Count = 8) -> Node:
    return fan_out_over(_create(host, "node_kinds", "kind", each), concurrency=concurrency)


def subgraph_node(
    host: PluginHost, strategy: _Named = "single_run", tools: list[str] | None = None
) -> Node:
    inner = _strategy(host, strategy).check(host)

    async def node(session: NodeSession, value: Any) -> Any:
        return await session.run_strategy(inner, value, tools=tools)

    return node


def delegate_node(host: PluginHost, agent: str) -> Node:
    check_text("agent", agent)

    @replayable
    async def node(session: NodeSession, value: Any) -> str:
        if not isinstance(session.get_tool(agent), AgentTool):
            raise ConfigError(f'No agent is called {agent!r}. Add a tool with use = "agent".')
        result = await session.call_tool(agent, {"task": value_text(value)})
        if result.is_error:
            raise AgentError(f"The agent {agent!r} gave no answer. {result.output}")
        return result.output

    return node


def agent(
    host: PluginHost,
    file: str,
    name: str | None = None,
    description: str | None = None,
    handoff: bool = False,
    needs_approval: bool = False,
    lasting: bool = False,
) -> list[Tool]:
    if lasting and not handoff:
        raise ConfigError("Only a handoff can be lasting. Add handoff = true.")
    if (path := Path(file).resolve()) in _loading.get():
        raise ConfigError(f"{file} uses itself as a tool, directly or through others. Remove one.")
    token = _loading.set((*_loading.get(), path))
    try:
        child = AIAgent.from_file(path, host=host)
    finally:
        _loading.reset(token)
    if child.name == "agent":
        child = child.replace(name=path.stem)
    kind = partial(HandoffTool, lasting=lasting) if handoff else AgentTool
    return [kind(child, name=name, description=description, needs_approval=needs_approval)]


def hand_back(host: PluginHost, description: str | None = None) -> list[Tool]:
    return [HandBackTool(description=description)]


def _strategy(host: PluginHost, named: _Named) -> AIAgentStrategy:
    if not isinstance(strategy := _create(host, "strategies", "use", named), AIAgentStrategy):
        raise ConfigError(f"{named!r} is not a strategy.")
    return strategy


def _create(host: PluginHost, kind: str, key: str, named: _Named) -> Any:
    options = dict(named) if isinstance(named, Mapping) else {key: named}
    if not isinstance(name := options.pop(key, None), str):
        raise ConfigError(f'{named!r} should be a name, or a table with {key} = "name".')
    return host.create(kind, name, **options)
