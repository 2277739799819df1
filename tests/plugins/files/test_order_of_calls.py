"""The calls of one reply see each other's changes, in the order in which the model made them."""

import time

import pytest

from koog import AIAgent, RunPaused
from koog_files import EditFileTool, LocalFileSystem, ReadFileTool, RegexSearchTool, WriteFileTool
from koog_shell import ExecuteShellCommandTool, LocalShellExecutor
from koog_testing import MockClient, call

CHANGES = {
    "write": call("write_file", path="f", content="new"),
    "edit": call("edit_file", path="f", old_text="old", new_text="new"),
    "shell": call("execute_shell_command", command="sleep 0.03; printf new > f"),
}
LOOKS = {
    "read": call("read_file", path="f"),
    "search": call("search_files", regex="old|new"),
    "cat": call("execute_shell_command", command="cat f"),
}


class SlowDisk(LocalFileSystem):
    def write(self, path, content):
        time.sleep(0.03)  # long enough for a call that did not wait to get ahead
        super().write(path, content)


@pytest.mark.parametrize("needs_approval", [False, True])
@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("change", CHANGES)
async def test_a_change_falls_between_the_calls_around_it(tmp_path, change, look, needs_approval):
    (tmp_path / "f").write_text("old")
    fs = SlowDisk(tmp_path)
    tools = [
        ReadFileTool(fs),
        RegexSearchTool(fs),
        WriteFileTool(fs, needs_approval=needs_approval),
        EditFileTool(fs, needs_approval=needs_approval),
        ExecuteShellCommandTool(
            LocalShellExecutor(cwd=tmp_path),
            needs_approval=lambda command: needs_approval and command != "cat f",
        ),
    ]
    client = MockClient([[LOOKS[look], CHANGES[change], LOOKS[look]], "Done."])
    agent = AIAgent(client, model="mock:m", tools=tools)
    if needs_approval:
        with pytest.raises(RunPaused) as paused:
            await agent.run("Go.", session="s")
        [asked] = paused.value.pending
        await agent.resume("s", decisions={asked.id: True})
    else:
        await agent.run("Go.")
    messages = client.requests[-1].messages
    before, _, after = [result.output for each in messages for result in each.tool_results]
    assert before.endswith("old")
    assert after.endswith("new")
