"""What the conformance suite expects of a client: list the tools, and call them."""

import asyncio
import sys

from koog_mcp import McpClient


async def main():
    async with McpClient(url=sys.argv[-1]) as client:
        for each in await client.tools():
            arguments = {"a": 2, "b": 3} if each.name == "add_numbers" else {}
            assert not (await client.call_tool(each.name, arguments))["isError"]


asyncio.run(main())
