"""One agent using another: as a tool, or by passing the conversation on."""

import re
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from koog import (
    FINISH_NODE,
    START_NODE,
    AIAgent,
    AIAgentStrategy,
    ConfigError,
    EdgeCondition,
    Message,
    NodeKind,
    NodeSession,
    Role,
    RunContext,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
    ToolSource,
)
from koog.graph import replayable
from koog.tools import Approval, UserRequest

_TASK = {
    "type": "object",
    "properties": {
        "task": {
            "type": "string",
            "description": "What to do, with every fact needed. It cannot see this conversation.",
        }
    },
    "required": ["task"],
    "additionalProperties": False,
}
_transfers_at: ContextVar[str | None] = ContextVar("transfers_at", default=None)
"""The path of the node that will act on a transfer."""


class _HoldsAgent(Tool, ToolSource):
    """A tool that is its own source, so that closing the parent closes the child."""

    def __init__(self, agent: AIAgent, descriptor: ToolDescriptor, approval: Approval) -> None:
        # Idempotent, so that a resume enters the child again and finds its finished work.
        super().__init__(descriptor, needs_approval=approval, idempotent=True)
        self.agent = agent

    async def tools(self) -> Sequence[Tool]:
        return (self,)

    async def aclose(self) -> None:
        await self.agent.aclose()


class AgentTool(_HoldsAgent):
    """An agent as a tool. It gets a task and a transcript of its own, and its answer is the result.

    Args:
        agent: The child. It shares the parent's journal, `deps`, limits, observers and approvals.
        name: The tool's name, if not the agent's.
        description: What the model is told, if not the agent's description.
        output: The type of the child's answer, if not text.
        needs_approval: Whether a person must approve each task.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        name: str | None = None,
        description: str | None = None,
        output: Any = None,
        needs_approval: Approval = False,
    ) -> None:
        name = name or _name_of(agent)
        description = description or agent.description or f"Give a task to the agent {name}."
        super().__init__(agent, ToolDescriptor(name, description, _TASK), needs_approval)
        self._output = output

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        """Run the child inside the caller's run."""
        if not arguments["task"].strip():
            raise ToolError("The task is empty. Say what the agent should do.")
        turn = await self.agent.delegate_turn(context, arguments["task"], output=self._output)
        attachments = turn.message.attachments
        return [turn.output, *attachments] if attachments else turn.output


class HandoffTool(_HoldsAgent):
    """Lets the model pass the conversation to another agent, under the strategy `"handoff"`.

    Args:
        agent: Who takes over. It sees the whole transcript, and its answer ends the turn.
        name: The tool's name, if not `transfer_to_` and the agent's.
        description: When to transfer, if the agent's description does not say.
        needs_approval: Whether a person must approve the transfer.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval = False,
    ) -> None:
        default = f"Pass the conversation on to {agent.name}. {agent.description}".strip()
        descriptor = ToolDescriptor(
            name or f"transfer_to_{_name_of(agent)}", description or default
        )
        super().__init__(agent, descriptor, needs_approval)
        self.sequential = True  # so that each transfer knows how the earlier ones ended

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """Return the question for a person, unless the transfer would be ignored anyway."""
        _refuse_second_transfer(context)
        return await super().ask(arguments, context)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Confirm the transfer. The strategy makes it, once the reply's calls have results."""
        node = context.path.parent if isinstance(context, RunContext) else ""
        if node != _transfers_at.get():
            raise ConfigError('Nothing was transferred: the agent needs strategy="handoff".')
        _refuse_second_transfer(context)
        return f"The conversation is now with {self.agent.name}."


def _refuse_second_transfer(context: ToolContext) -> None:
    """Look at the last reply's results in the transcript, which a resumed run has too."""
    if not isinstance(context, RunContext):
        return
    for message in reversed(context.messages):
        if message.role is Role.ASSISTANT:
            return
        for result in message.tool_results:
            tool = context.get_tool(result.tool)
            if isinstance(tool, HandoffTool) and not result.is_error:
                raise ToolError(
                    f"This transfer was ignored: the conversation went to {tool.agent.name}."
                )


def handoff_strategy(max_steps: int | None = None) -> AIAgentStrategy:
    """The tool loop, until the model answers or calls a `HandoffTool`, whose agent then answers.

    If one reply holds several transfers, the first that succeeds is made, and the later ones are
    marked as ignored.
    """

    @replayable
    async def execute_tools(session: NodeSession, reply: Message) -> str | None:
        token = _transfers_at.set(session.path)
        try:
            results = await session.execute_tools(reply)
        finally:
            _transfers_at.reset(token)
        done = (result.tool for result in results if not result.is_error)
        return next((n for n in done if isinstance(session.get_tool(n), HandoffTool)), None)

    @replayable
    async def hand_off(session: NodeSession, name: str) -> Any:
        if not isinstance(tool := session.get_tool(name), HandoffTool):
            raise ConfigError(f"The run was passed on by {name!r}. Resume it with that tool.")
        turn = await tool.agent.delegate_turn(session, handoff=True)
        attachments = turn.message.attachments
        return Message.assistant(turn.output, *attachments) if attachments else turn.output

    def transferred(name: str | None) -> bool:
        return name is not None

    return (
        AIAgentStrategy("handoff", max_steps)
        .node("call_llm", NodeKind.LLM_REQUEST)
        .node("execute_tools", execute_tools)
        .node("hand_off", hand_off)
        .edge(START_NODE, "call_llm")
        .edge("call_llm", "execute_tools", EdgeCondition.ON_TOOL_CALLS)
        .edge("call_llm", FINISH_NODE, EdgeCondition.ON_ASSISTANT_MESSAGE)
        .edge("execute_tools", "hand_off", transferred)
        .edge("execute_tools", "call_llm")
        .edge("hand_off", FINISH_NODE)
    )


def _name_of(agent: AIAgent) -> str:
    return re.sub(r"\s+", "_", agent.name.strip())
