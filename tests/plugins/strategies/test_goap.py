import dataclasses
import math
import random

import pytest

from koog import AIAgent, ConfigError, LimitExceeded, RunPaused, tool
from koog.run import Custom
from koog_strategies import GoalUnreachable, GoapAction, GoapGoal, goap_plan, goap_strategy
from koog_testing import MockClient


def dijkstra(edges, source):
    """The textbook form, without a heap."""
    distance, settled = {source: 0}, set()
    while open := distance.keys() - settled:
        settled.add(node := min(open, key=distance.get))
        for start, end, cost in edges:
            if start == node and distance[node] + cost < distance.get(end, math.inf):
                distance[end] = distance[node] + cost
    return distance


def test_plans_cost_the_same_as_dijkstras():
    solved = 0
    for seed in range(600):
        dice = random.Random(seed)
        size = dice.randint(2, 25)
        edges = [
            (dice.randrange(size), dice.randrange(size), dice.randint(0, 20))
            for _ in range(dice.randint(size, 5 * size))
        ]
        remaining = dijkstra([(end, start, cost) for start, end, cost in edges], size - 1)
        # Never too high, but not consistent, so the search has to reopen states.
        guess = [remaining.get(node, 99) * dice.choice([0, 0.5, 1]) for node in range(size)]
        actions = [
            GoapAction(str(at), start.__eq__, lambda _, end=end: end, cost)
            for at, (start, end, cost) in enumerate(edges)
        ]
        plan = goap_plan(actions, 0, GoapGoal((size - 1).__eq__, guess.__getitem__))
        if 0 not in remaining:
            assert plan is None
            continue
        path = [edges[int(name)] for name in plan]
        assert [0, *(end for _, end, _ in path)] == [*(start for start, _, _ in path), size - 1]
        assert sum(cost for *_, cost in path) == remaining[0], seed
        solved += 1
    assert 300 < solved < 600


STEP = GoapAction("step", lambda _: True, lambda n: n + 1)


def test_a_goal_that_holds_needs_no_actions():
    assert goap_plan([STEP], 0, GoapGoal(lambda n: n == 0)) == []


def test_a_cost_may_depend_on_the_state():
    leap = GoapAction("leap", lambda _: True, lambda n: n + 2, lambda n: 0.5 if n == 1 else 9)
    assert goap_plan([STEP, leap], 0, GoapGoal(lambda n: n == 3)) == ["step", "leap"]


def test_an_endless_search_is_bounded_and_not_called_unreachable():
    with pytest.raises(LimitExceeded, match="max_states"):
        goap_plan([STEP], 0, GoapGoal(lambda n: n < 0), max_states=100)


@pytest.mark.parametrize(
    ("actions", "initial", "cause"),
    [
        ([STEP, GoapAction("step", bool, abs)], 0, "Two actions"),
        ([GoapAction("a", bool, abs, -1)], 1, "cost"),
        ([GoapAction("a", bool, abs, math.nan)], 1, "cost"),
        ([], {"a": 1}, "hashable"),
    ],
)
def test_a_bad_problem_is_named(actions, initial, cause):
    with pytest.raises(ConfigError, match=cause):
        goap_plan(actions, initial, GoapGoal(lambda _: False))


@dataclasses.dataclass(frozen=True)
class Door:
    open: bool


def door_agent(*, push_works, ask=False, kick=True, **options):
    world, events = {"open": False, "tried": []}, []

    def observe(session) -> Door:
        return Door(world["open"])

    def push():
        world["tried"].append("push")
        world["open"] = push_works

    def perform_kick(session, state):
        world["tried"].append("kick")
        world["open"] = True
        return object()

    def opens(_):
        return Door(True)

    actions = [GoapAction("push", bool, opens, 1)]
    actions += [GoapAction("kick", bool, opens, 9, perform=perform_kick)] * kick
    strategy = goap_strategy(actions, GoapGoal(lambda door: door.open), observe, **options)
    settings = {"strategy": strategy, "events": events.append}
    agent = AIAgent(MockClient(), model="mock:m", tools=tool(push, needs_approval=ask), **settings)
    return agent, world, events


async def test_a_plan_is_carried_out():
    agent, _, _ = door_agent(push_works=True)
    assert await agent.run("Open.") == "The goal is reached by push."
    assert await agent.run("Open.") == "The goal is reached already."


async def test_it_plans_again_and_gives_up_an_action_that_does_nothing():
    agent, world, events = door_agent(push_works=False, max_attempts=2)
    await agent.run("Open.")
    assert world == {"open": True, "tried": ["push", "push", "kick"]}
    assert [e.data for e in events if isinstance(e, Custom)] == [["push"], ["push"], ["kick"]]


async def test_a_denied_action_is_not_asked_for_again():
    agent, world, _ = door_agent(push_works=True, ask=True)
    with pytest.raises(RunPaused) as paused:
        await agent.run("Open.", session="s")
    await agent.resume("s", decisions={paused.value.pending[0].id: False})
    assert world["tried"] == ["kick"]


async def test_a_run_that_cannot_reach_its_goal_raises():
    with pytest.raises(GoalUnreachable, match="without push"):
        await door_agent(push_works=False, kick=False)[0].run("Open.")
    with pytest.raises(LimitExceeded, match="max_actions"):
        await door_agent(push_works=False, max_actions=2)[0].run("Open.")


async def test_bad_set_ups_are_named():
    with pytest.raises(ConfigError, match="state_type"):
        goap_strategy([STEP], GoapGoal(bool), lambda _: 0)
    strategy = goap_strategy([STEP], GoapGoal(bool), lambda _: 0, state_type=int)
    with pytest.raises(ConfigError, match="'step' needs perform="):
        await AIAgent(MockClient(), model="mock:m", strategy=strategy).run("Go.")
