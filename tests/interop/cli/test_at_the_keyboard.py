"""Editing lines, and answering questions, on a real pseudo-terminal."""

import signal
import subprocess

import pytest

from support.terminal import CTRL_C, CTRL_D, terminals

AGENT = ("--agent", "support.cli_agent:agent")


@pytest.fixture
def start(tmp_path):
    with terminals(tmp_path) as start:
        yield start


def test_messages_are_edited_pasted_and_found_again(start):
    kept = ("chat", *AGENT, "--store", "sqlite:///agent.db", "--session", "s")
    chat = start(*kept)
    chat.answer("> ", "bold**\x01**\r")  # Ctrl-A goes to the start
    chat.answer("> ", "one\x1b\rtwo\r")  # Alt-Enter
    chat.answer("> ", '"""three\r  four"""\r')
    chat.answer("> ", "\x1b[200~five\rsix\x1b[201~\r")  # a paste is one message
    chat.answer("> ", f"never sent{CTRL_C}")
    chat.answer("> ", "/mod\t")
    chat.expect("> /model")
    chat.type(" mock:other\r")
    chat.expect("The model is mock:other.")
    chat.answer("> ", CTRL_D)
    assert chat.wait() == 0
    assert "> **bold**\nbold\n" in chat.screen.text()
    assert chat.screen.style_of("bold").bold

    again = start(*kept)
    again.answer("> ", "\x12two\r\r")  # Ctrl-R
    again.answer("> ", "recall\r")
    again.expect("Heard: bold; one\ntwo; three\nfour; five\nsix; one\ntwo; recall")


def test_always_covers_a_tool_or_one_command_until_it_is_withdrawn(start, tmp_path):
    chat = start("chat", *AGENT, "--tool", "shell")
    chat.answer("> ", "refund 1 2\r")
    chat.answer("Allow it?", "a\r")
    chat.expect('Always allowed: refund({"order": "2"})')
    chat.answer("> ", "sh echo a >> log\r")
    chat.expect("[a]lways for this command")
    chat.answer("Allow it?", "always\r")
    chat.answer("> ", "sh echo a >> log\r")
    chat.answer("> ", "sh echo a >> log; echo b >> log\r")
    chat.answer("Allow it?", "n\r")
    chat.answer("> ", "/ask\r")
    chat.answer("> ", "refund 3\r")
    chat.answer("Allow it?", CTRL_C)
    chat.expect("Stopped.")
    chat.answer("> ", "/resume\r")
    chat.answer("Allow it?", "n\r")
    chat.answer("> ", CTRL_D)
    assert chat.wait() == 0
    assert sorted((tmp_path / "refunds.txt").read_text().split()) == ["1", "2"]
    assert (tmp_path / "log").read_text() == "a\na\n"


def test_the_terminal_is_asked_when_the_prompt_is_piped(start, tmp_path):
    run = start("run", *AGENT, stdin=subprocess.PIPE)
    run.process.stdin.write(b"refund 7")
    run.process.stdin.close()
    run.answer("Allow it?", "y\r")
    assert run.wait() == 0
    assert start("run", *AGENT, "refund 8", stdin=subprocess.DEVNULL).wait() == 3
    assert (tmp_path / "refunds.txt").read_text() == "7\n"


def test_ctrl_c_at_a_question_ends_the_program_by_that_signal(start):
    run = start("run", *AGENT, "--store", "sqlite:///agent.db", "refund 7")
    run.answer("Allow it?", CTRL_C)
    assert run.wait() == -signal.SIGINT
    assert "To go on: koog resume " in run.recent()


def test_calls_are_edited_and_a_chat_goes_on_past_waits_and_background_calls(start, tmp_path):
    billing = ("--agent", "support.cli_billing:agent", "--store", "sqlite:///agent.db")
    chat = start("chat", *billing, "--session", "s", "--by", "ann")
    chat.answer("> ", "charge 500\r")
    chat.answer("Allow it?", "e\r")
    chat.answer('Run it with: {"cents": 500}', '\x15{"cents": "few"}\r')  # Ctrl-U empties the line
    chat.answer('Run it with: {"cents": "few"}', '\x15{"cents": 50}\r')
    chat.answer("> ", "collect 1\r")
    chat.expect("The run waits until")
    chat.answer("> ", "refund 9\r")
    chat.expect("/resume asks you to decide.")
    chat.answer("> ", "/resume\r")
    chat.answer("Allow it?", "y\r")
    chat.expect("The decision is stored.")
    chat.answer("> ", CTRL_D)
    assert chat.wait() == 0
    assert start("supervise", *billing, "--once").wait() == 0
    assert (tmp_path / "ledger").read_text() == "charge 50\nrefund 9\n"
