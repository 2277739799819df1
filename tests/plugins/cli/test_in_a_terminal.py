"""The real program on a real pseudo-terminal, where Ctrl-C is a key."""

import signal

import pytest

from support.terminal import CTRL_C, CTRL_D, UP, terminals

AGENT = ("--agent", "support.cli_agent:agent")


@pytest.fixture
def start(tmp_path):
    with terminals(tmp_path) as start:
        yield start


def test_ctrl_c_stops_a_turn_and_the_chat_goes_on(start):
    chat = start("chat", *AGENT)
    chat.answer("> ", "think\r")
    chat.expect("thinking")
    chat.type(CTRL_C)
    chat.expect("Stopped.")
    chat.answer("> ", "block\r")
    chat.expect("blocking")
    chat.type(CTRL_C)
    chat.expect("Stopped.")
    chat.answer("> ", "fail now\r")
    chat.expect("Error: The model says no: now")
    chat.answer("> ", "recall\r")
    chat.expect("Heard: think; block")
    chat.answer("> ", f"{UP}\r")
    chat.expect("recall; recall")
    chat.answer("> ", CTRL_D)
    assert chat.wait() == 0  # though the thread of `block` never returns


def test_approvals_and_questions_are_asked_at_the_prompt(start, tmp_path):
    chat = start("chat", *AGENT)
    chat.answer("> ", "refund 1 2\ry\r")  # an answer that is typed before its question is not one
    chat.expect('Needs approval: refund({"order": "1"})')
    chat.answer("Allow it?", "maybe\r")
    chat.answer("Allow it?", "no it is too old\r")
    chat.expect('Needs approval: refund({"order": "2"})')
    chat.answer("Allow it?", "Y\r")
    chat.expect("it is too old, refunded 2")
    chat.answer("> ", "refund 3\r")
    chat.answer("Allow it?", CTRL_D)
    chat.expect("Undecided")
    chat.answer("> ", "ask Colour?\r")
    chat.answer("Answer: ", "green\r")
    chat.expect("Result: green")
    chat.answer("> ", "/exit\r")
    assert chat.wait() == 0
    assert (tmp_path / "refunds.txt").read_text() == "2\n"


def test_ctrl_c_ends_a_run_at_once_and_it_can_be_resumed(start):
    kept = (*AGENT, "--store", "sqlite:///agent.db")
    run = start("run", *kept, "--session", "s", "block")
    run.expect("blocking")
    run.type(CTRL_C)
    assert run.wait() == -signal.SIGINT
    assert "koog resume s" in run.recent()
    assert "Traceback" not in run.recent()
    again = start("resume", "s", *kept)
    again.expect("Result: ")
    assert again.wait() == 0


def test_a_yes_that_the_agent_cannot_carry_out_is_not_lost(start, tmp_path):
    (tmp_path / "changed.py").write_text(
        "from support.cli_agent import agent\nagent = agent.replace(tools=[])"
    )
    session = ("--store", "sqlite:///agent.db", "--session", "s")
    assert start("run", *AGENT, *session, "--json", "refund 7").wait() == 3
    wrong = start("chat", "--agent", "changed:agent", *session)
    wrong.answer("Allow it?", "y\r")
    wrong.expect("It is still pending.")
    wrong.expect("A new message gives this turn up.")
    wrong.answer("> ", "/exit\r")
    assert wrong.wait() == 0
    right = start("resume", "s", *AGENT, *session[:2])
    right.answer("Allow it?", "y\r")
    right.expect("Result: refunded 7")
    assert (tmp_path / "refunds.txt").read_text() == "7\n"
