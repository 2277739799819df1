"""The coding helper as a script, with the real sandbox and its MCP server."""

import runpy
from pathlib import Path

from koog_testing import MockClient, call
from support.programs import need

CODER = Path(__file__).parents[3] / "docs/examples/coding_helper/coder.py"


async def test_the_coder_makes_only_approved_edits_and_stays_in_its_folder(tmp_path, monkeypatch):
    need("bwrap")
    (tmp_path / "beside").write_text("private")
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    Path("app.py").write_text("debug = True\n")
    coder = runpy.run_path(str(CODER))
    client = MockClient(
        [
            call("conventions"),
            call("edit_file", path="app.py", old_text="True", new_text="False"),
            call("write_file", path="app.py", content=""),
            call("execute_shell_command", command="cat app.py ../beside"),
            "Done.",
        ]
    )
    agent = coder["agent"].replace(client=client)
    assert await coder["work"](agent, "Fix.", lambda asked: asked.tool == "edit_file") == "Done."

    messages = client.requests[-1].messages
    conventions, *_, shown = [result.output for each in messages for result in each.tool_results]
    assert "debug on" in conventions
    assert "debug = False\ncat: ../beside: No such file" in shown
