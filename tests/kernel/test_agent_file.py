import sys

import pytest

from koog import AIAgent, ConfigError, PluginHost, hookimpl
from koog_testing import MockClient, call

CODE = """
import koog

def add(a: int, b: int) -> int:
    return a + b

def many(host, count=1):
    return [koog.tool(add, name=f"add{n}") for n in range(count)]

def shout(session, reply):
    return reply.text.upper()
"""
FILE = '''model = "Mock:m"
system_prompt = """Two
lines."""
max_iterations = 3

[client]
answer = "five"

[params]
temperature = 0

[[tools]]
use = "beside_the_file:add"

[[tools]]
use = "beside_the_file:many"
count = 2

[strategy.nodes]
ask = "llm_request"
act = { kind = "execute_tools" }
shout = "beside_the_file:shout"
'''
for edge in (
    "start ask always",
    "ask act on_tool_calls",
    "ask shout always",
    "act ask always",
    "shout finish always",
):
    FILE += '\n[[strategy.edges]]\nfrom = "{}"\nto = "{}"\nwhen = "{}"\n'.format(*edge.split())


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "beside_the_file.py").write_text(CODE)
    sys.modules.pop("beside_the_file", None)

    class Plugin:
        @hookimpl
        def koog_clients(self):
            def create(host, answer="ok"):
                load.client = MockClient([call("add1", a=2, b=3), answer])
                return load.client

            return {"mock": create}

    def load(content):
        (path := tmp_path / "agent.toml").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        (host := PluginHost(discover=False)).register(Plugin())
        return AIAgent.from_file(path, host=host)

    return load


@pytest.mark.parametrize("content", [FILE, "\ufeff" + FILE.replace("\n", "\r\n") + "\r\n\r\n"])
async def test_a_file_gives_a_working_agent_however_it_was_saved(load, content):
    assert await load(content).run("go") == "FIVE"
    first, second = load.client.requests
    assert (first.messages[0].text, first.prompt.params.temperature) == ("Two\nlines.", 0)
    assert [each.name for each in first.tools] == ["add", "add0", "add1"]
    assert second.messages[-1].tool_results[0].output == "5"


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("system_prompt", "system_promt", "Did you mean 'system_prompt'"),
        ("model =", "MODEL =", "Did you mean 'model'"),
        ('model = "Mock:m"', "", "names no model"),
        ("temperature", "temprature", "Did you mean 'temperature'"),
        ("count =", "cuont =", "Did you mean 'count'"),
        ("answer =", "answr =", "Did you mean 'answer'"),
        ("= 3", '= "3"', "max_iterations must be a whole number"),
        ('use = "beside_the_file:add"', 'use = "files"', "pip install koog-files"),
        ('use = "beside_the_file:add"', 'ues = "files"', "needs use ="),
        (":add", ":ad", "Cannot load 'beside_the_file:ad'"),
        ('"llm_request"', '"llm_reqest"', "Did you mean 'llm_request'"),
        ('to = "act"', 'to = "acts"', "Did you mean 'act'"),
        ("on_tool_calls", "on_tool_call", "Did you mean 'on_tool_calls'"),
        ("[params]", "[params", "not valid TOML.*line 9"),
    ],
)
def test_a_mistake_is_named(load, old, new, says):
    with pytest.raises(ConfigError, match=says):
        load(FILE.replace(old, new))


def test_other_encodings_and_huge_files_are_refused(load):
    for content, says in (FILE.encode("utf-16"), "Save it as UTF-8"), (FILE + "#" * 2**20, "1 MB"):
        with pytest.raises(ConfigError, match=says):
            load(content)


def test_a_module_name_that_is_taken_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    for shop, module in ("a", "shop_tools"), ("b", "shop_tools"), ("c", "json"):
        (folder := tmp_path / shop).mkdir()
        (folder / f"{module}.py").write_text(f"def name() -> str:\n    return {shop!r}")
        (folder / "agent.toml").write_text(f'model = "mock:m"\ntools = ["{module}:name"]')
    for _ in range(2):
        assert len(AIAgent.from_file(tmp_path / "a/agent.toml", client=MockClient()).tools) == 1
    for shop in "bc":
        with pytest.raises(ConfigError, match="already stands for .* Rename it"):
            AIAgent.from_file(tmp_path / shop / "agent.toml", client=MockClient())
