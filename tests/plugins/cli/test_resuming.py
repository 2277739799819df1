"""Resuming in the wrong folder, with the wrong agent, or on the wrong store."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from koog import AIAgent, Interceptor, RunPaused, tool
from koog_files import file_tools
from koog_testing import MockClient, call
from support import cli_agent

STORE = "--store sqlite:///agent.db"
KEPT = f"--agent support.cli_agent:agent {STORE}"


def pending_id(result):
    return json.loads(result.stdout)["pending"][0]["id"]


def written(root):
    return sorted(path.parent.name for path in root.rglob("out.txt"))


def writes(request):
    if request.messages[-1].tool_results:
        return "Written."
    return call("write_file", path="out.txt", content="text")


@pytest.fixture
def enter(tmp_path, koog, monkeypatch):
    """Go to a folder, and return the options of an agent whose file tools work there."""

    def go(name):
        (tmp_path / name).mkdir(exist_ok=True)
        os.chdir(tmp_path / name)
        tools = file_tools(".", writable=True, needs_approval=True)
        store = f"sqlite:///{tmp_path}/agent.db"
        agent = AIAgent(MockClient(writes), model="mock:m", tools=[tools], store=store)
        monkeypatch.setattr(cli_agent, "writer", agent, raising=False)
        return "--agent support.cli_agent:writer"

    return go


def test_a_run_is_resumed_only_in_its_own_folder(koog, enter, tmp_path):
    id = pending_id(koog(f"run {enter('home')} -s t --json write", status=3))
    other = enter("other")
    for line in f"resume t {other} --approve {id}", f"resume t {other}", f"chat {other} -s t":
        said = koog(line, input="a new message\n", status=1).stderr
        assert f"began in {tmp_path / 'home'}" in said
        assert "--here" in said
    assert written(tmp_path) == []
    (tmp_path / "link").symlink_to("home")
    assert koog(f"resume t {enter('link')} --approve {id}").stdout == "Written.\n"
    assert written(tmp_path) == ["home"]
    assert koog(f"resume t {enter('other')}").stdout == "Written.\n"  # nothing is left to run


def test_here_moves_a_run_whose_folder_is_gone(koog, enter, tmp_path):
    id = pending_id(koog(f"run {enter('home')} -s t --json write", status=3))
    (tmp_path / "home").rename(tmp_path / "moved")
    koog(f"resume t {enter('moved')} --approve {id}", status=1)
    koog(f"resume t {enter('moved')} --approve {id} --here")
    assert written(tmp_path) == ["moved"]


def test_a_moved_run_stays_in_its_new_folder(koog, tmp_path):
    kept = f"--agent support.cli_agent:agent --store sqlite:///{tmp_path}/agent.db"
    paused = json.loads(koog(f"run {kept} -s t --json refund 1 2", status=3).stdout)
    first, second = [each["id"] for each in paused["pending"]]
    (tmp_path / "other").mkdir()
    os.chdir("other")
    koog(f"resume t {kept} --approve {first} --here", status=3)
    koog(f"resume t {kept} --approve {second}")
    assert Path("refunds.txt").read_text() == "1\n2\n"


def test_a_failed_run_a_fork_and_an_unnamed_session_keep_their_folder(koog, tmp_path):
    store = f"--store sqlite:///{tmp_path}/agent.db"
    kept = f"--agent support.cli_agent:agent {store}"
    koog(f"run {kept} -s failed fail", status=1)
    koog(f"run {kept} -s t refund 7", status=3)
    koog(f"sessions fork t {store} --to fork")
    unnamed = json.loads(koog(f"run {kept} --json refund 7", status=3).stdout)["session"]
    (tmp_path / "other").mkdir()
    os.chdir("other")
    for session in "failed", "fork", unnamed:
        assert f"began in {tmp_path}," in koog(f"resume {session} {kept}", status=1).stderr


def test_each_turn_has_the_folder_in_which_it_began(koog, enter, tmp_path):
    for folder in "home", "home", "second":
        line = f"run {enter(folder)} -s t --discard-pending --json write"
        id = pending_id(koog(line, status=3))
        said = koog(f"resume t {enter('other')} --approve {id}", status=1).stderr
        assert f"began in {tmp_path / folder}" in said


def test_a_run_that_a_program_began_has_no_folder(koog, enter, tmp_path):
    koog(f"run {enter('home')} -s t write", status=3)
    options = enter("other")
    with pytest.raises(RunPaused) as paused:
        cli_agent.writer.run_sync("write", session="t", discard_pending=True)
    koog(f"resume t {options} --approve {paused.value.pending[0].id}")
    assert written(tmp_path) == ["other"]


def test_a_compacted_session_keeps_the_folder(koog, enter, tmp_path):
    async def move_to_a_new_thread():
        async with cli_agent.writer as agent, agent.edit("t") as edit:
            await edit.new_thread(edit.messages)

    home = enter("home")
    id = pending_id(koog(f"run {home} -s t --json write", status=3))
    koog(f"resume t {home} --deny {id}")
    asyncio.run(move_to_a_new_thread())
    id = pending_id(koog(f"run {home} -s t --json write", status=3))
    said = koog(f"resume t {enter('other')} --approve {id}", status=1).stderr
    assert f"began in {tmp_path / 'home'}" in said


@tool(name="refund", needs_approval=True)
def refund_with_a_reason(order: str, reason: str) -> None:
    raise AssertionError("It must not run.")


class HidesTools(Interceptor):
    async def tool_call(self, request, proceed):
        return await proceed(request.replace(tool=None))


CHANGES = {
    "renamed": {"tools": [cli_agent.refund.replace(name="repay")]},
    "removed": {"tools": []},
    "retyped": {"tools": [refund_with_a_reason]},
    "hidden": {"interceptors": [HidesTools()]},
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_approval_outlives_an_agent_that_cannot_carry_it_out(koog, monkeypatch, change):
    changed = cli_agent.agent.replace(**CHANGES[change])
    monkeypatch.setattr(cli_agent, "changed", changed, raising=False)
    id = pending_id(koog(f"run {KEPT} -s t --json refund 7", status=3))
    wrong = f"resume t --agent support.cli_agent:changed {STORE} --approve {id}"

    refused = koog(wrong, status=1)
    assert refused.stdout == ""
    assert "'refund' cannot run" in refused.stderr
    assert "still pending" in refused.stderr
    assert "--debug" not in refused.stderr
    report = json.loads(koog(f"{wrong} --json", status=1).stdout)
    assert (report["status"], report["type"]) == ("failed", "JournalMismatch")
    shown = json.loads(koog(f"sessions show t {STORE} --json").stdout)
    assert (shown["status"], [each["id"] for each in shown["pending"]]) == ("paused", [id])

    assert koog(f"resume t {KEPT} --approve {id}").stdout == "Result: refunded 7\n"
    assert Path("refunds.txt").read_text() == "7\n"


@pytest.mark.parametrize("folder", ["", "missing/"])
@pytest.mark.parametrize(
    "command",
    [
        *[f"sessions {verb} t" for verb in ("show", "checkpoints", "fork", "export", "delete")],
        "sessions list",
        "sessions list --json",
        "resume t --model openai:m",
    ],
)
def test_a_mistyped_store_is_reported_and_not_created(koog, monkeypatch, command, folder):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    url = f"sqlite:///{folder}agnet.db"
    Path("agent.toml").write_text(f'model = "openai:m"\nstore = "{url}"')
    for where in f"--store {url}", "--agent agent.toml":
        refused = koog(f"{command} {where}", status=1)
        assert refused.stdout == ""
        assert "agnet.db" in refused.stderr
    assert os.listdir() == ["agent.toml"]


def test_drawing_an_agent_creates_no_store(koog):
    Path("agent.toml").write_text('model = "openai:m"\nstore = "sqlite:///agent.db"')
    assert "call_llm" in koog("graph agent.toml").stdout
    assert os.listdir() == ["agent.toml"]


def test_a_mistyped_session_is_named(koog):
    koog(f"run {KEPT} -s t hello")
    for line in f"resume s {KEPT}", f"sessions delete {STORE} s":
        assert "no session 's'" in koog(line, status=1).stderr
