"""A search finds the cheapest actions, and the agent's tools carry them out."""

from koog import AIAgent, NodeSession
from koog_strategies import GoapAction, GoapGoal, goap_plan, goap_strategy

world: set[str] = set()


def build() -> None:
    world.add("built")


def deploy() -> None:
    world.add("live")


def observe(session: NodeSession) -> frozenset[str]:
    return frozenset(world)


actions = [
    GoapAction("build", lambda facts: True, lambda facts: facts | {"built"}, cost=5),
    GoapAction("deploy", lambda facts: "built" in facts, lambda facts: facts | {"live"}),
]
goal = GoapGoal(lambda facts: "live" in facts)
assert goap_plan(actions, frozenset(), goal) == ["build", "deploy"]

strategy = goap_strategy(actions, goal, observe)
agent = AIAgent(model="openai:gpt-5.4-mini", tools=[build, deploy], strategy=strategy)
print(agent.run_sync("Release it."))  # The goal is reached by build, deploy.
