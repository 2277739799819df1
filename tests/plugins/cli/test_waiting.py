"""Runs that wait, reaching them, edited decisions, and undo."""

import asyncio
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from koog import SessionStatus
from koog.errors import AgentStopped, RunCancelled
from koog.journal import SessionInfo
from koog_cli._finding import print_info
from koog_supervisor import Supervisor
from koog_testing import Clock
from support import cli_billing

URL = "sqlite:///agent.db"
STORE = f"--store {URL}"
KEPT = f"--agent support.cli_billing:agent {STORE}"


@pytest.fixture
def ask(koog):
    """Run a command with --json, and return what it printed."""
    return lambda line, *more, **rest: json.loads(koog(f"{line} --json", *more, **rest).stdout)


def with_agent(work):
    async def perform():
        async with cli_billing.agent.replace(store=URL) as agent:
            return await work(agent)

    return asyncio.run(perform())


def settle():
    with_agent(lambda agent: Supervisor(agent).settle())


def ledger():
    return Path("ledger").read_text().splitlines() if Path("ledger").exists() else []


def hinted(result, command):
    return re.search(f"koog ({command} [^\n\x1b]*)", result.stderr)[1]


def texts(ask):
    messages = ask(f"sessions history t {STORE}")["messages"]
    return [part["text"] for each in messages for part in each["parts"] if "text" in part]


def test_a_run_that_waits_says_for_what_and_how_to_go_on(koog, ask):
    with Clock() as clock:
        asleep = koog(f"run {KEPT} -s t collect 5", status=4)
        assert (asleep.stdout, "The run waits until 20" in asleep.stderr) == ("", True)
        early = ask(hinted(asleep, "resume"), status=4)
        assert (early["status"], early["pending"], early["signals"]) == ("paused", [], [])
        assert early["wake_at"] == pytest.approx(time.time() + 86400, abs=60)

        clock.advance(days=1, minutes=1)
        waiting = koog(f"resume t {KEPT}", status=4)
        assert "The run waits for the signal 'paid', until 20" in waiting.stderr
        assert "waiting for the signal 'paid'" in koog(f"sessions info t {STORE}").stdout
        assert "waits for 'paid'" in koog(f"sessions signal t payed {STORE}").stderr
        koog(hinted(waiting, "sessions signal"), "cents=500")
        assert koog(f"resume t {KEPT}").stdout == "Result: paid {'cents': 500}\n"


def test_a_wait_or_a_background_call_in_memory_says_that_it_is_lost(koog):
    said = koog("run -a support.cli_billing:agent refund 5").stderr
    assert "will never run" in said and "koog resume" not in said
    said = koog("run -a support.cli_billing:agent collect 5", status=4).stderr
    assert "cannot be resumed later" in said and "koog resume" not in said


def test_listings_tell_a_wait_from_a_pause(koog, ask):
    wake_at = ask(f"run {KEPT} -s asleep collect 5", status=4)["wake_at"]
    koog(f"run {KEPT} -s asking charge 500", status=3)
    koog(f"run {KEPT} -s staff refund 5")
    heading, *rows = koog(f"sessions list {STORE}").stdout.splitlines()
    assert heading.split() == ["Session", "Status", "Updated", "Wakes", "Title"]
    assert [row.split()[1] for row in rows] == ["completed", "paused", "waiting"]
    assert time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(wake_at)) in rows[-1]
    for flags, ids in {
        "--status waiting": ["asleep"],
        "--status paused": ["asking", "asleep"],
        "--pending": ["staff", "asking"],
        "--approver staff": ["staff"],
    }.items():
        assert [each["id"] for each in ask(f"sessions list {STORE} {flags}")["sessions"]] == ids


def test_a_run_that_was_set_aside_says_why(capsys):
    print_info(SessionInfo("t", 0, 0, 1, status=SessionStatus.SET_ASIDE), as_json=False)
    assert "set_aside, since its process kept dying" in capsys.readouterr().out


def test_messages_wait_in_the_inbox_for_their_time(koog, ask):
    with Clock() as clock:
        first = koog(f"sessions send t {KEPT} --request-id a --at 2h later")
        assert (first.stdout, "is new" in first.stderr) == ("a\n", True)
        koog(f"sessions send t {KEPT} --request-id a --at 2h repeated")
        koog(f"sessions send t {KEPT}", input="now")
        never = ask(f"sessions send t {KEPT} --at 2060-01-31T09:00Z", "never\x1b[2J")["id"]
        items = ask(f"sessions inbox t {STORE}")["items"]
        assert [each["value"] for each in items] == ["later", "now", "never\x1b[2J"]
        assert items[2]["at"] == datetime(2060, 1, 31, 9, tzinfo=UTC).timestamp()
        assert "never\\x1b[2J" in koog(f"sessions inbox t {STORE}").stdout

        koog(f"sessions withdraw t {never} {STORE}")
        settle()
        assert texts(ask) == ["now", "now"]
        clock.advance(hours=3)
        settle()
        assert texts(ask) == ["now", "now", "later", "later"]
    assert ask(f"sessions inbox t {STORE}") == {"items": []}


@pytest.mark.parametrize(
    ("line", "cause", "status"),
    [
        ("sessions send t --at 01/02/2030 hi", "Give a date such as", 2),
        ("sessions signal t paid a=1 --value 2", "not both", 2),
        ("sessions signal t paid --value '{a}'", "--value is not valid JSON", 1),
        ("sessions signal t paid --value NaN", "--value is not valid JSON", 1),
        ("sessions signal t paid --value ''", "--value is not valid JSON", 1),
        ("sessions signal u paid", "'u'", 1),
        ("sessions inbox u", "'u'", 1),
        ("sessions cancel u", "'u'", 1),
        ("sessions withdraw t a", "has no 'a'", 1),
        ("resume t --edit a '[1]'", "must be an object", 1),
    ],
)
def test_bad_input_names_its_cause(koog, line, cause, status):
    koog(f"run {KEPT} -s t hello")
    assert cause in koog(f"{line} {KEPT}", status=status).stderr


def test_cancel_ends_a_wait(koog, ask):
    koog(f"run {KEPT} -s t collect 5", status=4)
    assert ask(f"sessions cancel t {STORE}") == {"cancelled": True}
    assert koog(f"sessions cancel t {STORE}").stdout == "There was no run to cancel.\n"
    assert koog(f"run {KEPT} -s t hello").stdout == "hello\n"


@pytest.mark.parametrize(
    ("policy", "error", "done"),
    [
        ("queue", None, ["working", "worked"]),
        ("steer", AgentStopped, ["working", "worked"]),
        ("interrupt", RunCancelled, ["working"]),
    ],
)
def test_a_busy_session_is_waited_for_steered_or_interrupted(koog, policy, error, done):
    async def hold(agent):
        running = asyncio.create_task(agent.run("work 1", session="t"))
        while not (running.done() or (ledger() and await agent.sessions.inbox("t"))):
            await asyncio.sleep(0.01)
        if policy != "interrupt":
            await asyncio.sleep(0.3)  # the run has heard by then
            Path("done").touch()
        await asyncio.wait([running])
        return running.exception()

    with ThreadPoolExecutor() as threads:
        holding = threads.submit(with_agent, hold)
        while not (ledger() or holding.done()):
            time.sleep(0.01)
        refused = koog(f"run {KEPT} -s t hello", status=1)
        answered = koog(f"run {KEPT} -s t --when-busy {policy} hello")
        ending = holding.result()
    assert "--when-busy" in refused.stderr
    assert (answered.stdout, ending and type(ending), ledger()) == ("hello\n", error, done)


def test_an_edit_is_checked_and_stored_with_who_made_it(koog, ask):
    [call] = ask(f"run {KEPT} -s t charge 500", status=3)["pending"]
    edit = f"resume t {KEPT} --by ann --edit {call['id']}"
    assert "nothing was decided" in koog(edit, '{"cents": "few"}', status=1).stderr
    koog(edit, '{"cents": 50}')
    assert ledger() == ["charge 50"]
    assert '"by":"ann"' in koog(f"sessions export t {STORE}").stdout.replace(" ", "")


def test_a_background_call_is_decided_while_the_conversation_goes_on(koog, ask):
    asked = koog(f"run {KEPT} -s t refund 900")
    assert "It is for the role 'staff'" in asked.stderr and "denied unless decided" in asked.stderr
    later = ask(f"run {KEPT} -s t hello")
    assert (later["output"], later["pending"][0]["background"]) == ("hello", True)
    assert "koog supervise" in koog(hinted(asked, "resume")).stderr
    assert ledger() == []
    settle()
    assert ledger() == ["refund 900"]


def test_a_rewind_undoes_in_the_runs_own_folder_and_reports_a_failure(koog, ask, monkeypatch):
    for cents in 0, 1, 2:
        koog(f"run {KEPT} -s t charge {cents}")
    ids = [each["id"] for each in ask(f"sessions history t {STORE}")["messages"]][::4]
    assert "--agent" in koog(f"sessions rewind t --undo --before 1 {STORE}", status=2).stderr

    Path("elsewhere").mkdir()
    with monkeypatch.context() as moved:
        moved.chdir("elsewhere")
        rewind = f"sessions rewind t --undo --before {ids[2]} {KEPT.replace('///', '///../')}"
        assert "pass --here" in koog(rewind, status=1).stderr

    by_tool = f"sessions rewind t --undo --before {ids[2]} {STORE} -t support.cli_billing:charge"
    assert ask(by_tool)["not_undone"] == []
    failed = koog(f"sessions rewind t --undo --before {ids[0]} {KEPT}", status=1)
    assert 'charge({"cents": 0})\n    There is nothing to give back.' in failed.stdout
    assert ledger()[3:] == ["give back 2", "give back 1"]


def test_undo_in_a_chat_takes_back_one_turn_at_a_time(koog, ask):
    Path("done").touch()
    result = koog(f"chat {KEPT} -s t", input="charge 1\ncharge 2\nwork 3\n/undo\n/undo\n")
    assert 'were not undone:\n  work({"cents": 3})' in result.stderr
    assert ledger() == ["charge 1", "charge 2", "working", "worked", "give back 2"]
    assert texts(ask) == ["charge 1", "Result: charge 1"]
    assert "no turn left" in koog(f"chat {KEPT} -s t", input="/undo\n/undo\n", status=1).stderr
