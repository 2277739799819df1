"""A plan, and a verdict on one."""

from typing import Literal

import attrs


@attrs.define
class PlanStep:
    """What to do, and whether it is done."""

    description: str
    is_completed: bool = False


@attrs.define
class SimplePlan:
    """A goal, and the steps that reach it. Carrying out a step marks it as done."""

    goal: str
    steps: list[PlanStep]

    def __str__(self) -> str:
        lines = [
            f"{number}. {step.description}{' (done)' * step.is_completed}"
            for number, step in enumerate(self.steps, 1)
        ]
        return "\n".join(lines)


@attrs.frozen
class PlanAssessment:
    """Whether to keep a plan, and if not, why."""

    kind: Literal["continue", "replan", "no_plan"]
    reason: str = ""
