"""docs/examples/koog-dice, which is installed like any third party's plugin."""

import json
import subprocess
import sys

import pytest

from koog import AIAgent, default_host
from koog_testing import MockClient, call
from koog_testing.clients import ClientContract
from koog_testing.stores import StoreContract
from support import dialects, stand_in

AGENT = """
model = "dice:any"
store = "dice://table"

[strategy]
nodes = { throw = { kind = "roll", sides = 1 }, ask = "llm_request" }
edges = [
    { from = "start", to = "throw" },
    { from = "throw", to = "ask" },
    { from = "ask", to = "finish" },
]
"""


class TestClient(dialects.Chat, ClientContract):
    def make_client(self, base_url, api_key):
        return default_host().create(
            "clients", "dice", base_url=base_url, api_key=api_key, retry=False
        )


class TestStore(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: default_host().open_store(f"dice://{tmp_path}")


def test_it_implements_every_hook():
    host = default_host()
    everything = [*host.registrations(), *host.registrations("commands")]
    assert {each.kind for each in everything if each.plugin == "koog-dice"} == {
        e.kind for e in everything
    }


async def test_its_tool_interceptor_and_strategy():
    host, client = default_host(), MockClient([call("roll"), call("roll"), "Done.", "Lucky."])
    tools, rules = host.create("tools", "dice", sides=1), host.create("interceptors", "house_rules")
    agent = AIAgent(client, model="mock:m", tools=tools, interceptors=[rules])
    assert [r.output for r in (await agent.run_turn("Roll.")).tool_results] == [
        "1",
        "One roll only.",
    ]
    assert await agent.run_strategy("lucky", "Well?") == "Lucky."
    assert "The die shows" in client.requests[-1].messages[0].text


def test_its_command_protocol_and_node_kind(wire, tmp_path, monkeypatch):
    def koog(*arguments, input=""):
        command = [sys.executable, "-m", "koog_cli", *arguments]
        return subprocess.check_output(command, input=input, text=True, cwd=tmp_path)

    wire.responder = stand_in.respond
    monkeypatch.setenv("DICE_BASE_URL", wire.url)
    (tmp_path / "agent.toml").write_text(AGENT)
    assert koog("roll", "--sides", "1") == "1\n"
    served = koog("serve", "--agent", "agent.toml", "--protocol", "lines", input="Go.\n")
    assert json.loads(served) == "An answer to: Go.\nThe die shows 1."
