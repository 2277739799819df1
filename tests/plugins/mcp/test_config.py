import json
from pathlib import Path

import pytest

from koog import AIAgent, ConfigError, default_host
from koog_mcp import McpConfig, McpError
from koog_testing import MockClient, call
from support.mcp_peer import command

PROGRAM, *ARGS = command()
PEER = {"command": PROGRAM, "args": ARGS}


@pytest.fixture
def write(tmp_path):
    def write(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        (tmp_path / "mcp.json").write_text(text, encoding, newline="\r\n")
        return tmp_path / "mcp.json"

    return write


async def test_several_servers_get_prefixes_and_one_policy(write, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    servers = {
        "a": {**PEER, "env": {"WHERE": "${REGION}/${env:REGION}/${NOT_SET_AT_ALL:-x}"}},
        "b": {**PEER, "type": "stdio", "autoApprove": []},
        "off": {"command": "missing", "disabled": True},
    }
    path = write({"mcpServers": servers})
    async with McpConfig(path, allow=["env", "b_pid"], needs_approval=["b_*"]) as config:
        tools = [(each.name, each.needs_approval) for each in await config.tools()]
        result = await config.clients["a"].call_tool("env", {"name": "WHERE"})
    assert tools == [("a_env", False), ("b_pid", True), ("b_env", True)]
    assert result["content"][0]["text"] == "north/north/x"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_files_as_editors_save_them(write, key, encoding):
    servers = {"café": PEER, "web": {"type": "streamable-http", "url": "http://localhost:1/mcp"}}
    assert [*McpConfig(write({key: servers}, encoding)).clients] == ["café", "web"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"mcpServers": {"a" {}}}', "not valid JSON: Expecting ':' delimiter"),
        ({"mcpServers": {"a": {"command": "x", "envFile": "no.env"}}}, "'a': Cannot read no.env"),
        ({"mcpServers": {"a": {"command": "x", "envFile": ["a.env"]}}}, "envFile is the path"),
        ("", "not valid JSON"),
        ([], "names no servers"),
        ({"mcpServers": {"a": "npx"}}, "names no servers"),
        ({"mcpServers": {"a": {"command": "x", "enabled": "false"}}}, "Write true or false"),
        ({"mcpServers": {"a": {}}}, "server 'a': .*either a command or a url"),
        ({"mcpServers": {"a": {"command": "x", "args": "-y"}}}, "args is a list"),
        ({"mcpServers": {"a": {"type": "ws", "url": "ws://localhost"}}}, "'ws' is not one of"),
        ({"mcpServers": {"a": {"command": "${NOT_SET_AT_ALL}"}}}, "'NOT_SET_AT_ALL'. Set it"),
        ({"mcpServers": {"a": {"command": "${input:key}"}}}, "'input:key'"),
    ],
)
def test_a_bad_file_names_the_cause(write, content, message):
    with pytest.raises(ConfigError, match=message):
        McpConfig(write(content))


def test_comments_and_trailing_commas_are_allowed_and_texts_keep_theirs(write):
    path = write("""// Our servers
    {"servers": {
        /* "old": {"command": "x"}, */
        "a//b/*,}*/": {"url": "http://localhost:1/mcp",},  // the "new" one
    },} // end""")
    assert [*McpConfig(path).clients] == ["a//b/*,}*/"]


def test_a_server_that_is_switched_off_is_not_set_up(write):
    off = {"command": "${NOT_SET_AT_ALL}"}
    servers = {
        "a": {**off, "enabled": False},
        "b": {**off, "disabled": True},
        "c": {**PEER, "enabled": True},
    }
    assert [*McpConfig(write({"mcpServers": servers})).clients] == ["c"]


async def variables(path, *names):
    async with McpConfig(path) as config:
        results = [await config.clients["a"].call_tool("env", {"name": each}) for each in names]
    return [each["content"][0]["text"] for each in results]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_env_file_gives_what_env_does_not(write, tmp_path, encoding):
    text = 'A=1\n\n# a note\nexport B="café ${A} # kept"\nC=file\nD\n'
    (tmp_path / ".env").write_text(text, encoding, newline="\r\n")
    server = {**PEER, "envFile": "${workspaceFolder}/.env", "env": {"C": "entry"}}
    found = await variables(write({"servers": {"a": server}}), *"ABCD")
    assert found == ["1", "café ${A} # kept", "entry", "unset"]


@pytest.mark.parametrize("place", ["mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"])
async def test_the_workspace_is_the_folder_that_the_file_belongs_to(tmp_path, place):
    path = tmp_path / "shop" / place
    path.parent.mkdir(parents=True)
    env = {"A": "${workspaceFolder}${/}db", "B": "${workspaceFolderBasename}", "C": "${userHome}"}
    path.write_text(json.dumps({"servers": {"a": {**PEER, "env": env}}}))
    assert await variables(path, *env) == [str(tmp_path / "shop" / "db"), "shop", str(Path.home())]


def test_servers_narrows_the_file(write):
    path = write({"mcpServers": {"a": PEER, "broken": {}}})
    assert [*McpConfig(path, servers=["a"]).clients] == ["a"]
    with pytest.raises(ConfigError, match="Choose from: .'a', 'broken'"):
        McpConfig(path, servers=["c"])


@pytest.mark.parametrize("optional", [True, ["down"]])
async def test_an_optional_server_that_is_down_leaves_the_others(write, optional, caplog):
    path = write({"mcpServers": {"down": {"command": "no-such-program"}, "up": PEER}})
    terms = {"allow": ["up_pid", "down_find"], "deny": ["drop"], "sequential": ["up_pid"]}
    async with default_host().create(
        "tools", "mcp", config=str(path), optional=optional, **terms
    ) as config:
        assert [(each.name, each.sequential) for each in await config.tools()] == [("up_pid", True)]
    assert "no-such-program" in caplog.text and "name='drop'" in caplog.text


async def test_an_optional_server_excuses_nothing_else(write):
    path = write({"mcpServers": {"down": {"command": "no-such-program"}, "up": PEER}})
    async with McpConfig(path, optional=["up"]) as config:
        with pytest.raises(McpError, match="Cannot connect to the MCP server 'down'"):
            await config.tools()
    async with McpConfig(path, optional=True, deny=["up_dye"]) as config:
        with pytest.raises(ConfigError, match="'up_dye', which matches no tool"):
            await config.tools()
    with pytest.raises(ConfigError, match="optional is a list of names"):
        McpConfig(path, optional=["dawn"])


async def test_an_agent_file_names_a_server(tmp_path, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    (tmp_path / "agent.toml").write_text(
        f'model = "mock:m"\n[[tools]]\nuse = "mcp"\ncommand = {json.dumps(command())}\n'
        'env = { WHERE = "${REGION}" }\nallow = ["env"]\n'
    )
    model = MockClient([call("env", name="WHERE"), lambda r: r.messages[-1].tool_results[0].output])
    async with AIAgent.from_file(tmp_path / "agent.toml", client=model) as agent:
        assert await agent.run("where?") == "north"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a command, a url, or a config"),
        ({"config": "mcp.json", "url": "http://localhost"}, "url does not go with config"),
        ({"config": "no-such-file.json"}, "Cannot read no-such-file.json"),
    ],
)
def test_bad_options_in_an_agent_file(options, message):
    with pytest.raises(ConfigError, match=message):
        default_host().create("tools", "mcp", **options)
