"""From Python 3.14, an annotation may name what only a type checker imports."""

import sys

import pytest

from koog import ConfigError, RunPaused, ToolCall

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are eager here")

PROGRAM = """
from koog import *

def system(deps: Hidden) -> Hidden:
    return "Be brief."

def is_large(cents: int) -> Hidden:
    return True

@tool(needs_approval=is_large)
def pay(cents: int) -> Hidden:
    return "paid"

async def node(session: Hidden, value: Hidden) -> Hidden:
    session.append(value)
    return await session.execute_tools(await session.request_llm())

def vague(what: Hidden): ...

strategy = AIAgentStrategy("g").node("n", node).edge(START_NODE, "n").edge("n", FINISH_NODE)
"""


async def test_only_a_tools_parameters_need_their_types(make):
    program = {}
    exec(PROGRAM, program)
    agent = make(
        [ToolCall("p", "pay", {"cents": 5})],
        system_prompt=program["system"],
        tools=[program["pay"]],
        strategy=program["strategy"],
    )
    with pytest.raises(RunPaused):
        await agent.run("go", session="s")
    assert "paid" in await agent.resume("s", decisions={"p": True})
    with pytest.raises(ConfigError, match="Hidden"):
        make(tools=[program["vague"]])
