"""Goal-oriented action planning: the cheapest actions from a state to a goal, by A*."""

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

import attrs

from koog import ConfigError, LimitExceeded, NodeSession
from koog.plugins import checked
from koog_strategies._common import Count

S = TypeVar("S", bound=Hashable)

MAX_STATES = 200_000


@attrs.frozen
class GoapAction(Generic[S]):
    """Something that can be done: when it applies, the state that it leads to, and its cost."""

    name: str
    precondition: Callable[[S], object]
    effect: Callable[[S], S]
    """Returns the expected state. It does not touch the world."""
    cost: float | Callable[[S], float] = 1.0
    perform: Callable[[NodeSession, S], Any] | None = attrs.field(default=None, kw_only=True)
    """How `goap_strategy` does it. By default, it calls the agent's tool of the same name."""


@attrs.frozen
class GoapGoal(Generic[S]):
    """Which states will do, and a guess at the cost that remains from any other."""

    condition: Callable[[S], object]
    heuristic: Callable[[S], float] = lambda _: 0.0
    """The plan is the cheapest if this never guesses too high."""


@checked
def goap_plan(
    actions: Iterable[GoapAction[S]],
    initial: S,
    goal: GoapGoal[S],
    *,
    max_states: Count = MAX_STATES,
) -> list[str] | None:
    """Return the names of the cheapest actions that reach `goal`, or `None` if none do.

    Raises:
        LimitExceeded: The search met more than `max_states` states, so the answer is not known.
    """
    known = by_name(actions).values()
    costs: dict[S, float] = {_hashable(initial): 0.0}
    came_by: dict[S, tuple[S, str]] = {}
    order = itertools.count()
    # Among equal estimates, the state that has come furthest goes first.
    frontier = [(0.0, -0.0, next(order), initial)]
    while frontier:
        _, negated, _, state = heapq.heappop(frontier)
        if -negated > costs[state]:
            continue  # a cheaper way here was found since
        if goal.condition(state):
            return _trace(came_by, state)
        for action in known:
            if not action.precondition(state):
                continue
            cost, after = costs[state] + _cost(action, state), _hashable(action.effect(state))
            if cost < costs.get(after, math.inf):
                costs[after], came_by[after] = cost, (state, action.name)
                heapq.heappush(frontier, (cost + goal.heuristic(after), -cost, next(order), after))
        if len(costs) > max_states:
            raise LimitExceeded(
                f"No plan was found among {max_states:,} states. "
                "Give the goal a heuristic, or raise max_states.",
                limit="states",
            )
    return None


def by_name(actions: Iterable[GoapAction[S]]) -> dict[str, GoapAction[S]]:
    named: dict[str, GoapAction[S]] = {}
    for action in actions:
        if named.setdefault(action.name, action) is not action:
            raise ConfigError(f"Two actions are called {action.name!r}. Rename one.")
    return named


def _cost(action: GoapAction[S], state: S) -> float:
    cost = action.cost(state) if callable(action.cost) else action.cost
    if not isinstance(cost, int | float) or not cost >= 0:
        raise ConfigError(f"The cost of {action.name!r} must be a number from 0 up, not {cost!r}.")
    return cost


def _hashable(state: S) -> S:
    try:
        hash(state)
    except TypeError as error:
        raise ConfigError(
            f"A state must be hashable ({error}). Use a frozenset, a tuple or a frozen dataclass."
        ) from error
    return state


def _trace(came_by: dict[S, tuple[S, str]], state: S) -> list[str]:
    names = []
    while state in came_by:
        state, name = came_by[state]
        names.append(name)
    return names[::-1]
