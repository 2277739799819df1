"""The tools by which a model passes the conversation on, or back. `_handoff` acts on them."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from koog import (
    AIAgent,
    ConfigError,
    Role,
    RunContext,
    Tool,
    ToolContext,
    ToolDescriptor,
    ToolError,
)
from koog.tools import Approval, UserRequest
from koog_strategies._delegation import HoldsAgent, name_of

_HAND_BACK = (
    "Pass the conversation back to the agent that gave it to you. Use this when the user asks for "
    "something that is not your job."
)


class Listener(NamedTuple):
    """The node that will act on a transfer."""

    path: str
    can_go_back: bool


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class HandoffTool(HoldsAgent):
    """Lets the model pass the conversation to another agent, under the strategy `"handoff"`.

    Args:
        agent: Who takes over. It sees the whole transcript, and its answer ends the turn.
        name: The tool's name, if not `transfer_to_` and the agent's.
        description: When to transfer, if the agent's description does not say.
        needs_approval: Whether a person must approve the transfer.
        lasting: Whether the session's later turns go to that agent too, until it hands back.
    """

    def __init__(
        self,
        agent: AIAgent,
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval = False,
        lasting: bool = False,
    ) -> None:
        default = f"Pass the conversation on to {agent.name}. {agent.description}".strip()
        descriptor = ToolDescriptor(name or f"transfer_to_{name_of(agent)}", description or default)
        super().__init__(agent, descriptor, needs_approval)
        self.sequential = True  # so that each transfer knows how the earlier ones ended
        self.lasting = lasting

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """Return the question for a person, unless the transfer would be ignored anyway."""
        _refuse_second_transfer(context)
        return await super().ask(arguments, context)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Confirm the transfer. The strategy makes it, once the reply's calls have results."""
        _require_listener(context)
        _refuse_second_transfer(context)
        return f"The conversation is now with {self.agent.name}."


class HandBackTool(Tool):
    """Lets an agent return the conversation to the one that passed it on, which then answers.

    The model sees it as `transfer_back`. Its agent needs the strategy `"handoff"`.

    Args:
        description: When to hand back.
    """

    def __init__(self, *, description: str | None = None) -> None:
        descriptor = ToolDescriptor("transfer_back", description or _HAND_BACK)
        super().__init__(descriptor, idempotent=True, sequential=True)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> str:
        """Confirm the transfer. The strategy makes it, once the reply's calls have results."""
        if not _require_listener(context).can_go_back:
            raise ToolError("No agent passed this conversation to you, so it stays with you.")
        _refuse_second_transfer(context)
        return "The conversation is back with the agent that had it before."


def is_transfer(tool: Tool | None) -> bool:
    return isinstance(tool, HandoffTool | HandBackTool)


def _require_listener(context: ToolContext) -> Listener:
    node = listener.get()
    if node is None or not isinstance(context, RunContext) or context.path.parent != node.path:
        raise ConfigError('Nothing was transferred: the agent needs strategy="handoff".')
    return node


def _refuse_second_transfer(context: ToolContext) -> None:
    """Look at the last reply's results in the transcript, which a resumed run has too."""
    if not isinstance(context, RunContext):
        return
    for message in reversed(context.messages):
        if message.role is Role.ASSISTANT:
            return
        for result in message.tool_results:
            tool = context.get_tool(result.tool)
            if is_transfer(tool) and not result.is_error:
                where = f"to {tool.agent.name}" if isinstance(tool, HandoffTool) else "back"
                raise ToolError(f"This transfer was ignored: the conversation went {where}.")
