"""A model writes a plan, and the agent carries it out a step at a time."""

from __future__ import annotations

from typing import Self

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    LimitExceeded,
    Message,
    NodeSession,
    Role,
    RunContext,
    single_run_strategy,
)
from koog.graph import replayable
from koog.plugins import checked
from koog.tools import to_json
from koog_strategies import _reading
from koog_strategies._common import Adviser, Count, list_tools, paragraphs, take_input
from koog_strategies._plan import PlanAssessment, PlanStep, SimplePlan

_STEPS = _reading.listing("plan", "steps")
_VERDICT = _reading.verdict("continue", "replan")
_PLAN, _TAKEN = "planner.plan", "planner.taken"


@attrs.frozen
class LLMPlanner(Adviser):
    """Writes plans, and with the critic judges them again after each step.

    Each method works alone, or inside a run if it is given that run's `context`. There the request
    is journalled and the model also sees the conversation.
    """

    critic: bool = attrs.field(default=False, kw_only=True)

    def with_critic(self) -> Self:
        """Return the same planner with the critic on."""
        return attrs.evolve(self, critic=True)

    async def assess_plan(
        self, state: str, plan: SimplePlan | None, *, context: RunContext | None = None
    ) -> PlanAssessment:
        """Judge whether `plan` still leads to its goal. Without the critic, it always does."""
        if plan is None:
            return PlanAssessment("no_plan")
        if not self.critic:
            return PlanAssessment("continue")
        question = paragraphs(
            _situation(state, plan),
            'Judge the plan. The verdict is "continue" if the steps that remain still reach the '
            'goal, and "replan" if they do not.',
        )
        keep, reason = await self._ask(context, _VERDICT, question, _conversation(context))
        return PlanAssessment("continue" if keep else "replan", reason)

    async def build_plan(
        self, state: str, plan: SimplePlan | None = None, *, context: RunContext | None = None
    ) -> SimplePlan:
        """Return `plan` if it is to be kept, and else a new one."""
        assessment = await self.assess_plan(state, plan, context=context)
        if plan is not None and assessment.kind == "continue":
            return plan
        question = paragraphs(
            f"Goal: {state}" if plan is None else _situation(state, plan),
            "" if plan is None else f"That plan was given up. {assessment.reason}",
            list_tools(context) if context else "",
            "Write a plan: the fewest steps, in order, that reach the goal from here. Each step is "
            "one instruction. Leave out what is done, and do not carry anything out yet.",
        )
        steps = await self._ask(context, _STEPS, question, _conversation(context))
        return SimplePlan(plan.goal if plan else state, [PlanStep(step) for step in steps])

    async def execute_step(
        self, state: str, plan: SimplePlan, *, context: RunContext | None = None
    ) -> str:
        """Have the model do the next step without tools, mark it, and return the new state."""
        if (step := _next_step(plan)) is None:
            return state
        question = paragraphs(_situation(state, plan), _instruction(plan, step))
        async with self._within(context) as run:
            reply = await run.request_aside(question, model=self.model, client=self.client)
        step.is_completed = True
        return reply.text

    def is_plan_completed(self, plan: SimplePlan) -> bool:
        """Whether every step is done."""
        return _next_step(plan) is None

    async def run(self, input: str, max_steps: Count = 32) -> str:
        """Plan and carry out a task without tools, and return the last step's result."""
        strategy = planner_strategy(self, max_steps)
        calls = (max_steps + 1) * (2 * self.max_fixes + 3)
        async with AIAgent(
            self.client, model=self._own_model(), strategy=strategy, max_iterations=calls
        ) as agent:
            return await agent.run(input)


@checked
def planner_strategy(planner: LLMPlanner | None = None, max_steps: Count = 32) -> AIAgentStrategy:
    """Plan, then carry out each step with the agent's model and tools. The last step answers.

    Each new plan is sent as a `Custom` event with the label `"plan"`.

    Args:
        planner: Who writes the plan. By default the agent's model does, with no critic.
        max_steps: The most steps that are carried out, over all plans, before `LimitExceeded`.
    """
    author = planner or LLMPlanner()

    @replayable
    def begin(session: NodeSession, value: object) -> str:
        take_input(session, value)
        session.storage.remove(_PLAN)
        session.set(_TAKEN, 0)
        asked = (m.text for m in reversed(session.messages) if m.role is Role.USER)
        return next(filter(None, asked), "Do what the user asked for.")

    @replayable
    async def make_plan(session: NodeSession, state: str) -> None:
        old = session.get(_PLAN, SimplePlan)
        if (new := await author.build_plan(state, old, context=session)) is not old:
            session.set(_PLAN, new)
            session.emit("plan", to_json(new))

    @replayable
    def next_step(session: NodeSession, _: None) -> Message:
        if (taken := session.get(_TAKEN)) >= max_steps:
            raise LimitExceeded(
                f"The plan is not done after {max_steps} steps. To allow more, raise max_steps.",
                limit="steps",
            )
        session.set(_TAKEN, taken + 1)
        plan = session.get(_PLAN, SimplePlan)
        assert plan is not None
        step = _next_step(plan)
        assert step is not None
        instruction = paragraphs(f"The plan:\n{plan}", _instruction(plan, step))
        step.is_completed = True  # the next to read the plan comes after the step
        session.set(_PLAN, plan)
        return Message.note(instruction)

    @replayable
    def check(session: NodeSession, reply: Message) -> Message | str:
        plan = session.get(_PLAN, SimplePlan)
        return reply if plan and author.is_plan_completed(plan) else reply.text

    def completed(value: object) -> bool:
        return isinstance(value, Message)

    return (
        AIAgentStrategy("planner", 4 * (max_steps + 1))
        .node("begin", begin)
        .node("plan", make_plan)
        .node("next_step", next_step)
        .subgraph("execute", single_run_strategy())
        .node("check", check)
        .edge(START_NODE, "begin")
        .edge("begin", "plan")
        .edge("plan", "next_step")
        .edge("next_step", "execute")
        .edge("execute", "check")
        .edge("check", FINISH_NODE, completed)
        .edge("check", "plan")
    )


def _conversation(context: RunContext | None) -> tuple[Message, ...]:
    return context.prompt().messages if context else ()


def _next_step(plan: SimplePlan) -> PlanStep | None:
    return next((step for step in plan.steps if not step.is_completed), None)


def _situation(state: str, plan: SimplePlan) -> str:
    return paragraphs(f"Goal: {plan.goal}", f"The plan:\n{plan}", f"The latest result:\n{state}")


def _instruction(plan: SimplePlan, step: PlanStep) -> str:
    if sum(not each.is_completed for each in plan.steps) == 1:
        return f"Do the last step, then give the final answer to the task: {step.description}"
    return f"Do only this step, and report its result: {step.description}"
