"""What servers have to say to the model about their tools."""

from __future__ import annotations

import attrs

from koog import Interceptor, Message, PluginHost, Role
from koog.run import ModelRequest, Proceed
from koog_mcp._client import McpClient, McpTool


class McpInstructions(Interceptor):
    """Adds each MCP server's instructions to the system prompt, while its tools are offered."""

    async def model_call(
        self, request: ModelRequest, proceed: Proceed[ModelRequest, Message]
    ) -> Message:
        """Add them as the servers gave them when their tools were listed."""
        offered: dict[McpClient, list[str]] = {}
        for descriptor in request.tools:
            tool = request.context.get_tool(descriptor.name)
            if isinstance(tool, McpTool) and tool._client._listings.instructions:
                offered.setdefault(tool._client, []).append(tool.name)
        if not offered:
            return await proceed(request)

        texts = [
            f"The server of the tools {', '.join(names)} says this about them:\n"
            f"{client._listings.instructions}"
            for client, names in offered.items()
        ]
        messages = list(request.prompt.messages)
        if messages and messages[0].role is Role.SYSTEM:  # some models take only one
            texts.insert(0, messages.pop(0).text)
        system = Message.system("\n\n".join(texts))
        prompt = attrs.evolve(request.prompt, messages=[system, *messages])
        return await proceed(request.replace(prompt=prompt))


def create(host: PluginHost) -> McpInstructions:
    """Make the interceptor for `use = "mcp_instructions"`."""
    return McpInstructions()
