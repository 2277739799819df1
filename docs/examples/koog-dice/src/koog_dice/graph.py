import random
from typing import Any

from koog import FINISH_NODE, START_NODE, AIAgentStrategy, NodeKind, NodeSession, PluginHost
from koog.graph import Node, value_text


def roll(host: PluginHost, sides: int = 6) -> Node:
    async def node(session: NodeSession, value: Any) -> str:
        # A step is journalled, so a resumed run sees the same number.
        number = await session.step("roll", lambda: random.randint(1, sides))
        return f"{value_text(value)}\nThe die shows {number}."

    return node


def lucky(host: PluginHost, sides: int = 6) -> AIAgentStrategy:
    return (
        AIAgentStrategy("lucky")
        .node("roll", "roll", sides=sides)
        .node("ask", NodeKind.LLM_REQUEST, tools=[])
        .edge(START_NODE, "roll")
        .edge("roll", "ask")
        .edge("ask", FINISH_NODE)
    )
