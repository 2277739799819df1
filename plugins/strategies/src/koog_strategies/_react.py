"""ReAct: think, then act."""

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgentStrategy,
    EdgeCondition,
    Message,
    NodeKind,
    NodeSession,
)
from koog.graph import replayable
from koog.plugins import checked
from koog_strategies._common import Count, check_text, list_tools, paragraphs, take_input

REASONING_PROMPT = "Please give your thoughts about the task and plan the next steps."

_ACT = "Now take the next step: call a tool, or give the final answer if the task is done."
_ROUNDS = "react.rounds"


@checked
def react_strategy(
    reasoning_interval: Count = 1,
    reasoning_prompt: str = REASONING_PROMPT,
    max_steps: int | None = None,
) -> AIAgentStrategy:
    """Reason with tools off, act with tools on, and go round until the model answers in text.

    Args:
        reasoning_interval: The model reasons first, and again after this many rounds of calls.
        reasoning_prompt: What asks it to.
        max_steps: The most node visits. `None` leaves room for the agent's `max_iterations`.
    """
    check_text("reasoning_prompt", reasoning_prompt)

    @replayable
    def begin(session: NodeSession, value: object) -> None:
        take_input(session, value)
        session.set(_ROUNDS, 0)

    @replayable
    async def reason(session: NodeSession, _: object) -> None:
        rounds = session.get(_ROUNDS)
        session.set(_ROUNDS, rounds + 1)
        if rounds % reasoning_interval == 0:
            question = paragraphs(reasoning_prompt, "" if rounds else list_tools(session))
            session.append(Message.note(question))
            await session.request_llm_no_tools()
            # Several providers refuse a request that ends with a reply.
            session.append(Message.note(_ACT))

    return (
        AIAgentStrategy("react", max_steps)
        .node("begin", begin)
        .node("reason", reason)
        .node("act", NodeKind.LLM_SEND_TOOL_RESULT)
        .node("execute_tools", NodeKind.EXECUTE_TOOLS)
        .edge(START_NODE, "begin")
        .edge("begin", "reason")
        .edge("reason", "act")
        .edge("act", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("act", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("execute_tools", "reason")
    )
