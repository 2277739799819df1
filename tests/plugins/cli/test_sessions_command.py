"""Finding, changing and erasing conversations from the command line."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from koog.journal import _catalog
from release.stories import SAMPLES

STORE = "--store sqlite:///a.db"
KEPT = f"--agent support.cli_agent:agent {STORE}"


@pytest.fixture
def sessions(koog):
    return lambda line, **options: koog(f"sessions {line} {STORE}", **options)


@pytest.fixture
def data(sessions):
    return lambda line: json.loads(sessions(f"{line} --json").stdout)


def test_sessions_are_updated_and_found(koog, sessions, data):
    koog(f"run {KEPT} -s a hello")
    koog(f"run {KEPT} -s b refund 7", status=3)
    changed = data("update a title=2026 due=2026-01-02 rank=3")
    assert (changed["title"], changed["metadata"]["due"]) == ("2026", "2026-01-02")
    for flags, ids in {
        "": ["b", "a"],
        "--order updated": ["a", "b"],
        "--status paused": ["b"],
        "--where rank=3 --where due=2026-01-02": ["a"],
        "--where rank=4": [],
    }.items():
        assert [each["id"] for each in data(f"list {flags}")["sessions"]] == ids
    assert 'refund({"order": "7"})' in sessions("info b").stdout
    assert "key=value" in sessions("update a rank", status=1).stderr
    assert "no session 'c'" in sessions("info c", status=1).stderr


def test_history_is_paged_and_a_store_is_enough_to_rewind(koog, sessions, data):
    koog(f"run {KEPT} -s a one")
    koog(f"run {KEPT} -s a echo two")
    page = data("history a --limit 4")
    assert f"[{page['before']}]" in sessions("history a").stdout
    rest = data(f"history a --limit 2 --before {page['before']}")
    assert (len(rest["messages"]), rest["before"]) == (2, None)

    assert 'echo({"text": "two"})' in sessions(f"rewind a --before {page['before']}").stdout
    assert data("history a")["messages"] == rest["messages"]
    assert "\nnote: [The conversation was taken back" in sessions("show a").stdout
    assert "no message" in sessions("rewind a --before 1", status=1).stderr


def test_a_rewound_run_keeps_the_folder_in_which_it_began(koog, sessions, data, monkeypatch):
    store = f"--agent support.cli_agent:agent --store sqlite:///{Path('a.db').resolve()}"
    koog(f"run {store} -s a one")
    reply = data("history a")["messages"][-1]["id"]
    Path("other").mkdir()
    monkeypatch.chdir("other")
    koog(f"chat {store} -s a", input="later\n" * 20)
    koog(f"sessions rewind a --before {reply} {store}")
    assert "began in" in koog(f"resume a {store}", status=1).stderr
    monkeypatch.chdir("..")
    assert koog(f"resume a {store}").stdout == "one\n"


def test_erase_and_prune_say_what_they_removed(koog, sessions, data):
    koog(f"run {KEPT} -s a hello")
    koog(f"run {KEPT} -s b hello")
    koog(f"run {KEPT} -s waits refund 7", status=3)
    sessions("fork a --to copy")
    erased = sessions("erase a nobody", status=1)
    assert erased.stdout == "a\ncopy\n"
    assert "no session 'nobody'" in erased.stderr
    assert data("prune --older-than 90d") == {"erased": []}
    assert data("prune --older-than 0s") == {"erased": ["b"]}
    assert "such as 90d" in sessions("prune --older-than 90", status=2).stderr


def test_chat_keeps_its_requests_unless_it_is_told_not_to(koog, sessions, data):
    koog(f"chat {KEPT} -s a --system Brief.", input="one\ntwo\n")
    assert "system: Brief.\nuser: one\n" in sessions("requests a").stdout
    [last] = data("requests a --limit 1")["requests"]
    assert (len(last["messages"]), last["tools"][0]["name"]) == (4, "refund")
    koog(f"chat {KEPT} -s b --no-keep-requests", input="one\n")
    assert "keep_requests" in sessions("requests b").stderr


def test_indexing_shows_its_progress(koog, sessions, monkeypatch):
    for name in "ab":
        koog(f"run {KEPT} -s {name} hello")
    done = sessions("reindex")
    assert (done.stdout, done.stderr.count("Indexing: ")) == ("Indexed 2 sessions.\n", 2)

    # A store that was just upgraded is indexed by the first command that needs it.
    with closing(sqlite3.connect("old.db")) as connection:
        connection.executescript((SAMPLES / "sqlite.sql").read_text(encoding="utf-8"))
    monkeypatch.setattr(_catalog, "_SECONDS_BETWEEN_REPORTS", -1)
    assert "indexing sessions" in koog("sessions list --store sqlite:///old.db").stderr
