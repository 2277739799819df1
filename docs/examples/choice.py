"""Each request gets three replies, and a model picks the best."""

from koog import AIAgent
from koog_strategies import LLMChoiceSelector, choice_strategy

strategy = choice_strategy(LLMChoiceSelector(model="openai:gpt-5.5"), choices=3)
agent = AIAgent(model="openai:gpt-5.4-mini", strategy=strategy)
print(agent.run_sync("Suggest a name for a sailing boat."))
