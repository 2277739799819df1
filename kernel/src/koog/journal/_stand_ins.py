"""What the model is told of a call that has no result."""

from collections.abc import Collection

from koog.prompt import ToolCall, ToolOutcome, ToolResult
from koog.prompt._pairing import not_run

OUTCOME_UNKNOWN = (
    "its outcome is unknown. It may have taken effect. Check before you call it again."
)


def stand_in_for(call: ToolCall, started: Collection[str]) -> ToolResult:
    return interrupted(call) if call.id in started else not_run(call)


def interrupted(call: ToolCall) -> ToolResult:
    text = f"The call started and was interrupted, so {OUTCOME_UNKNOWN}"
    return ToolResult(call.id, call.tool, text, ToolOutcome.UNKNOWN)
