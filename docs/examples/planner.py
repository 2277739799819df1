"""The model writes a plan, carries it out, and judges it again after each step."""

from koog import AIAgent
from koog_strategies import LLMPlanner, planner_strategy


def forecast(city: str) -> str:
    """Give tomorrow's weather in a city."""
    return f"Rain in {city} until noon."


strategy = planner_strategy(LLMPlanner().with_critic())
agent = AIAgent(model="openai:gpt-5.4-mini", tools=[forecast], strategy=strategy)
print(agent.run_sync("Plan a day out in Lisbon tomorrow."))
