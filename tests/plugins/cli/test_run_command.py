"""`koog run`, `resume`, `chat` and `sessions`, without a terminal."""

import json
import re
from pathlib import Path

import pytest

from support.wire import sse

AGENT = "--agent support.cli_agent:agent"
STORE = "--store sqlite:///agent.db"
KEPT = f"{AGENT} {STORE}"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\rover"


def resume_command(result):
    return re.search(r"koog (resume [^\n\x1b]*)", result.stderr)[1]


def test_stdout_holds_the_answer_and_nothing_else(koog):
    result = koog(f"run {AGENT} echo hi")
    assert result.stdout == "Result: hi\n"
    for progress in "One moment.", '→ echo({"text": "hi"})', "noise from a tool", "← echo: hi":
        assert progress in result.stderr
    assert "→" not in koog(f"run {AGENT} --quiet echo hi").stderr


def test_flags_describe_an_agent_and_override_its_file(koog, wire, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", wire.url)
    Path("agent.toml").write_text('model = "openai:a"\nsystem_prompt = "Old."\ntools = ["chat"]')
    wire.add(sse({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}))
    result = koog("run -a agent.toml -m openai:b --system New. -t 'files writable=true' hello")
    body = wire.requests[0].json
    assert (result.stdout, body["model"], body["messages"][0]["content"]) == ("Hi.\n", "b", "New.")
    assert {"ask_user", "write_file"} <= {each["function"]["name"] for each in body["tools"]}


def test_a_line_break_split_between_chunks_is_one_line_break(koog, wire, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", wire.url)
    deltas = [{"choices": [{"delta": {"content": text}}]} for text in ("a\r", "\nb\r", "c")]
    wire.add(sse(*deltas, "[DONE]"))
    assert koog("run -m openai:m hello").stdout == "a\nb\\rc\n"


@pytest.mark.parametrize(
    ("prompt", "piped", "sent"),
    [
        ("", b"hi\n", "hi"),
        ("-", b"\xef\xbb\xbfa\r\nb\r\n", "a\nb"),
        ("sum", b"text", "sum\n\ntext"),
    ],
)
def test_stdin_is_the_prompt_or_follows_it(koog, prompt, piped, sent):
    assert json.loads(koog(f"run {AGENT} --json {prompt}", input=piped).stdout)["output"] == sent


def test_json_tells_every_ending(koog):
    done = json.loads(koog(f"run {AGENT} --json echo", ESCAPES).stdout)
    assert (done["status"], done["output"]) == ("completed", f"Result: {ESCAPES}")
    assert [(each["tool"], each["outcome"]) for each in done["tool_results"]] == [("echo", "ok")]
    paused = json.loads(koog(f"run {KEPT} -s t --json refund 7", status=3).stdout)
    assert (paused["session"], paused["pending"][0]["arguments"]) == ("t", {"order": "7"})
    failed = json.loads(koog(f"run {AGENT} --json fail", status=1).stdout)
    assert (failed["status"], failed["type"]) == ("failed", "RequestRejected")


@pytest.mark.parametrize(("word", "status"), [("say", 0), ("echo", 0), ("fail", 1), ("ask", 3)])
def test_escapes_are_spelt_out_everywhere(koog, word, status):
    shown = koog(f"run {KEPT} --session", ESCAPES, word, ESCAPES, status=status).output
    shown += koog(f"sessions list {STORE}").output
    shown += koog(f"sessions show {STORE}", ESCAPES).output
    assert r"\x1b[2J" in shown
    assert not re.search("[\x1b\x07\x9b\r]", re.sub("\x1b\\[(0|2|33)m", "", shown))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run -m openai:gpt-5-mini hi", "OPENAI_API_KEY"),
        ("run -m opnai:x hi", "Did you mean 'openai'"),
        ("run -m gpt hi", "provider:id"),
        ("run -a missing.toml hi", "Cannot read missing.toml"),
        ("run -a json:loads hi", "not an AIAgent"),
        (f"run {AGENT} -t 'files writeable=true' hi", "Did you mean 'writable'"),
        (f"run {AGENT} -t 'files docs' hi", "key=value"),
        (f"run {AGENT} -t '' hi", "Expected a name"),
        (f"run {AGENT} fail twice", "The model says no: twice"),
        (f"run {AGENT} crash", "ZeroDivisionError: a bug (koog --debug"),
        (f"run {AGENT} --session s hi", "in memory"),
        (f"resume s {AGENT}", "in memory"),
        (f"resume s {KEPT} --approve a --deny a", "two different decisions"),
        ("sessions list --store memory:", "in memory"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(koog, monkeypatch, line, cause):
    for variable in "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(variable, raising=False)
    result = koog(line, status=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert cause in result.stderr


def test_what_is_missing_or_unreadable_is_named(koog):
    assert "--model" in koog("run hi", status=2).stderr
    assert "Give a prompt" in koog(f"run {AGENT}", input=" \n", status=2).stderr
    assert "UTF-8" in koog(f"run {AGENT}", input=b"\x89PNG\0", status=1).stderr
    assert "Traceback" in koog(f"--debug run {AGENT} crash", status=1).stderr


def test_a_pause_prints_the_command_that_resumes_it(koog):
    command = resume_command(koog(f"run {KEPT} refund 7", status=3))
    assert not Path("refunds.txt").exists()
    assert koog(command).stdout == koog(command).stdout == "Result: refunded 7\n"
    assert Path("refunds.txt").read_text() == "7\n"


def test_calls_are_decided_one_at_a_time(koog):
    paused = json.loads(koog(f"run {KEPT} -s t --json refund 1 2", status=3).stdout)
    first, second = [call["id"] for call in paused["pending"]]
    assert first not in koog(f"resume t {KEPT} --approve {first}", status=3).stderr
    assert "too late" in koog(f"resume t {KEPT} --deny {second} --reason 'too late'").stdout
    assert Path("refunds.txt").read_text() == "1\n"


def test_a_question_takes_an_answer(koog):
    command = resume_command(koog(f"run {KEPT} ask Colour?", status=3))
    assert koog(command.replace("TEXT", "green")).stdout == "Result: green\n"


def test_a_pause_in_memory_says_that_it_is_lost(koog):
    said = koog(f"run {AGENT} refund 7", status=3).stderr
    assert "cannot be resumed later" in said
    assert "koog resume" not in said


def test_a_prompt_for_a_paused_session_is_not_lost_in_silence(koog):
    koog(f"run {KEPT} -s t refund 7", status=3)
    assert "was not sent" in koog(f"run {KEPT} -s t hello", status=3).stderr
    assert koog(f"run {KEPT} -s t --discard-pending hello").stdout == "hello\n"


def test_a_hint_holds_no_password():
    from koog_cli._agent import AgentOptions

    for url in "postgresql://me:hunter2@db/x", "postgresql://db/x?password=hunter2":
        assert AgentOptions(store=url).command("resume", "s") == "koog resume s --store URL"


def test_chat_reads_piped_lines_and_remembers(koog):
    lines = 'one\n\n"""two\nlines"""\nrecall\n/new\nrecall\n/exit\nunread\n'
    answers = "one\ntwo\nlines\nHeard: one; two\nlines; recall\nHeard: recall\n"
    assert koog(f"chat {KEPT} -s c", input=lines).stdout == answers
    again = koog(f"chat {KEPT} -s c", input="recall\n")
    assert "user: one" in again.stderr
    assert again.stdout.startswith("Heard: one;")
    koog(f"chat {KEPT}", input="refund 7\ny\n", status=3)
    assert not Path("refunds.txt").exists()


def test_bookkeeping_sessions_are_listed_only_when_asked_for(koog):
    for name in "a", "koog:task":
        koog(f"run {KEPT} -s {name} hello")
    for flags, ids in ("--limit 1", ["a"]), ("--prefix koog:", ["koog:task"]):
        listed = json.loads(koog(f"sessions list {STORE} --json {flags}").stdout)
        assert [each["id"] for each in listed["sessions"]] == ids


def test_sessions_are_listed_by_page(koog):
    for name in "a", "b" * 200, "c":
        koog(f"run {KEPT} -s {name} [red]hello")
    first = json.loads(koog(f"sessions list {STORE} --limit 1 --json").stdout)
    assert [(each["id"], each["status"]) for each in first["sessions"]] == [("c", "completed")]
    rows = koog(f"sessions list {STORE} --cursor", first["cursor"]).stdout.splitlines()[1:]
    assert [(row.split()[0], row.split()[-1]) for row in rows] == [
        ("b" * 200, "[red]hello"),
        ("a", "[red]hello"),
    ]


def test_a_session_is_forked_moved_and_deleted(koog):
    koog(f"run {KEPT} -s t echo hi")
    shown = koog(f"sessions show t {STORE}").stdout
    assert 'user: echo hi\nassistant: One moment.\n→ echo({"text": "hi"})\n← echo: hi\n' in shown

    checkpoint = koog(f"sessions checkpoints t {STORE}").stdout.splitlines()[1].split()[0]
    fork = koog(f"sessions fork t {STORE} --checkpoint {checkpoint}").stdout.strip()
    assert koog(f"resume {fork} {KEPT}").stdout == "Result: hi\n"

    exported = koog(f"sessions export t {STORE}").stdout
    Path("t.jsonl").write_text(exported, "utf-8-sig", newline="\r\n")
    Path("agent.toml").write_text('model = "openai:m"\nstore = "sqlite:///other.db"')
    assert koog("sessions import t.jsonl -a agent.toml").stdout == "t\n"
    assert (
        "already exists" in koog("sessions import -a agent.toml", input=exported, status=1).stderr
    )
    koog(f"sessions delete t {STORE}")
    koog(f"sessions show t {STORE}", status=1)
    assert koog("sessions show t -a agent.toml").stdout == shown
    assert len(json.loads(koog("sessions show t -a agent.toml --json").stdout)["messages"]) == 4
