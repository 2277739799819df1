import asyncio
import base64
import json
import os
import signal
import subprocess
import sys

import pytest

from koog import AIAgent, Attachment, ConfigError, RunPaused, ToolCall
from koog.errors import JournalMismatch
from koog.prompt import ToolOutcome
from koog_mcp import McpClient, McpError, McpServer, mcp_tool_registry, parse_tool
from koog_testing import MockClient, call
from support.mcp_peer import command, definition

PNG = base64.b64encode(b"\x89PNG pixels").decode()


async def results(source, *calls):
    """Have an agent make the calls one after another."""
    async with AIAgent(MockClient([*calls, "done"]), model="mock:m", tools=source) as agent:
        await agent.run("go", session="s")
        return [r for message in (await agent.session("s")).messages for r in message.tool_results]


def is_alive(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


async def pid_of(client):
    return int((await client.call_tool("pid"))["content"][0]["text"])


async def test_every_legal_schema_reaches_the_model_as_it_was_sent():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    schemas = [
        {"type": "object"},
        {"type": "object", "$defs": {"node": node}, "properties": {"a": {"$ref": "#/$defs/node"}}},
        {"type": "object", "properties": {"a": {"oneOf": [{"type": "string"}, {"const": None}]}}},
        {"type": "object", "properties": {"a": {"type": ["string", "null"], "default": None}}},
        {"type": "object", "properties": {"a": True}, "additionalProperties": {}},
    ]
    tools = [definition(f"crm.find-{n}", schema) for n, schema in enumerate(schemas)]
    model = MockClient(["done"])
    source = McpClient(command=command(pages={"first": {"tools": tools}}))
    async with AIAgent(model, model="mock:m", tools=source) as agent:
        await agent.run("go")
    assert [(t.name, t.schema) for t in model.requests[0].tools] == [
        (each["name"], each["inputSchema"]) for each in tools
    ]


@pytest.mark.parametrize("tool", [{}, {"name": " "}, {"name": "a"}, {"name": 1}, None])
def test_a_malformed_definition_is_an_error(tool):
    with pytest.raises(McpError, match="Fix the server"):
        parse_tool(tool)


async def test_a_listing_that_breaks_the_protocol_names_the_place():
    pages = {"first": {"tools": [definition("a")], "nextCursor": 2}}
    async with McpClient(command=command(pages=pages)) as client:
        with pytest.raises(McpError, match="breaks the protocol at nextCursor"):
            await client.tools()


async def test_a_faulty_tool_is_mended_or_left_out_and_the_others_stay(caplog):
    mended = [
        {"name": "pid", "inputSchema": {}},
        definition("untyped", {"properties": {"a": {}}}),
        definition("nulls", {"type": "object", "properties": None, "required": None}),
        {**definition("output"), "outputSchema": {"type": "array"}},
        {**definition("hints"), "annotations": []},
    ]
    unusable = [
        {"name": "no_schema"},
        definition("a_list", {"type": "array"}),
        definition("old_required", {"type": "object", "required": True}),
        {**definition("described"), "description": 5},
        {**definition("task"), "execution": {"taskSupport": "required"}},
    ]
    pages = {"first": {"tools": [*unusable, None, definition(" "), *mended, definition("env")]}}
    client = McpClient(command=command(pages=pages), prefix="x_", deny=["a_list", "x_task"])
    tools = await client.tools()
    assert [each.remote_name for each in tools] == [*(each["name"] for each in mended), "env"]
    assert tools[0].descriptor.schema == tools[2].descriptor.schema == {"type": "object"}
    (result,) = await results(client, call("x_pid"))
    assert result.output.isdigit()
    warnings = [each.message for each in caplog.records if each.levelname == "WARNING"]
    for tool in *mended, *unusable:
        assert sum(f"tool={tool['name']!r}" in each for each in warnings) == 1
    assert "tool='env'" not in caplog.text


async def test_a_schema_that_only_its_server_can_judge_is_still_offered():
    odd = [{"type": "text"}, {"pattern": "(?<x>\\p{L}"}, {"$ref": "other.json"}, {"minimum": "1"}]
    tools = [
        definition(f"odd{n}", {"type": "object", "properties": {"a": each}})
        for n, each in enumerate(odd)
    ]
    source = McpClient(command=command(pages={"first": {"tools": tools}}), sequential=True)
    found = await results(source, *[call(each["name"], a=1) for each in tools])
    assert [each.outcome for each in found] == ["ok"] * len(odd)


async def test_every_run_lists_the_tools_whatever_the_server_says_of_caching():
    from mcp import types
    from mcp.server.lowlevel.server import Server

    names = iter("ab")

    async def list_tools(context, params):
        tools = [types.Tool(name=next(names), input_schema={"type": "object"})]
        return types.ListToolsResult(tools=tools, ttl_ms=60_000)

    async with McpClient(lambda: Server("peer", on_list_tools=list_tools)) as client:
        assert [each.name for _ in range(2) for each in await client.tools()] == ["a", "b"]


@pytest.mark.parametrize("last", [{}, {"nextCursor": ""}])
async def test_every_page_is_read_and_every_tool_listed_once(last):
    a, b, c = map(definition, "abc")
    pages = {
        "first": {"tools": [a], "nextCursor": "2"},
        "2": {"tools": [], "nextCursor": ""},
        "": {"tools": [a, b, c], **last},
    }
    async with McpClient(command=command(pages=pages)) as client:
        assert [each.name for each in await mcp_tool_registry(client)] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "later",
    [
        {"2": {"tools": [definition("b")], "nextCursor": "2"}},
        {
            "2": {"tools": [definition("b")], "nextCursor": "3"},
            "3": {"tools": [], "nextCursor": "2"},
        },
        {n: {"tools": [definition("b")], "nextCursor": str(int(n) + 1)} for n in "23"},
    ],
)
async def test_pages_in_a_circle_give_what_they_hold(later, caplog):
    pages = {"first": {"tools": [definition("a")], "nextCursor": "2"}, **later}
    async with McpClient(command=command(pages=pages)) as client:
        assert [each.name for each in await client.tools()] == ["a", "b"]
    assert "in a circle" in caplog.text


async def test_a_listing_without_end_is_refused():
    pages = {str(n or "first"): {"tools": [], "nextCursor": str(n + 1)} for n in range(1000)}
    async with McpClient(command=command(pages=pages)) as client:
        with pytest.raises(McpError, match="more than 1,000 pages"):
            await client.list_tools()


async def test_a_run_goes_on_without_an_optional_server_and_uses_it_when_it_is_back(
    tmp_path, caplog
):
    folder = tmp_path / "later"  # the server cannot start until its folder is there
    client = McpClient(command=command(), cwd=folder, optional=True, allow=["pid"], name="crm")
    model = MockClient(lambda request: ",".join(each.name for each in request.tools) or "none")
    async with AIAgent(model, model="mock:m", tools=client) as agent:
        assert await agent.run("go") == "none"
        assert "without an optional server" in caplog.text and "'crm'" in caplog.text
        with pytest.raises(McpError, match="Cannot connect"):
            await client.call_tool("pid")
        folder.mkdir()
        assert await agent.run("go") == "pid"


async def test_an_approval_outlives_an_optional_server_that_is_down(tmp_path):
    folder = tmp_path / "server"
    folder.mkdir()
    client = McpClient(command=command(log="log"), cwd=folder, optional=True, needs_approval=True)
    async with AIAgent(MockClient([call("pid"), "ok"]), model="mock:m", tools=client) as agent:
        with pytest.raises(RunPaused) as paused:
            await agent.run("go", session="s")
        yes = {paused.value.pending[0].id: True}
        await client.aclose()
        folder.rename(tmp_path / "away")
        with pytest.raises(JournalMismatch, match="still pending"):
            await agent.resume("s", decisions=yes)
        (tmp_path / "away").rename(folder)
        assert await agent.resume("s", decisions=yes) == "ok"
    assert (folder / "log").read_text().split().count("pid") == 1


async def test_a_sequential_tool_ends_before_the_next_call_starts():
    notes = []

    async def write():
        await asyncio.sleep(0.05)
        notes.append("new")

    async def read():
        return notes

    source = McpClient(McpServer([write, read]), sequential=["write"])
    _, seen = await results(source, [call("write"), call("read")])
    assert seen.output == '["new"]'


async def test_a_server_may_have_no_tools_resources_or_prompts():
    async with McpClient(command=command(pages=None)) as client:
        assert (await client.initialize())["serverInfo"]["name"] == "peer"
        assert await client.tools() == await client.list_prompts() == []


async def test_results_are_read_whole_and_nothing_twice():
    def text(value):
        return {"type": "text", "text": value}

    image = {"type": "image", "data": PNG, "mimeType": "image/png"}
    link = {"type": "resource_link", "uri": "file:///a.txt", "name": "a"}
    embedded = {"type": "resource", "resource": {"uri": "x:y", "text": "inside"}}
    cases = [
        ({"isError": True, "content": [], "structuredContent": {"code": 7}}, '{"code": 7}'),
        ({"content": [text("Failed 7")], "structuredContent": {"n": 7}}, 'Failed 7\n{"n": 7}'),
        ({"content": [text('{"a":null}')], "structuredContent": {"a": None}}, '{"a":null}'),
        ({"content": [], "structuredContent": {"a": None}}, '{"a": null}'),
        ({"content": [text("5")], "structuredContent": {"result": 5}}, "5"),
        ({"content": [], "structuredContent": {"result": []}}, '{"result": []}'),
        ({"content": [], "isError": True}, "The tool failed, and its server did not say why."),
        ({"content": [text("a"), link, embedded]}, "a\nResource file:///a.txt (a)\ninside"),
        ({"content": [image], "structuredContent": {"png": PNG}}, '{"png": "[attached]"}'),
    ]
    calls = [ToolCall("", "reply", sent) for sent, _ in cases]
    found = await results(McpClient(command=command()), *calls)
    assert [r.output for r in found] == [shown for _, shown in cases]
    assert [r.is_error for r in found] == [sent.get("isError", False) for sent, _ in cases]
    assert found[-1].attachments == (Attachment("image/png", b"\x89PNG pixels"),)


async def test_the_server_checks_arguments_and_the_model_hears_why():
    schema = {"type": "object", "required": ["order"]}
    source = McpClient(command=command(pages={"first": {"tools": [definition("refuse", schema)]}}))
    (result,) = await results(source, call("refuse"))
    assert result.is_error and "order must be a number" in result.output


async def test_arguments_that_cannot_be_sent_leave_the_connection_whole():
    async with McpClient(command=command()) as client:
        before = await pid_of(client)
        for value in "half an emoji \ud83d", float("nan"), object():
            with pytest.raises(McpError, match="the call was not sent"):
                await client.call_tool("pid", {"a": value})
        assert await pid_of(client) == before


async def test_prefix_allow_deny_and_approval(tmp_path):
    log = tmp_path / "log"
    client = McpClient(
        command=command(log=str(log)),
        prefix="x_",
        allow=["pid", "x_re*"],
        deny=["refuse"],
        needs_approval=["pid"],
    )
    async with AIAgent(MockClient([call("x_pid"), "ok"]), model="mock:m", tools=client) as agent:
        assert [each.name for each in await client.tools()] == ["x_pid", "x_reply"]
        with pytest.raises(RunPaused) as paused:
            await agent.run("go", session="s")
        assert "pid" not in log.read_text()
        assert await agent.resume("s", decisions={paused.value.pending[0].id: True}) == "ok"
    assert log.read_text().split()[1:] == ["pid"]


async def test_an_approval_function_sees_the_name_and_the_arguments():
    def risky(name, arguments):
        return name == "env" and arguments["name"] == "HOME"

    with pytest.raises(RunPaused) as paused:
        source = McpClient(command=command(), needs_approval=risky)
        await results(source, call("env", name="PATH"), call("env", name="HOME"))
    assert [each.arguments for each in paused.value.pending] == [{"name": "HOME"}]


async def test_a_misspelt_name_does_not_leave_a_tool_unguarded():
    async with McpClient(command=command(), needs_approval=["dye"]) as client:
        with pytest.raises(ConfigError, match="'dye', which matches no tool.*'die'"):
            await client.tools()


async def test_a_timeout_is_an_unknown_outcome_and_the_connection_lives_on():
    client = McpClient(command=command(), timeout=1)
    before = await pid_of(client)
    with pytest.raises(McpError, match="did not answer in 1 s"):
        await client.call_tool("hang")
    hung, after = await results(client, call("hang"), call("pid"))
    assert hung.outcome is ToolOutcome.UNKNOWN
    assert after.output == str(before)


@pytest.mark.parametrize(("idempotent", "attempts"), [(False, 1), (["die"], 2)])
async def test_a_call_that_kills_its_server_repeats_only_if_idempotent(
    tmp_path, idempotent, attempts
):
    source = McpClient(command=command(log=str(tmp_path / "log")), idempotent=idempotent)
    died, after = await results(source, call("die"), call("pid"))
    assert "outcome is unknown" in died.output and "segmentation fault in die" in died.output
    assert died.outcome is ToolOutcome.UNKNOWN and not after.is_error
    assert (tmp_path / "log").read_text().split().count("die") == attempts


async def test_a_server_that_died_while_idle_is_started_again():
    async with McpClient(command=command()) as client:
        os.kill(first := await pid_of(client), signal.SIGKILL)
        while is_alive(first):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        assert await pid_of(client) != first


async def test_one_connection_serves_all_and_closes_anywhere_twice():
    client = McpClient(command=command(noise=1_000_000))
    (pid,) = set(await asyncio.gather(*[pid_of(client) for _ in range(20)]))
    await asyncio.create_task(client.aclose())
    assert not is_alive(pid)
    await client.aclose()


def test_a_client_works_across_loops_and_each_loop_ends_its_child():
    client = McpClient(command=command())
    pids = [asyncio.run(pid_of(client)) for _ in range(2)]
    assert len(set(pids)) == 2 and not any(map(is_alive, pids))


async def test_a_failed_handshake_shows_stderr_without_the_keys():
    fatal = "\x1b[31mlogin failed\x1b[0m for $API_KEY at $DATABASE"
    env = {"API_KEY": "sk-12345", "DATABASE": "postgres://me:hunter2@db/x"}
    async with McpClient(command=command(fatal=fatal), env=env, name="crm") as client:
        with pytest.raises(McpError, match="Cannot connect to the MCP server 'crm'") as caught:
            await client.tools()
    assert str(caught.value).endswith(
        "login failed for [redacted] at postgres://me:[redacted]@db/x"
    )


async def test_a_mute_server_times_out_and_is_ended(tmp_path):
    client = McpClient(command=command(mute=True, log=str(tmp_path / "log")), connect_timeout=1)
    with pytest.raises(McpError, match="did not answer in 1 s. Raise connect_timeout"):
        await client.tools()
    assert not is_alive((tmp_path / "log").read_text())


async def test_a_missing_program_is_named():
    with pytest.raises(McpError, match="no-such-program.*Check command and cwd"):
        await McpClient(command=["no-such-program"]).tools()


async def test_a_child_gets_only_its_own_variables_and_its_key_stays_out_of_results(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    source = McpClient(command=command(), env={"MODE": "fast", "TOKEN": "t" * 20})
    calls = [call("env", name=name) for name in ("OPENAI_API_KEY", "MODE", "TOKEN")]
    assert [r.output for r in await results(source, *calls)] == ["unset", "fast", "[redacted]"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a command or a url"),
        ({"command": ["a"], "url": "http://localhost"}, "either a command or a url"),
        ({"command": "python server.py"}, "command is a list"),
        ({"command": []}, "command is a list"),
        ({"command": ["", "a"]}, "command is a list"),
        ({"command": ["a"], "env": {"PORT": 80}}, "in quotes"),
        ({"command": ["a"], "headers": {"a": "b"}}, "go with url"),
        ({"command": ["a"], "allow": "read"}, "list of names"),
        ({"command": ["a"], "sequential": "write"}, "list of names"),
        ({"command": ["a"], "optional": "yes"}, "true or false"),
        ({"command": ["a"], "timeout": "5"}, "seconds"),
        ({"url": "localhost:8000/mcp"}, "looks like"),
        ({"url": "http://localhost:port"}, "looks like"),
        ({"url": "http://localhost", "headers": {"Key": "secret\nX: y"}}, "one line"),
        ({"transport": "http://localhost"}, "url="),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises(ConfigError, match=message) as caught:
        McpClient(**options)
    assert "secret" not in str(caught.value)


def test_the_repr_has_no_credentials():
    client = McpClient(url="https://me:secret@example.com/secret?key=secret")
    assert repr(client) == "<McpClient 'example.com'>"


def test_the_sdk_is_not_loaded_until_it_is_needed():
    code = (
        "import json, sys, koog_mcp; koog_mcp.McpClient(command=['a']); koog_mcp.McpServer([]);"
        "print(json.dumps([*sys.modules]))"
    )
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"mcp", "koog_server", "pydantic"} & {*loaded}
