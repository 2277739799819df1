"""The default strategy."""

from koog.graph._compiled import FINISH_NODE, START_NODE, EdgeCondition
from koog.graph._nodes import NodeKind
from koog.graph._strategy import AIAgentStrategy


def single_run_strategy(max_steps: int | None = None) -> AIAgentStrategy:
    """Ask the model, run the tools that it calls, and go round until it answers in text."""
    return (
        AIAgentStrategy("single_run", max_steps, direct=True)
        .node("call_llm", NodeKind.LLM_REQUEST)
        .node("execute_tools", NodeKind.EXECUTE_TOOLS)
        .node("send_results", NodeKind.LLM_SEND_TOOL_RESULT)
        .edge(START_NODE, "call_llm")
        .edge("call_llm", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("call_llm", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("execute_tools", "send_results")
        .edge("send_results", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("send_results", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
    )


def create(host: object, max_steps: int | None = None) -> AIAgentStrategy:
    return single_run_strategy(max_steps)
