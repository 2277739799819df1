"""The manual's coding helper, in `koog chat` on a real terminal. Only its model is scripted."""

import json
import shlex
import signal
import sys
import time
from pathlib import Path

from support.programs import need
from support.terminal import CTRL_D, terminals
from support.wire import sse

EXAMPLE = Path(__file__).parents[3] / "docs/examples/coding_helper"
TESTS = f"{shlex.quote(sys.executable)} -B -m unittest"
REPOSITORY = {
    "calc.py": b"\xef\xbb\xbfdef add(a, b):\r\n    return a - b\r\n\n# mixed line ends",
    "NOTES.txt": "Café: add is broken\r\n".encode("cp1252"),
    "test_calc.py": b"""\
import os, unittest
from calc import add

class Tests(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_that_this_is_the_sandbox(self):
        self.assertFalse(os.path.exists("../coder.db"))
""",
}


def calls(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    delta = {"tool_calls": [{"index": 0, "type": "function", "function": function}]}
    return sse({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]})


def says(text):
    return sse({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})


def snapshot(folder):
    return {
        path.relative_to(folder): (path.is_file() and path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
    }


def test_it_edits_tests_is_killed_resumes_and_undoes_its_edits(tmp_path, wire):
    need("bwrap")
    repository = tmp_path / "repository"
    repository.mkdir()
    for name, content in REPOSITORY.items():
        (repository / name).write_bytes(content)
    (repository / "calc.py").chmod(0o755)
    original = snapshot(repository)
    passed = repository / "passed"

    wire.add(
        calls("conventions"),
        calls("search_files", regex="def add", glob="*.py"),
        calls("read_file", path="calc.py"),
        calls("execute_shell_command", command=TESTS),
        calls("edit_file", path="calc.py", old_text="a - b", new_text="a + b"),
        calls("write_file", path="NOTES.txt", content="Café: add works\n"),
        calls("write_file", path="docs/new/add.md", content="# add\n"),
        calls("execute_shell_command", command=f"{TESTS} && touch passed && sleep 600"),
        calls("execute_shell_command", command=TESTS),
        says("I mended **add**."),
    )
    command = ("chat", "--agent", "coder:agent", "--store", "sqlite:///../coder.db", "-s", "fix")
    env = {"PYTHONPATH": str(EXAMPLE), "OPENAI_BASE_URL": wire.url}

    with terminals(repository) as start:
        chat = start(*command, env=env)
        chat.answer("> ", "Mend add.\r")
        chat.answer("Allow it?", "y\r")
        assert chat.screen.style_of("-    return a - b").fg == "red"
        assert chat.screen.style_of("+    return a + b").fg == "green"
        chat.answer("Allow it?", "a\r")
        chat.expect("+# add")  # what is always allowed is still shown
        chat.expect("touch passed")
        deadline = time.monotonic() + 60
        while not passed.exists():
            assert time.monotonic() < deadline, chat.screen.text()
            time.sleep(0.02)
        chat.process.kill()
        assert chat.process.wait() == -signal.SIGKILL
        passed.unlink()

        chat = start(*command, env=env)
        chat.expect("The last turn did not finish.")
        chat.answer("> ", "/resume\r")
        chat.expect("I mended add.")
        mended = REPOSITORY["calc.py"].replace(b"a - b", b"a + b")
        assert (repository / "calc.py").read_bytes() == mended
        assert (repository / "NOTES.txt").read_bytes() == "Café: add works\r\n".encode("cp1252")
        assert (repository / "docs/new/add.md").exists()
        assert not passed.exists()  # the command that was cut off has not run again

        chat.answer("> ", "/undo\r")
        chat.expect("Undid the turn: Mend add.")
        chat.answer("> ", CTRL_D)
        assert chat.wait() == 0

    assert snapshot(repository) == original
    assert len(wire.requests) == 10
    sent = wire.requests[-1].json["messages"]
    results = [each["content"] for each in sent if each["role"] == "tool"]
    conventions, found, read, failing, *_, cut_off, passing = results
    assert "debug on" in conventions
    assert "calc.py:1" in found
    assert "return a - b" in read
    assert "FAILED (failures=1)" in failing
    assert "unknown" in cut_off
    assert "Ran 2 tests" in passing and "OK" in passing
