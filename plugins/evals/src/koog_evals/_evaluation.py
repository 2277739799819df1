"""Running every trial of an evaluation."""

from __future__ import annotations

import asyncio
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from decimal import Decimal
from typing import Any

import attrs

from koog import AIAgent, ConfigError
from koog.journal import Sessions, Store
from koog_evals._case import Case
from koog_evals._cases_file import Cases, load_cases
from koog_evals._guards import Budget
from koog_evals._ledger import Ledger, open_ledger
from koog_evals._report import Report
from koog_evals._result import Side
from koog_evals._settings import MakeDeps, Prices, Settings
from koog_evals._survey import require_runnable, survey
from koog_evals._trial import Trial, Workplace


async def evaluate(
    cases: Cases,
    agent: AIAgent,
    *,
    against: AIAgent | None = None,
    judge: AIAgent | str | None = None,
    allow: Sequence[str] = (),
    repeats: int = 1,
    concurrency: int = 4,
    max_cost: float | None = None,
    pass_rate: float = 1,
    prices: Prices | None = None,
    store: Store | str = "memory:",
    resume: bool | str = True,
    deps: MakeDeps | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Report:
    """Run an agent on cases, and report how it did. A bad case raises before anything is spent.

    Args:
        cases: A file with a case on each line, or dictionaries of the same form.
        agent: The agent under test. Its own store is not touched.
        against: The agent to compare it with, such as the one from before a change.
        judge: The model or agent that judges the cases that have a rubric.
        allow: The tools that really run when a case has no result for a call. `*` is a wildcard.
        repeats: How often each case is run.
        concurrency: The most cases that run at once.
        max_cost: No model call starts once the evaluation has cost this many US dollars.
        pass_rate: The share of the agent's runs that must pass, from 0 to 1.
        prices: Your own prices, as for `koog_cost.cost_of`.
        store: Where the runs and the results are kept.
        resume: Whether to go on with an unfinished evaluation of the same cases and agents, or
            the id of the one to go on with.
        deps: Makes a run's `deps` from its case's `metadata`. Plain or async.
        progress: Told how many runs are done, and how many there are.
    """
    settings = Settings(
        allow=allow,
        repeats=repeats,
        concurrency=concurrency,
        max_cost=max_cost,
        pass_rate=pass_rate,
        prices=prices,
        resume=resume,
        deps=deps,
    )
    agents: dict[Side, AIAgent] = {"agent": agent}
    if against is not None:
        agents["against"] = against
    for side, each in agents.items():
        if not isinstance(each, AIAgent):
            raise ConfigError(f"{side} must be an AIAgent, not {type(each).__name__}.")
    evaluation = Evaluation(
        cases=load_cases(cases),
        agents=agents,
        labels={side: f"{each.name} on {each.model}" for side, each in agents.items()},
        judge=judge,
        store=store,
        settings=settings,
        progress=progress or (lambda done, total: None),
    )
    return await evaluation.run()


@attrs.frozen(kw_only=True)
class Evaluation:
    cases: Sequence[Case]
    agents: Mapping[Side, AIAgent]
    labels: Mapping[Side, str]
    """What reports call the agents."""
    judge: AIAgent | str | None
    store: Store | str
    settings: Settings
    progress: Callable[[int, int], object]
    on_open: Callable[[Ledger], object] = lambda ledger: None

    async def run(self) -> Report:
        settings = self.settings
        deps = await settings.deps_for(self.cases[0])
        surveys = [await survey(each, deps) for each in self.agents.values()]
        host = surveys[0].host
        async with AsyncExitStack() as opened:
            judge = self.judge
            if isinstance(judge, str):
                judge = await opened.enter_async_context(AIAgent(model=judge, host=host))
            of_judge = await survey(judge, None) if judge else None
            # In a thread, since this loads the list of prices.
            await asyncio.to_thread(require_runnable, self.cases, surveys, of_judge, settings)

            store = self.store
            if not isinstance(store, Store):
                store = await opened.enter_async_context(host.open_store(store))
            sessions = Sessions(store)
            start = self._start()
            fingerprint = _digest([start["plan"], [s and s.traits for s in (*surveys, of_judge)]])
            async with open_ledger(sessions, start, fingerprint, settings.resume) as ledger:
                self.on_open(ledger)
                return await self._run_trials(self._workplace(ledger.id, sessions, judge), ledger)

    def _start(self) -> dict[str, Any]:
        settings = self.settings
        digests = [case._digest for case in self.cases]
        return {
            "cases": [case.name for case in self.cases],
            "repeats": settings.repeats,
            "agents": {
                side: {"label": self.labels[side], "model": str(agent.model)}
                for side, agent in self.agents.items()
            },
            "plan": _digest([digests, settings.repeats, sorted(settings.allow), [*self.agents]]),
        }

    def _workplace(self, id: str, sessions: Sessions, judge: AIAgent | None) -> Workplace:
        settings = self.settings
        cap = None if settings.max_cost is None else Decimal(str(settings.max_cost))
        budget = Budget(cap, settings.prices)
        # A supervisor takes only the sessions of its own agent's name, so it leaves these alone.
        agents = {
            side: agent.replace(store=sessions.store, name=f"eval:{agent.name}")
            for side, agent in self.agents.items()
        }
        if judge:
            judge = judge.replace(
                store=sessions.store,
                name="eval:judge",
                tools=(),
                interceptors=[*judge.interceptors, budget],
            )
        return Workplace(id, sessions, agents, judge, budget, settings)

    async def _run_trials(self, place: Workplace, ledger: Ledger) -> Report:
        # The agents take turns, so that a provider's bad hour falls on both alike.
        trials = [
            Trial(place, case, number, repeat, side)
            for number, case in enumerate(self.cases, 1)
            for repeat in range(1, self.settings.repeats + 1)
            for side in self.agents
        ]
        results = {(each.case, each.repeat, each.side): each for each in ledger.earlier}
        waiting = [trial for trial in trials if trial.key not in results]
        if not ledger.is_new:
            for result in ledger.earlier:
                place.budget.spent += result.cost + result.judge_cost
            for trial in waiting:
                place.budget.spent += await trial.spent()

        async def work(queue: Iterator[Trial]) -> None:
            for trial in queue:
                result = await trial.perform()
                await ledger.add(result)
                results[trial.key] = result
                self.progress(len(results), len(trials))

        self.progress(len(results), len(trials))
        queue = iter(waiting)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self.settings.concurrency):
                    workers.create_task(work(queue))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

        ordered = [results[trial.key] for trial in trials]
        report = Report(ledger.id, ordered, self.labels, self.settings.pass_rate)
        await ledger.end(report)
        return report


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
