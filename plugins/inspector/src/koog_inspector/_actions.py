"""What the page can do when it has the agent."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from koog import AIAgent, Run
from koog.errors import RunCancelled, RunInterrupted
from koog.journal import Decision
from koog_server import Caller, Refusal, log_failure

MAX_RUNS = 100
DRAIN_SECONDS = 25


class Actions:
    def __init__(
        self, agent: AIAgent, deps: Callable[[Caller, Mapping[str, Any]], Any] | None
    ) -> None:
        self.agent, self._deps = agent, deps
        self._running: dict[asyncio.Task[None], Run[Any]] = {}

    async def resume(self, caller: Caller, session: str, decisions: Mapping[str, Decision]) -> None:
        """Return once the decisions are stored. The run goes on, and the page follows it."""
        deps = None
        if self._deps:
            metadata = (await self.agent.session(session)).metadata
            made = await asyncio.to_thread(self._deps, caller, metadata)
            deps = await made if inspect.isawaitable(made) else made
        if len(self._running) >= MAX_RUNS:
            raise Refusal(429, "too_many_runs", f"{MAX_RUNS} runs are in progress. Try again.")
        run = self.agent.start(session=session, decisions=decisions, deps=deps)
        watcher = asyncio.create_task(_watch(run))
        self._running[watcher] = run
        watcher.add_done_callback(self._running.pop)
        await run

    async def drain(self) -> None:
        """Bring each run to a point from which it can be resumed."""
        running = dict(self._running)
        for run in running.values():
            run.stop()
        try:
            if running:
                await asyncio.wait(running, timeout=DRAIN_SECONDS)
        finally:
            await asyncio.gather(*[run.cancel() for run in running.values()])


async def _watch(run: Run[Any]) -> None:
    try:
        await run.wait()
    except (RunInterrupted, RunCancelled):
        pass  # the journal says so, and the page shows it
    except Exception as error:
        log_failure("inspector", "a resumed run failed", error)
