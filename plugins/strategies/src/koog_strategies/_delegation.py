"""One agent using another as a tool."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from koog import AIAgent, Tool, ToolContext, ToolDescriptor, ToolError, ToolSource
from koog.tools import Approval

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


class HoldsAgent(Tool, ToolSource):
    """A tool that is its own source, so that closing the parent closes the child."""

    def __init__(self, agent: AIAgent, descriptor: ToolDescriptor, approval: Approval) -> None:
        # Idempotent, so that a resume enters the child again and finds its finished work.
        super().__init__(descriptor, needs_approval=approval, idempotent=True)
        self.agent = agent

    async def tools(self) -> Sequence[Tool]:
        return (self,)

    async def aclose(self) -> None:
        await self.agent.aclose()


class AgentTool(HoldsAgent):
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
        name = name or name_of(agent)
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


def name_of(agent: AIAgent) -> str:
    return re.sub(r"\s+", "_", agent.name.strip())
