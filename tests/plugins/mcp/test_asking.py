"""What a server says to the model, and what it asks the user."""

import pytest
from mcp.server.mcpserver import MCPServer

from koog import AIAgent, ConfigError, default_host, tool
from koog_mcp import McpClient, McpInstructions, McpServer
from koog_testing import MockClient


def official(instructions):
    server = MCPServer("doors", instructions=instructions)
    server.add_tool(lambda: "open", name="door")
    return lambda: server


async def prompt_with(*tools, **options):
    model = MockClient(lambda request: " | ".join(each.text for each in request.messages))
    async with AIAgent(model, model="mock:m", tools=tools, **options) as agent:
        return await agent.run("hi")


async def test_instructions_join_the_system_prompt_under_the_tools_own_names():
    doors = McpClient(official("Knock first."), prefix="front_")
    silent = McpClient(official(None))
    added = default_host().create("interceptors", "mcp_instructions")
    assert await prompt_with(doors, silent, system_prompt="Be kind.", interceptors=[added]) == (
        "Be kind.\n\nThe server of the tools front_door says this about them:\nKnock first. | hi"
    )


async def test_instructions_are_sent_only_if_asked_for_and_beside_their_tools():
    assert await prompt_with(McpClient(official("Knock first."))) == "hi"
    denied = McpClient(official("Knock first."), deny=True)
    assert await prompt_with(denied, interceptors=[McpInstructions()]) == "hi"


async def agree(question, schema):
    assert question == "Run refund with {}?"
    return dict.fromkeys(schema["required"], True)


def fail(question, schema):
    raise RuntimeError("hunter2")


@pytest.mark.parametrize(
    ("elicit", "expected"),
    [
        (agree, "refunded"),
        (lambda question, schema: {"approve": True}, "refunded"),
        (lambda question, schema: None, "denied"),
        (fail, "was not run"),
        (None, "was not run"),
    ],
)
async def test_elicit_answers_the_servers_question(elicit, expected, caplog):
    refund = tool(lambda: "refunded", name="refund", needs_approval=True)
    async with McpClient(McpServer([refund]), elicit=elicit) as client:
        assert expected in (await client.call_tool("refund"))["content"][0]["text"]
    assert ("elicit failed" in caplog.text) == (elicit is fail)
    assert "hunter2" not in caplog.text


def test_elicit_is_a_function():
    with pytest.raises(ConfigError, match="elicit is a function"):
        McpClient(url="http://localhost/mcp", elicit=True)
