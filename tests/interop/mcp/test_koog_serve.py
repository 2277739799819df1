"""The official client uses `koog serve --protocol mcp`, as a process."""

import asyncio
import json
import signal
import subprocess
import sys
import time

import httpx2
import pytest
from mcp import Client, StdioServerParameters, types

SERVE = ["-m", "koog_cli", "serve", "--agent", "agent.toml", "--protocol", "mcp"]

SHOP = '''
import os, pathlib, time
from koog import AIAgentStrategy, FINISH_NODE, START_NODE, tool

@tool(needs_approval=True)
def refund(order: int) -> str:
    """Refund an order."""
    print("a stray print")
    return f"refunded {order}"

def pack() -> str:
    """Pack until the file `go` is there."""
    with open("packed", "a") as file:
        file.write("once")
    while not os.path.exists("go"):
        time.sleep(0.02)
    return "packed"

def badge(connection):
    return connection.query_params.get("badge")

def greeting(caller, metadata):
    return f"hello {caller.id}"

async def first(session, task):
    if task == "greet":
        return session.deps
    return (await session.call_tool(task, {"order": 17} if task == "refund" else {})).output

strategy = (
    AIAgentStrategy("shop").node("first", first).node("last", lambda session, text: text + "!")
    .edge(START_NODE, "first").edge("first", "last").edge("last", FINISH_NODE)
)
'''
AGENT = """
name = "shop"
model = "openai:gpt-5-mini"
store = "sqlite:///agent.db"
strategy = "shop:strategy"
tools = ["shop:refund", "shop:pack"]
"""


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "agent.toml").write_text(AGENT)
    monkeypatch.chdir(tmp_path)


async def yes(context, params):
    return types.ElicitResult(action="accept", content={"approve": True})


def stdio(*extra):
    return StdioServerParameters(command=sys.executable, args=[*SERVE, *extra])


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_agent_on_stdio(mode):
    async with Client(stdio(), mode=mode, elicitation_callback=yes) as client:
        result = await client.call_tool("shop", {"message": "refund"})
    assert result.content[0].text == "refunded 17!"


async def test_its_tools_on_stdio():
    async with Client(stdio("-o", "expose=tools")) as client:
        assert [each.name for each in (await client.list_tools()).tools] == ["refund", "pack"]
        assert "was not run" in (await client.call_tool("refund", {"order": 1})).content[0].text


async def test_options_name_the_functions_that_tell_callers_apart(serving):
    options = "-o", "authenticate=shop:badge", "-o", "deps=shop:greeting"
    with serving(*SERVE, "--port", 0, *options) as (_, url):
        async with Client(f"{url}?badge=ann") as client:
            result = await client.call_tool("shop", {"message": "greet"})
    assert result.content[0].text == "hello ann!"


def test_an_option_limits_the_values_in_a_body(serving):
    with serving(*SERVE, "--port", 0, "-o", "max_values=10") as (_, url):
        assert httpx2.post(url, json=[0] * 11, trust_env=False).status_code == 413


def test_a_signal_ends_an_idle_stdio_server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *SERVE], **pipes) as process:
        try:
            process.stdin.write(b'\xef\xbb\xbf\r\n{"jsonrpc":"2.0","id":1,"method":"ping"}\r\n')
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["result"] == {}
            process.send_signal(signal.SIGTERM)
            assert process.wait(20) == 0
        finally:
            process.kill()


async def test_sigterm_drains_a_run_and_the_next_server_finishes_it(serving, tmp_path):
    with serving(*SERVE, "--port", 0) as (process, url):
        async with Client(url, mode="legacy") as client:
            task = {"message": "pack", "session": "order-1"}
            packing = asyncio.create_task(client.call_tool("shop", task))
            deadline = time.monotonic() + 60
            while not (tmp_path / "packed").exists():
                assert time.monotonic() < deadline
                await asyncio.sleep(0.02)
            process.send_signal(signal.SIGTERM)
            while "shutting down" not in str(await client.call_tool("shop", task)):
                assert time.monotonic() < deadline
            (tmp_path / "go").touch()
            assert "Call again with session 'order-1'" in (await packing).content[0].text
        assert process.wait(20) == 0
    with serving(*SERVE, "--port", 0) as (_, url):
        async with Client(url) as client:
            result = await client.call_tool("shop", {"message": "", "session": "order-1"})
    assert (result.content[0].text, (tmp_path / "packed").read_text()) == ("packed!", "once")
