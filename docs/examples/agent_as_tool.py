"""A child agent does part of the work, and its approvals reach the parent's caller."""

from koog import AIAgent, RunPaused, tool
from koog_strategies import AgentTool


@tool(needs_approval=True)
def refund(order: int) -> str:
    """Refund an order."""
    return f"Order {order} is refunded."


billing = AIAgent(
    model="openai:gpt-5.4-mini", name="billing", description="Makes refunds.", tools=[refund]
)
desk = AIAgent(model="openai:gpt-5.4-mini", tools=[AgentTool(billing)])

try:
    print(desk.run_sync("Please refund order 17.", session="ticket-9"))
except RunPaused as paused:
    print(desk.run_sync(session="ticket-9", decisions={paused.pending[0].id: True}))
