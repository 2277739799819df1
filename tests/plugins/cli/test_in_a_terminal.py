"""The real program on a real pseudo-terminal, where Ctrl-C is a key."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli_agent

AGENT = ("--agent", "support.cli_agent:agent")
START = (
    "import fcntl, signal, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
    "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
    "import koog_cli._main; koog_cli._main.main()"
)


class Terminal:
    def __init__(self, folder, *arguments):
        self.screen, other = os.openpty()
        self.unread = b""
        self.process = subprocess.Popen(
            [sys.executable, "-c", START, *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(Path(cli_agent.__file__).parents[1])},
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), other),
        )
        os.close(other)

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.screen], [], [], 60)[0], f"no {text!r} in {self.unread}"
            self.unread += os.read(self.screen, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def after(self, text, keys):
        self.expect(text)
        os.write(self.screen, keys.encode())


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda *arguments: started.append(Terminal(tmp_path, *arguments)) or started[-1]
    for terminal in started:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.screen)


def test_ctrl_c_stops_a_turn_and_the_chat_goes_on(start):
    chat = start("chat", *AGENT)
    chat.after("> ", "think\r")
    chat.after("thinking", "\x03")
    chat.expect("Stopped.")
    chat.after("> ", "block\r")
    chat.after("blocking", "\x03")
    chat.expect("Stopped.")
    chat.after("> ", "fail now\r")
    chat.expect("Error: The model says no: now")
    chat.after("> ", "recall\r")
    chat.expect("Heard: think; block")
    chat.after("> ", "\x1b[A\r")  # the up arrow
    chat.expect("recall; recall")
    chat.after("> ", "\x04")
    assert chat.process.wait(60) == 0  # though the thread of `block` never returns


def test_approvals_and_questions_are_asked_at_the_prompt(start, tmp_path):
    chat = start("chat", *AGENT)
    chat.after("> ", "refund 1 2\ry\r")  # an answer that is typed before its question is not one
    chat.expect('Needs approval: refund({"order": "1"})')
    chat.after("Allow it?", "maybe\r")
    chat.after("Allow it?", "no it is too old\r")
    chat.expect('Needs approval: refund({"order": "2"})')
    chat.after("Allow it?", "Y\r")
    chat.expect("Result: ")
    assert "it is too old" in chat.expect(", refunded 2")
    chat.after("> ", "refund 3\r")
    chat.after("Allow it?", "\x04")
    chat.expect("Undecided")
    chat.after("> ", "ask Colour?\r")
    chat.after("Answer: ", "green\r")
    chat.expect("Result: green")
    chat.after("> ", "/exit\r")
    assert chat.process.wait(60) == 0
    assert (tmp_path / "refunds.txt").read_text() == "2\n"


def test_ctrl_c_ends_a_run_at_once_and_it_can_be_resumed(start):
    kept = (*AGENT, "--store", "sqlite:///agent.db")
    run = start("run", *kept, "--session", "s", "block")
    run.after("blocking", "\x03")
    assert "Traceback" not in run.expect("koog resume s")
    assert run.process.wait(60) == -signal.SIGINT
    again = start("resume", "s", *kept)
    again.expect("Result: ")
    assert again.process.wait(60) == 0


def test_a_yes_that_the_agent_cannot_carry_out_is_not_lost(start, tmp_path):
    (tmp_path / "changed.py").write_text(
        "from support.cli_agent import agent\nagent = agent.replace(tools=[])"
    )
    session = ("--store", "sqlite:///agent.db", "--session", "s")
    assert start("run", *AGENT, *session, "--json", "refund 7").process.wait(60) == 3
    wrong = start("chat", "--agent", "changed:agent", *session)
    wrong.after("Allow it?", "y\r")
    wrong.expect("It is still pending.")
    wrong.expect("A new message gives this turn up.")
    wrong.after("> ", "/exit\r")
    assert wrong.process.wait(60) == 0
    right = start("resume", "s", *AGENT, *session[:2])
    right.after("Allow it?", "y\r")
    right.expect("Result: refunded 7")
    assert (tmp_path / "refunds.txt").read_text() == "7\n"
