"""A critic sends the answer back until it meets the criteria."""

from koog import AIAgent
from koog_strategies import LLMCritic, revise_strategy

critic = LLMCritic(model="openai:gpt-5.5", criteria="At most eight words, and no exclamation mark.")
agent = AIAgent(model="openai:gpt-5.4-mini", strategy=revise_strategy(critic, max_revisions=2))
print(agent.run_sync("Write a slogan for a bakery."))
