"""Looking an agent over without calling its model, and finding the cases that cannot work."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from koog import (
    AIAgent,
    ConfigError,
    Interceptor,
    Message,
    PluginHost,
    RunContext,
    TurnResult,
    Usage,
)
from koog.journal import MemoryStore
from koog.run import Proceed, RunRequest
from koog_evals._case import Case
from koog_evals._cases_file import refuse
from koog_evals._guards import has_price, no_price
from koog_evals._settings import Settings
from koog_evals._text import quoted, suggestion


@attrs.define
class Survey:
    """What an agent would be run with, and the sub-agents that its tools hold."""

    host: PluginHost
    models: set[str]
    tools: set[str]
    traits: list[Any]
    """JSON that differs for agents whose results must not be mixed."""


class _Onlooker(Interceptor):
    """Ends a run before it begins, and keeps its context, which knows the prompt and the tools."""

    context: RunContext

    async def run(
        self, request: RunRequest, proceed: Proceed[RunRequest, TurnResult[Any]]
    ) -> TurnResult[Any]:
        self.context = request.context
        return TurnResult(Message.assistant(), (), Usage(), "", "")


async def survey(agent: AIAgent, deps: Any, above: Sequence[AIAgent] = ()) -> Survey:
    onlooker = _Onlooker()
    await agent.replace(store=MemoryStore(), interceptors=[onlooker], events=()).run("-", deps=deps)
    context = onlooker.context
    prompt = context.prompt()
    traits: list[Any] = [
        str(agent.model),
        [message.text for message in prompt.messages],
        repr(prompt.params),
        agent.strategy.name,
        [type(each).__name__ for each in agent.interceptors],
    ]
    found = Survey(context.host, {str(agent.model)}, set(context.tool_names), traits)
    for tool in filter(None, map(context.get_tool, context.tool_names)):
        traits.append([tool.name, tool.descriptor.description, tool.descriptor.schema])
        held = getattr(tool, "agent", None)
        if isinstance(held, AIAgent) and held not in (*above, agent):
            inner = await survey(held, deps, (*above, agent))
            found.models |= inner.models
            found.tools |= inner.tools
            traits.append(inner.traits)
    return found


def require_runnable(
    cases: Sequence[Case], agents: Sequence[Survey], judge: Survey | None, settings: Settings
) -> None:
    """Raise `ConfigError` for what would otherwise show only after money was spent, or never."""
    models = {model for each in agents for model in each.models}
    if settings.max_cost is not None:
        for model in sorted(models | (judge.models if judge else set())):
            if not has_price(model, settings.prices):
                raise ConfigError(no_price(model, "The cap on spending"))

    unpriced = sorted(model for model in models if not has_price(model, settings.prices))
    tools = {tool for each in agents for tool in each.tools}
    tools |= {each.result.tool for case in cases for each in case._recorded}

    def mistakes_in(case: Case) -> Iterator[str]:
        for checks in case._all_checks():
            if checks.judge and judge is None:
                yield "It needs a judge. Name a model with --judge, or judge= in Python."
            if checks.max_cost is not None and unpriced:
                yield no_price(unpriced[0], "Its max_cost")
            # A misspelt name in not_calls would always pass.
            for call in (*(checks.calls or ()), *checks.not_calls):
                if call.tool not in tools and call.tool not in settings.allow:
                    yield (
                        f"There is no tool {quoted(call.tool)}. {suggestion(call.tool, tools)} "
                        'If it appears only during a run, give it a result under "tools".'
                    )

    refuse(
        [f"{case._where}: {each}" for case in cases for each in dict.fromkeys(mistakes_in(case))]
    )
