"""The commands of `koog chat`, from piped lines."""

import json
import re
import sys

import pytest

from support.wire import sse

STORE = "--store sqlite:///agent.db"
KEPT = f"--agent support.cli_agent:agent {STORE}"


def reply(text):
    usage = {"prompt_tokens": 1_000_000, "completion_tokens": 5}
    chunk = {"choices": [{"delta": {"content": text}, "finish_reason": "stop"}], "usage": usage}
    return sse(chunk)


def test_the_model_is_switched_within_the_conversation_and_both_are_priced(koog, wire, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", wire.url)
    wire.add(reply("One."), reply("Two."))
    result = koog("chat -m openai:gpt-5.4-mini", input="a\n/MODEL openai:own\nb\n/model\n/cost\n")
    first, second = [each.json for each in wire.requests]
    assert (first["model"], second["model"]) == ("gpt-5.4-mini", "own")
    assert [each["content"] for each in second["messages"]] == ["a", "One.", "b"]
    assert result.stderr.count("The model is openai:own.") == 2
    assert "Tokens: 2,000,000 in, 10 out." in result.stderr
    assert re.search(r"Cost: at least \$[0.]*[1-9]\d* \(unknown: openai:own\)", result.stderr)


def test_compact_leaves_a_summary_and_keeps_the_history(koog):
    result = koog(f"chat {KEPT} -s c", input="one\ntwo\n/compact\n")
    assert "from 4 messages to 1." in result.stderr
    assert len(json.loads(koog(f"sessions history c {STORE} --json").stdout)["messages"]) == 4


@pytest.mark.parametrize(("command", "plugin"), [("/compact", "compaction"), ("/cost", "cost")])
def test_a_command_names_the_plugin_that_it_lacks(koog, monkeypatch, command, plugin):
    monkeypatch.setitem(sys.modules, f"koog_{plugin}", None)
    result = koog(f"chat {KEPT}", input=f"hi\n{command}\n", status=int(command == "/compact"))
    assert f"pip install koog-{plugin}" in result.stderr


def test_only_a_command_is_kept_from_the_model(koog):
    lines = '\ufeff/etc/hosts\r\n/cost of living\r\n"""/exit"""\r\n/what\r\n'
    result = koog(f"chat {KEPT}", input=lines.encode())
    assert result.stdout == "/etc/hosts\n/cost of living\n/exit\n"
    assert "/compact" in result.stderr


def test_a_command_before_any_message_says_so(koog):
    assert "Nothing has been said" in koog(f"chat {KEPT}", input="/compact\n", status=1).stderr
