"""The pytest plugin, as a user's own suite meets it."""

import os
import subprocess
import sys

import pytest

from support import stand_in

SUITE = """
import asyncio, contextlib, os, pytest, koog

def stock(sku: str) -> str:
    return os.environ["STOCK"]

agent = koog.AIAgent(model="openai:gpt-5.4-mini", tools=[stock])

def test_recorded(recording):
    assert "seven" in asyncio.run(recording.run(agent, "Any left?", "Sure?")).text

def test_careless():
    agent.run_sync("hi")

def test_swallowed():
    with contextlib.suppress(BaseException):
        agent.run_sync("hi")

@pytest.mark.real_model
def test_on_purpose():
    agent.run_sync("hi")
"""


@pytest.fixture
def suite(tmp_path, wire):
    wire.responder = stand_in.respond
    (tmp_path / "test_shop.py").write_text(SUITE)
    (tmp_path / "pytest.ini").write_text("[pytest]\nusefixtures = no_real_models\n")

    def suite(*arguments, stock="seven"):
        env = os.environ | {"OPENAI_BASE_URL": wire.url, "STOCK": stock}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "koog", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    return suite


def test_a_test_records_on_request_and_replays_otherwise(suite, wire):
    assert "Run pytest --koog-record" in suite("-k", "recorded")
    assert "1 passed" in suite("-k", "recorded", "--koog-record")
    wire.requests.clear()
    assert "1 passed" in suite("-k", "recorded")
    assert "+    eight" in suite("-k", "recorded", stock="eight")
    assert not wire.requests


def test_the_guard_fails_tests_that_would_reach_a_model(suite, wire):
    output = suite("-k", "not recorded")
    assert "FAILED test_shop.py::test_careless" in output
    assert "ERROR test_shop.py::test_swallowed" in output
    assert "1 failed, 2 passed, 1 deselected, 1 error" in output and len(wire.requests) == 2
