"""What is refused before Temporal is asked anything."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from koog import AIAgent, Approve, ConfigError
from koog.errors import DecisionError
from koog_cli import create_cli
from koog_temporal import Fleet, FleetWorker
from koog_testing import MockClient
from support.programs import free_port


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/agent.db"


@pytest.mark.parametrize(
    "options",
    [
        {"attempts": 0},
        {"attempts": 1.5},
        {"heartbeat": float("nan")},
        {"task_queue": " "},
        {"worker_timeout": 0},
    ],
)
def test_a_bad_setting_is_named(options, url):
    with pytest.raises(ConfigError, match=next(iter(options)).replace("_", ".")):
        Fleet(None, url, **options)


def test_a_store_in_memory_is_refused():
    with pytest.raises(ConfigError, match="in memory"):
        Fleet(None, "memory:")
    with pytest.raises(ConfigError, match="other processes"):
        FleetWorker(None, AIAgent(MockClient(), model="mock:m"))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"input": None}, "Input is text"),
        ({"session": ""}, "session id"),
        ({"session": "x" * 10_001}, "10,000"),
        ({"request_id": "r"}, "session="),
        ({"metadata": ["a"]}, "mapping"),
        ({"delay": -1}, "delay"),
        ({"when_busy": "wait"}, "queue, steer"),
    ],
)
async def test_a_bad_request_stores_nothing(arguments, advice, url):
    async with Fleet(None, url) as fleet:
        with pytest.raises(ConfigError, match=advice):
            await fleet.submit(**{"input": "hello", **arguments})
        assert not (await fleet.sessions.list()).sessions


@pytest.mark.parametrize("decision", ["no", 1, None, Approve(by=7), Approve(arguments=[50])])
async def test_only_a_decision_decides(decision, url):
    with pytest.raises(DecisionError):
        await Fleet(None, url).resume("s", decisions={"call": decision})


def test_the_command_says_what_is_missing(tmp_path, url):
    (file := tmp_path / "agent.toml").write_text('model = "openai:gpt-5-mini"')

    def complaint(*options):
        address = f"127.0.0.1:{free_port()}"
        words = ["worker", "--address", address, "--agent", str(file), *options]
        result = CliRunner().invoke(create_cli(), words)
        assert result.exit_code == 1
        return result.output

    assert "--store" in complaint()
    assert "module:attribute" in complaint("--store", url, "--deps", "deps")
    assert "not an AIAgent" in complaint("--agent", "os:getcwd")
    assert "temporal server start-dev" in complaint("--store", url)


def test_listing_the_command_does_not_import_temporal():
    code = """
import sys, koog_temporal._command as command
assert command.worker(None).name == "worker" and "temporalio" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
