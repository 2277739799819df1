"""A conversation that goes through tools alone."""

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    ConfigError,
    EdgeCondition,
    NodeKind,
    NodeSession,
    PluginHost,
    ToolResult,
)
from koog.graph import replayable
from koog_chat._tools import ExitTool


def chat_agent_strategy(max_steps: int | None = None) -> AIAgentStrategy:
    """Run the model's calls until it calls the `ExitTool`. A reply in plain text is sent back.

    Args:
        max_steps: The most node visits. `None` leaves room for the agent's `max_iterations`.
    """

    def called_exit(answer: str | None) -> bool:
        return answer is not None

    return (
        AIAgentStrategy("chat", max_steps)
        .node("begin", _begin)
        .node("call_llm", NodeKind.LLM_REQUEST)
        .node("nudge", _nudge)
        .node("execute_tools", NodeKind.EXECUTE_TOOLS)
        .node("find_exit", _find_exit)
        .edge(START_NODE, "begin")
        .edge("begin", "call_llm")
        .edge("call_llm", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("call_llm", "nudge", EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("nudge", "call_llm")
        .edge("execute_tools", "find_exit")
        .edge("find_exit", FINISH_NODE, called_exit)
        .edge("find_exit", "call_llm")
    )


def create(host: PluginHost, max_steps: int | None = None) -> AIAgentStrategy:
    return chat_agent_strategy(max_steps)


@replayable
def _begin(session: NodeSession, value: object) -> object:
    if not any(_is_exit(session, name) for name in session.tool_names):
        raise ConfigError(
            "The chat strategy ends only by the exit tool. "
            'Add ExitTool() to the tools, or use = "chat" to the tools of the agent file.'
        )
    return value


@replayable
def _nudge(session: NodeSession, _: object) -> str:
    return f"Do not chat in plain text. Call a tool instead: {', '.join(session.tool_names)}."


@replayable
def _find_exit(session: NodeSession, results: list[ToolResult]) -> str | None:
    return next((r.output for r in results if _is_exit(session, r.tool) and not r.is_error), None)


def _is_exit(session: NodeSession, name: str) -> bool:
    return isinstance(session.get_tool(name), ExitTool)
