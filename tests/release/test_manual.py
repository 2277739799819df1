"""The programs of the release's manual still run, and still print what matters.

A file in manual/ holds the code of one page, with `# %%` between its fences.
"""

import ast
import asyncio
import inspect
import sys
import threading
import types
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

from koog import AIAgent
from release.stand_in import StandIn

MANUAL = Path(__file__).parent / "manual"
PRINTS = {
    "a2a": ["An answer to: Refunded order 17.", "Hello"],
    "agents": ["An answer to: Who do you work for? 110", "What does this show?", "2026-01-02"],
    "chat": ["question example", "Friday at eight."],
    "compaction": ["ticket-9~"],
    "cost": ["0.000045 False"],
    "delegation": ["An answer to: An answer to: Order 17 is refunded.", "billing"],
    "events": [
        "An answer to: Tell me a story.",
        "Write a long report.",
        "/call_llm#1 NodeStarted",
        "TurnCompleted",
    ],
    "files": ["An answer to:", "example"],
    "graphs": ["Why is the sky blue?", "flowchart TD", "The printer is on fire."],
    "index": ["An answer to: 34", "17.0", "refund {'order': 17}", "An answer to: refunded"],
    "memory": ["plan Pro", "name example"],
    "retrieval": ["['handbook/leave.md'] {}", "28 days", "a fuse blew."],
    "routing": ["An answer to: Name a prime number."],
    "serving": ["An answer to: Refunded order 17."],
    "sessions": [
        "My order is late. completed 4",
        "It is past the 30 days.",
        "My order is late. ticket-9",
    ],
    "shell": ["Waiting for approval: example"],
    "stores": ["id='first'"],
    "strategies": [
        "Rain in example until noon.",
        "a slogan for a bakery",
        "a sailing boat",
        "build, deploy",
        "True example",
    ],
    "testing": [],  # it has assertions of its own
    "tools": ['"customer": "acme"', "It is now red."],
}


@pytest.fixture(scope="module")
def base_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.mark.parametrize("page", sorted(path.stem for path in MANUAL.glob("*.txt")))
def test_a_page_runs(page, base_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
    program = types.ModuleType("program")
    monkeypatch.setitem(sys.modules, "program", program)

    agents = []
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        for number, fence in enumerate((MANUAL / f"{page}.txt").read_text().split("# %%\n"), 1):
            code = compile(fence, f"fence {number}", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            result = eval(code, vars(program))
            if inspect.iscoroutine(result):
                runner.run(result)
            agents += [each for each in vars(program).values() if isinstance(each, AIAgent)]
        for agent in agents:
            runner.run(agent.aclose())

    printed = capsys.readouterr().out
    assert [text for text in PRINTS[page] if text not in printed] == [], printed
