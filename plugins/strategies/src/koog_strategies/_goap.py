"""Carrying out a searched plan in a world that may not behave as expected."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, Generic, get_type_hints

import attrs

from koog import (
    FINISH_NODE,
    START_NODE,
    AgentError,
    AIAgentStrategy,
    ConfigError,
    LimitExceeded,
    Message,
    NodeSession,
    ToolResult,
)
from koog.graph import replayable
from koog.plugins import checked
from koog.prompt import ToolOutcome
from koog.tools import from_json, to_json
from koog_strategies._common import Count, take_input
from koog_strategies._search import MAX_STATES, GoapAction, GoapGoal, S, by_name, goap_plan

_STATE, _PROGRESS = "goap.state", "goap.progress"


class GoalUnreachable(AgentError):
    """No actions lead from the observed state to the goal."""


@checked
def goap_strategy(
    actions: Iterable[GoapAction[S]],
    goal: GoapGoal[S],
    observe: Callable[[NodeSession], S | Awaitable[S]],
    *,
    state_type: Any = None,
    max_actions: Count = 100,
    max_attempts: Count = 3,
    max_states: Count = MAX_STATES,
) -> AIAgentStrategy:
    """Plan, act, observe, and plan again whenever the world is not as the plan expected.

    The answer names the actions taken, and the last state is in storage under `"goap.state"`. Each
    plan is sent as a `Custom` event with the label `"plan"`.

    Args:
        actions: What can be done.
        goal: Where to get to. With no way there, the run raises `GoalUnreachable`.
        observe: Returns the world's state. It is journalled, and a plain function runs in a thread.
        state_type: The type of a state, if `observe` has no return annotation.
        max_actions: The most actions in a run, before `LimitExceeded`.
        max_attempts: An action that changes nothing this many times is left out of later plans,
            as is one that a person denies.
        max_states: The bound on each search.
    """
    state_type = state_type or _returned_by(observe)
    nodes = _Nodes(
        by_name(actions), goal, observe, state_type, max_actions, max_attempts, max_states
    )

    def reached(value: object) -> bool:
        return isinstance(value, Message)

    def as_expected(plan: list[str]) -> bool:
        return bool(plan)

    return (
        AIAgentStrategy("goap", 3 * max_actions + 4)
        .node("begin", nodes.begin)
        .node("observe", nodes.look)
        .node("plan", nodes.plan)
        .node("act", nodes.act)
        .edge(START_NODE, "begin")
        .edge("begin", "observe")
        .edge("observe", FINISH_NODE, reached)
        .edge("observe", "act", as_expected)
        .edge("observe", "plan")
        .edge("plan", "act")
        .edge("act", "observe")
    )


@attrs.define
class _Progress:
    taken: list[str] = attrs.Factory(list)
    failures: dict[str, int] = attrs.Factory(dict)


@attrs.frozen
class _Nodes(Generic[S]):
    """The value between these nodes is what remains of the plan."""

    actions: dict[str, GoapAction[S]]
    goal: GoapGoal[S]
    observe: Callable[[NodeSession], S | Awaitable[S]]
    state_type: Any
    max_actions: int
    max_attempts: int
    max_states: int

    @replayable
    def begin(self, session: NodeSession, value: object) -> list[str]:
        for name, action in self.actions.items():
            if action.perform is None and name not in session.tool_names:
                raise ConfigError(f"Action {name!r} needs perform=, or a tool of that name.")
        take_input(session, value)
        session.set(_PROGRESS, _Progress())
        return []

    @replayable
    async def look(self, session: NodeSession, plan: list[str]) -> Message | list[str]:
        seen = await session.step(
            "observe", partial(self.observe, session), returns=self.state_type
        )
        state, progress = from_json(to_json(seen), self.state_type), _progress(session)
        if state != seen:
            raise ConfigError(
                f"A state changes when it is stored as {self.state_type}. "
                "Give its full type, such as frozenset[str]."
            )
        if progress.taken:
            name, before = progress.taken[-1], session.get(_STATE, self.state_type)
            if state != self.actions[name].effect(before):
                plan = []
            if state == before:
                progress.failures[name] = progress.failures.get(name, 0) + 1
                session.set(_PROGRESS, progress)
        session.set(_STATE, state)
        if not self.goal.condition(state):
            return plan
        how = f"by {', '.join(progress.taken)}" if progress.taken else "already"
        session.append(answer := Message.assistant(f"The goal is reached {how}."))
        return answer

    @replayable
    async def plan(self, session: NodeSession, _: object) -> list[str]:
        failures = _progress(session).failures
        given_up = [name for name, count in failures.items() if count >= self.max_attempts]
        usable = [action for name, action in self.actions.items() if name not in given_up]
        state = session.get(_STATE, self.state_type)
        plan = await session.step(
            "search", lambda: goap_plan(usable, state, self.goal, max_states=self.max_states)
        )
        if plan is None:
            without = f" without {', '.join(given_up)}, which failed or was denied"
            raise GoalUnreachable(f"No actions reach the goal{without if given_up else ''}.")
        session.emit("plan", plan)
        return plan

    @replayable
    async def act(self, session: NodeSession, plan: list[str]) -> list[str]:
        progress, action = _progress(session), self.actions[plan[0]]
        if len(progress.taken) >= self.max_actions:
            raise LimitExceeded(
                f"The goal is not reached after {self.max_actions} actions. "
                "To allow more, raise max_actions.",
                limit="actions",
            )
        if action.perform is None:
            denied = _is_denial(await session.call_tool(action.name))
        else:
            perform = partial(action.perform, session, session.get(_STATE, self.state_type))
            denied = await session.step(action.name, partial(_was_denied, perform))
        if denied:
            progress.failures[action.name] = self.max_attempts
        progress.taken.append(action.name)
        session.set(_PROGRESS, progress)
        return plan[1:]


async def _was_denied(perform: Callable[[], object]) -> bool:
    """Carry an action out. Only this is stored of its result, which may be any object."""
    is_async = inspect.iscoroutinefunction(perform)
    result = perform() if is_async else await asyncio.to_thread(perform)
    return _is_denial(await result if inspect.isawaitable(result) else result)


def _is_denial(result: object) -> bool:
    return isinstance(result, ToolResult) and result.outcome is ToolOutcome.DENIED


def _progress(session: NodeSession) -> _Progress:
    return session.get(_PROGRESS, _Progress) or _Progress()


def _returned_by(observe: Callable[..., Any]) -> Any:
    try:
        return get_type_hints(observe)["return"]
    except (KeyError, NameError, TypeError):
        raise ConfigError(
            "States are stored, so their type must be known. "
            "Annotate what observe returns, or pass state_type=."
        ) from None
