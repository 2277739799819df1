"""The `Calls` that every run is given."""

from collections.abc import Mapping, Sequence
from typing import Any

from koog.llm import LLMClient, LLModel
from koog.prompt import Message, Prompt, ToolCall, ToolResult
from koog.run._attempt import attempt
from koog.run._context import RunContext
from koog.run._interceptors import ModelRequest
from koog.run._model_call import call_model
from koog.run._scope import Calls, Scope
from koog.run._tool_call import call_by_node, call_tools
from koog.tools import ToolDescriptor


class _InterceptedCalls:
    async def model(
        self,
        scope: Scope,
        prompt: Prompt,
        model: LLModel,
        tools: Sequence[ToolDescriptor],
        client: LLMClient,
        *,
        aside: bool,
    ) -> Message:
        request = ModelRequest(RunContext(scope), prompt, model, tools, client, aside)
        path = scope.next_path()
        return await attempt(scope, path, lambda: call_model(scope, path, request))

    async def tools(self, scope: Scope, calls: Sequence[ToolCall]) -> list[ToolResult]:
        return await call_tools(scope, calls)

    async def tool(self, scope: Scope, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        return await call_by_node(scope, name, arguments)


CALLS: Calls = _InterceptedCalls()
