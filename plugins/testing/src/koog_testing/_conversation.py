"""Carrying a run through its pauses."""

from collections.abc import Callable
from typing import Any, TypeAlias

from koog import AIAgent, PendingCall, RunPaused, TurnResult
from koog.agent import Input
from koog.journal import Decision

Decide: TypeAlias = Callable[[PendingCall], Decision]


async def finish(
    agent: AIAgent, input: Input | None, decide: Decide | None, **options: Any
) -> TurnResult[Any]:
    """Run to the answer. Without `decide`, a pause is raised."""
    decisions = None
    while True:
        try:
            result: TurnResult[Any] = await agent.run_turn(input, decisions=decisions, **options)
        except RunPaused as paused:
            if decide is None or not paused.pending:
                raise
            input, decisions = None, {call.id: decide(call) for call in paused.pending}
        else:
            return result
