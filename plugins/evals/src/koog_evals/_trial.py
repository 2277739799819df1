"""One repeat of one case by one agent: run its turns, and check them.

Each turn is sent with a request id. So a trial that is begun again takes its finished turns from
the journal, and resumes the one that was cut off.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs

from koog import AIAgent, KoogError, LimitExceeded, Message, RunPaused, TurnResult
from koog.errors import (
    ModelRefused,
    OutputTruncated,
    SessionNotFound,
    StoreError,
    StructuredOutputError,
)
from koog.journal import Sessions
from koog_cost import Cost, cost_of
from koog_evals._case import Case, Checks, Outcome, Turn
from koog_evals._checks import NoVerdict, problems_with
from koog_evals._guards import Budget, OutageGuard
from koog_evals._judge import problems_for_judge
from koog_evals._recorded_tools import NotRecorded, RecordedTools
from koog_evals._result import Result, Side, Status
from koog_evals._runs import StoredRun, read_runs
from koog_evals._settings import Settings
from koog_evals._text import describe

_AGENTS_OWN_FAULTS = (
    NotRecorded,
    LimitExceeded,
    ModelRefused,
    OutputTruncated,
    StructuredOutputError,
)
"""These fail a case. Any other error leaves it without a score."""


@attrs.frozen
class Workplace:
    """What the trials of an evaluation share."""

    id: str
    sessions: Sessions
    agents: dict[Side, AIAgent]
    judge: AIAgent | None
    budget: Budget
    settings: Settings


@attrs.frozen
class _Inspection:
    """Checks, and the turns that they look at."""

    label: str
    """What the problems start with."""
    checks: Checks
    turns: slice


class Trial:
    def __init__(self, place: Workplace, case: Case, number: int, repeat: int, side: Side) -> None:
        self.key = (number, repeat, side)
        self._place = place
        self._case = case
        self._session = f"evals/{place.id}/{number}-{repeat}-{side}"
        self._answers: list[TurnResult[Any]] = []

    async def perform(self) -> Result:
        status: Status
        try:
            problems = await self._converse() or await self._inspect()
            status = "failed" if problems else "passed"
        except StoreError:
            raise  # no later result could be kept either
        except Exception as error:
            problems = [describe(error)]
            status = "error"
        return await self._result(status, problems)

    async def spent(self) -> Cost:
        """Return what it has cost so far, with its judge."""
        return self._cost(await self._runs(self._session)) + await self._judge_cost()

    async def _converse(self) -> list[str]:
        """Send the turns. If the agent's own fault ends the conversation, return that."""
        place = self._place
        so_far = await self._runs(self._session)
        if not so_far:
            place.budget.require_money()
        tools = RecordedTools(self._case._recorded, place.settings.allow, so_far)
        agent = place.agents[self.key[2]]
        agent = agent.replace(
            interceptors=[OutageGuard(), *agent.interceptors, tools, place.budget]
        )

        for index, turn in enumerate(self._case._turns):
            tools.turn = index
            try:
                self._answers.append(await self._send(agent, turn, index))
            except RunPaused as pause:
                waiting = ", ".join(call.tool for call in pause.pending) or "a time or a signal"
                raise NoVerdict(
                    f"The run waits for {waiting}, and an evaluation approves and waits for "
                    'nothing. Give the call a result under "tools".'
                ) from pause
            except _AGENTS_OWN_FAULTS as error:
                if isinstance(error, LimitExceeded) and error.limit == "seconds":
                    raise  # a provider that hangs looks just the same
                return [f"{self._label(index)}{error}"]
        return []

    async def _send(self, agent: AIAgent, turn: Turn, index: int) -> TurnResult[Any]:
        # Text reaches a strategy's first node as text, as it does when a program sends it.
        is_text = turn.input == Message.user(turn.input.text) and not turn.input.is_note
        return await agent.run_turn(
            turn.input.text if is_text else turn.input,
            output=turn.output,
            session=self._session,
            request_id=_request_id(index),
            metadata=self._case._metadata if index == 0 else None,
            deps=await self._place.settings.deps_for(self._case),
        )

    async def _inspect(self) -> list[str]:
        runs = await self._runs(self._session)
        problems = []
        for each in self._inspections():
            found = await problems_with(self._outcome(runs, each.turns), each.checks)
            problems += [f"{each.label}{problem}" for problem in found]
        # A judge costs money, and could not save a case that has failed.
        return problems or await self._ask_judge(runs)

    async def _ask_judge(self, runs: Sequence[StoredRun]) -> list[str]:
        judge = self._place.judge
        if judge is None:
            return []
        conversation = [
            (turn, self._outcome(runs, slice(index, index + 1)))
            for index, turn in enumerate(self._case._turns)
        ]
        for session, each in self._judgements().items():
            shown = conversation[: each.turns.stop]
            try:
                found = await problems_for_judge(judge, session, each.checks.judge or "", shown)
            except StoreError:
                raise
            except KoogError as error:
                raise NoVerdict(f"The judge gave no verdict. {error}") from error
            if found:
                return [f"{each.label}{problem}" for problem in found]
        return []

    def _inspections(self) -> list[_Inspection]:
        turns = self._case._turns
        of_turns = [
            _Inspection(self._label(index), turn.checks, slice(index, index + 1))
            for index, turn in enumerate(turns)
        ]
        return [*of_turns, _Inspection("", self._case._checks, slice(0, len(turns)))]

    def _judgements(self) -> dict[str, _Inspection]:
        """Return the inspections that have a rubric, by the id of the judge's session."""
        judged = [each for each in self._inspections() if each.checks.judge]
        return {f"{self._session}-judge-{n}": each for n, each in enumerate(judged, 1)}

    def _label(self, index: int) -> str:
        return f"Turn {index + 1}: " if len(self._case._turns) > 1 else ""

    def _outcome(self, all_runs: Sequence[StoredRun], turns: slice) -> Outcome:
        # A turn that an interceptor answered by itself has no run.
        ids = {_request_id(index) for index in range(turns.start, turns.stop)}
        runs = [run for run in all_runs if run.request_id in ids]
        answer = self._answers[turns][-1]
        calls = [each for run in runs for each in run.calls]
        return Outcome(
            text=answer.text,
            output=answer.output,
            calls=tuple(each.call for each in calls if each.was_made),
            refused=tuple(each.call for each in calls if not each.was_made),
            steps=sum(len(run.replies) for run in runs),
            cost=self._cost(runs),
            seconds=sum(run.seconds for run in runs),
        )

    async def _result(self, status: Status, problems: Sequence[str]) -> Result:
        number, repeat, side = self.key
        runs = await self._runs(self._session)
        return Result(
            case=number,
            name=self._case.name,
            side=side,
            repeat=repeat,
            session=self._session if runs else None,
            status=status,
            problems=tuple(problems),
            answer=self._answers[-1].text if self._answers else None,
            steps=sum(len(run.replies) for run in runs),
            seconds=round(sum(run.seconds for run in runs), 3),
            cost=self._cost(runs),
            judge_cost=await self._judge_cost(),
        )

    async def _judge_cost(self) -> Cost:
        return self._cost([run for id in self._judgements() for run in await self._runs(id)])

    def _cost(self, runs: Sequence[StoredRun]) -> Cost:
        return cost_of([each for run in runs for each in run.charges], self._place.settings.prices)

    async def _runs(self, session: str) -> list[StoredRun]:
        try:
            return await read_runs(self._place.sessions, session)
        except SessionNotFound:
            return []  # it has not begun


def _request_id(turn: int) -> str:
    return f"turn-{turn + 1}"
