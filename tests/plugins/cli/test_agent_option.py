"""Every command reads `--agent` alike."""

import sys

import pytest
from click.testing import CliRunner

from koog.agent import load_agent
from koog_cli import create_cli

CODE = """
from koog import AIAgent
from koog_testing import MockClient

def make(host):
    return AIAgent(MockClient(["Hello."]), model="mock:m", host=host)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("my_agents", None)


def test_a_factory_in_the_working_directory_takes_overrides():
    agent = load_agent("my_agents:make", name="greeter")
    assert (agent.name, agent.run_sync("Hi.")) == ("greeter", "Hello.")


@pytest.mark.parametrize("command", ["run --session s hi", "inspect", "worker"])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("my_agents:make", "store"),  # it is loaded, and has no lasting store
        ("json:loads", "not an AIAgent"),
        ("at 10:30/agent.toml", "Cannot read at 10:30/agent.toml"),
    ],
)
def test_each_command_finds_the_same_agent(command, source, cause):
    result = CliRunner().invoke(create_cli(), [*command.split(), "--agent", source])
    assert result.exit_code == 1
    assert cause in result.output
