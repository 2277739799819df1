"""`koog eval` and `koog cases`, against a stand-in provider."""

import asyncio
import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from koog_cli import create_cli
from support import stand_in
from support.evaluating import refunder, saying, till
from support.wire import Reply


@pytest.fixture
def koog(wire, tmp_path, monkeypatch):
    wire.responder = stand_in.respond
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{wire.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
    Path("a.toml").write_text('model = "openai:gpt-5.4-mini"\nstore = "sqlite:///agent.db"\n')
    write_cases({"input": "Say Oslo.", "contains": "Oslo"})
    return lambda line: CliRunner().invoke(create_cli(), line.split())


def write_cases(*cases):
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, cases)))


def test_passing_and_failing_with_reports(koog):
    done = koog("eval cases.jsonl --agent a.toml")
    assert (done.exit_code, "a.toml: 1 of 1 passed, $0.0000" in done.stdout) == (0, True)
    assert Path("evals.db").exists() and not Path("agent.db").exists()

    write_cases({"input": "Hi", "judge": "Is polite."}, {"input": "Hi", "contains": "Oslo"})
    line = "eval cases.jsonl -a a.toml --against a.toml --judge openai:gpt-5.5 --max-cost 1"
    done = koog(f"{line} --json - --junit r.xml --price openai:*=0,1000")
    assert done.exit_code == 1 and "within the noise" in done.stderr
    assert json.loads(done.stdout)["totals"]["agent"]["cost"]["usd"] == "0.02"
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert koog(f"{line} --pass-rate 0.5").exit_code == 0


def test_a_providers_error_is_exit_code_2_and_the_same_command_goes_on(koog, wire):
    wire.responder = lambda request: Reply({"error": {"message": "Bad key."}}, 401)
    done = koog("eval cases.jsonl -a a.toml")
    assert done.exit_code == 2 and "0 of 0 passed, 1 error" in done.stdout
    wire.responder = stand_in.respond
    done = koog("eval cases.jsonl -a a.toml")
    assert done.exit_code == 0 and "goes on" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.jsonl -a a.toml", "Cannot read missing.jsonl"),
        ("a.toml -a a.toml", "a.toml, line 1: This is not JSON"),
        ("cases.jsonl -a missing.toml", "Cannot read missing.toml"),
        ("cases.jsonl -a a.toml --judge nobody:m", "No installed plugin"),
        ("cases.jsonl -a a.toml --json cases.jsonl", "named twice"),
        ("cases.jsonl -a a.toml --junit no/r.xml", "no folder"),
        ("cases.jsonl -a a.toml --price 3", "A price is written"),
        ("cases.jsonl -a a.toml --resume nothing", "no evaluation 'nothing'"),
        ("cases.jsonl", "Missing option"),
    ],
)
def test_what_cannot_run_is_exit_code_2_and_costs_nothing(koog, wire, words, message):
    done = koog(f"eval {words}")
    assert done.exit_code == 2 and message in done.stderr
    assert not wire.requests


def test_stored_sessions_become_cases(koog):
    async def serve():
        async with saying(refunder, tools=[till()[0]], store="sqlite:///agent.db") as agent:
            for id in "acme/1", "acme/2", "other/3":
                await agent.run(f"Refund {id[-1]}", session=id)

    def names(words):
        return [json.loads(line)["name"] for line in koog(f"cases {words}").stdout.splitlines()]

    assert koog("cases -a a.toml").exit_code == 1 and not Path("agent.db").exists()
    asyncio.run(serve())
    koog("eval cases.jsonl -a a.toml --store sqlite:///agent.db")
    assert names("-a a.toml --limit 2") == ["other/3", "acme/2"]
    assert names("--store sqlite:///agent.db --prefix acme/") == ["acme/2", "acme/1"]
    case = json.loads(koog("cases acme/1 -a a.toml --rubric Kind.").stdout)
    assert (case["judge"], case["tools"][0]["result"]) == ("Kind.", "paid 1")
    assert "no session 'nope'" in koog("cases nope -a a.toml").stderr
