from koog import Interceptor, PluginHost, ToolResult
from koog.prompt import ToolOutcome
from koog.run import Proceed, ToolRequest


class HouseRules(Interceptor):
    """Allows one roll in a run."""

    async def tool_call(
        self, request: ToolRequest, proceed: Proceed[ToolRequest, ToolResult]
    ) -> ToolResult:
        call, context = request.call, request.context
        if call.tool == "roll":
            # Metadata is in the journal, so the rule holds across a crash.
            run, first = context.metadata.get("dice.first_roll", [None, None])
            if run == context.run_id and first != call.id:
                return ToolResult(call.id, call.tool, "One roll only.", ToolOutcome.DENIED)
            context.set_metadata({"dice.first_roll": [context.run_id, call.id]})
        return await proceed(request)


def create(host: PluginHost) -> HouseRules:
    return HouseRules()
