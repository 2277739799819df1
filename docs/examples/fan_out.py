"""One request makes a list, and a second agent works on its items, four at a time."""

from koog import FINISH_NODE, START_NODE, AIAgent, AIAgentStrategy
from koog_strategies import fan_out

writer = AIAgent(model="openai:gpt-5.4-mini", system_prompt="Describe this place in one sentence.")
strategy = (
    AIAgentStrategy("guide")
    .node("places", "llm_structured", output=list[str])
    .node("describe", fan_out(writer, concurrency=4))
    .edge(START_NODE, "places")
    .edge("places", "describe")
    .edge("describe", FINISH_NODE, transform="\n".join)
)
print(AIAgent(model="openai:gpt-5.4-mini", strategy=strategy).run_sync("Five sights in Rome."))

# Or let the model split the task, and answer from the parts.
print(AIAgent(model="openai:gpt-5.4-mini", strategy="fan_out").run_sync("Compare Rome and Oslo."))
