"""The official client drives `koog serve --protocol acp`, as a process."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from support.editor import Editor, until

SERVE = ["-m", "koog_cli", "serve", "--protocol", "acp", "--agent", "shop:agent"]

SHOP = '''
import os, subprocess, time
from koog import AIAgent, tool
from koog_testing import MockClient, call

print("a print on import")

@tool(needs_approval=True)
def refund() -> str:
    """Refund the order."""
    with open("ledger", "a") as ledger:
        ledger.write("refund\\n")
    return "refunded"

def pack() -> str:
    """Pack until the file `go` is there."""
    with open("ledger", "a") as ledger:
        ledger.write("pack\\n")
    while not os.path.exists("go"):
        time.sleep(0.02)
    return "packed"

def shout() -> str:
    """Print in every way, and read stdin."""
    print("a stray print", flush=True)
    os.write(1, b"a stray write")
    subprocess.run("echo a stray child; cat", shell=True)
    return "shouted"

def reply(request):
    last = request.messages[-1]
    return f"Got {last.tool_results[0].output}" if last.tool_results else call(last.text)

agent = AIAgent(
    MockClient(reply), model="mock:m", tools=[refund, pack, shout], store="sqlite:///shop.db"
)
'''

NOTES = '''
import os
from mcp.server import MCPServer

server = MCPServer("notes")

@server.tool()
def word() -> str:
    """Say the word."""
    return os.environ["WORD"]

server.run()
'''


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    return tmp_path


@asynccontextmanager
async def started(folder, *choices, options=()):
    editor = Editor(*choices)
    command = [sys.executable, *SERVE, *options]
    spawning = acp.spawn_agent_process(
        editor, *command, cwd=folder, transport_kwargs={"stderr": None}
    )
    async with asyncio.timeout(60), spawning as (agent, editor.process):
        assert (await agent.initialize(protocol_version=1)).agent_capabilities.load_session
        yield editor


async def test_an_approval_outlives_a_kill(folder):
    async with started(folder) as first:
        await first.new(folder)
        turn = asyncio.create_task(first.send("refund"))
        await until(lambda: first.asked)
        first.process.kill()
        with pytest.raises(ConnectionError):
            await turn
    assert not (folder / "ledger").exists()

    async with started(folder, "allow_once", "reject_once") as second:
        [listed] = (await second.agent.list_sessions(cwd=str(folder))).sessions
        await second.load(listed.session_id, folder)
        assert second.text("user_message_chunk") == "refund"
        await until(lambda: second.text() == "Got refunded")
        assert await second.send("refund") == "end_turn"

    assert second.asked[0] == first.asked[0]
    assert [each["status"] for each in second.calls] == ["completed", "failed"]
    assert (folder / "ledger").read_text() == "refund\n"


@pytest.mark.parametrize("ending", ["sigterm", "the end of stdin"])
async def test_a_call_in_progress_finishes_and_the_next_process_goes_on(folder, ending):
    async with started(folder) as first:
        await first.new(folder)
        turn = asyncio.create_task(first.send("pack"))
        await until((folder / "ledger").exists)
        if ending == "sigterm":
            first.process.send_signal(signal.SIGTERM)
        else:
            first.process.stdin.close()
        await asyncio.sleep(0.5)
        (folder / "go").touch()
        assert await first.process.wait() == 0
        with pytest.raises((ConnectionError, acp.RequestError)):
            await turn
    assert first.text() == ""

    async with started(folder) as second:
        await second.load(first.session, folder)
        await until(lambda: second.text() == "Got packed")
    assert [each["status"] for each in second.calls] == ["completed"]
    assert (folder / "ledger").read_text() == "pack\n"


async def test_an_editors_mcp_server_serves_its_own_session(folder):
    word = schema.EnvVariable(name="WORD", value="${tulip}")
    notes = schema.McpServerStdio(
        name="my notes", command=sys.executable, args=["-c", NOTES], env=[word]
    )
    async with started(folder, "allow_once", options=["-o", "mcp_servers=true"]) as editor:
        await editor.new(folder, [notes])
        await editor.send("my_notes_word")
        assert "${tulip}" in editor.text()
        await editor.new(folder)
        await editor.send("my_notes_word")
    assert len(editor.asked) == 1
    assert [each["status"] for each in editor.calls] == ["completed", "failed"]


def test_nothing_but_the_protocol_reaches_stdout(folder):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, *SERVE], cwd=folder, text=True, **pipes) as process:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            messages = map(json.loads, process.stdout)  # a stray line is no JSON
            return next(each for each in messages if each.get("id") == method)["result"]

        print("{ no JSON", file=process.stdin)
        ask("initialize", protocolVersion=1)
        session = ask("session/new", cwd=str(folder), mcpServers=[])["sessionId"]
        ended = ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "shout"}])
        rest, log = process.communicate(timeout=30)

    assert (ended, rest, process.returncode) == ({"stopReason": "end_turn"}, "", 0)
    for stray in "print on import", "stray print", "stray write", "stray child":
        assert stray in log
