"""The model reasons before each round of tool calls."""

from koog import AIAgent
from koog_strategies import react_strategy


def stock(product: str) -> int:
    """Count the units of a product in the warehouse."""
    return {"bolts": 120, "nuts": 75}.get(product, 0)


agent = AIAgent(
    model="openai:gpt-5.4-mini", tools=[stock], strategy=react_strategy(reasoning_interval=2)
)
print(agent.run_sync("How many more bolts than nuts do we have?"))
