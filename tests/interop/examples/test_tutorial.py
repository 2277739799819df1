"""The files and commands of docs/tutorial-shipping.md work as they are written."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from support import stand_in

PAGE = (Path(__file__).parents[3] / "docs/tutorial-shipping.md").read_text()
FILES = re.findall(r'```\w+ title="(.+?)"\n(.*?)^```', PAGE, re.S | re.M)
SHELL = "".join(re.findall(r"```sh\n(.*?)^```", PAGE, re.S | re.M))
COMMANDS = [shlex.split(line) for line in SHELL.replace("\\\n", "").splitlines()]
MODULES = {"pytest": "pytest", "koog": "koog_cli"}
CALLS = {
    "What is in": ("look_up", {"order": 17}),
    "Refund": ("refund", {"order": 17, "cents": 500}),
    "I want to send": ("take_back", {"order": 17}),
}


def reply_to(body):
    """Call the tool that the page expects, and then answer with its result."""
    last = body["messages"][-1]
    text = stand_in.text_of(last)
    if last["role"] == "tool":
        return {"content": text}
    [(name, arguments)] = [call for start, call in CALLS.items() if text.startswith(start)]
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "", "type": "function", "function": function}]}


@pytest.fixture(autouse=True)
def folder(tmp_path, wire, monkeypatch):
    for name, text in FILES:
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stand_in, "reply_to", reply_to)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{wire.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")
    wire.responder = stand_in.respond


def command(*start):
    [(program, *arguments)] = [words for words in COMMANDS if tuple(words[: len(start)]) == start]
    return [sys.executable, "-m", MODULES[program], *arguments]


def eventually(check):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(httpx.ConnectError):
            if result := check():
                return result
        time.sleep(0.05)
    pytest.fail("The server did not get there.")


@contextmanager
def served():
    """Start the page's server, and kill it at the end."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        subprocess.Popen([*command("koog", "serve"), "--port", str(port)]) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http,
    ):
        try:
            eventually(lambda: http.get("/health").is_success)
            yield http
        finally:
            server.kill()


def curl(http, words, call_id=""):
    _, url, *options = words
    flags = dict(zip(options[::2], options[1::2], strict=True))
    path = url.removeprefix("localhost:8000") or "/"
    headers = dict([flags["-H"].split(": ")])
    if "-d" not in flags:
        return http.get(path, headers=headers).raise_for_status()
    headers["Content-Type"] = "application/x-www-form-urlencoded"  # as curl sends
    body = flags["-d"].replace("THE-ID", call_id)
    return http.post(path, headers=headers, content=body).raise_for_status()


def test_the_tests_pass():
    # The other plugins of our own environment take seconds to load, and a reader has none of them.
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run_tests = [*command("pytest"), "-p", "koog_testing_fixtures"]
    assert "2 passed" in subprocess.check_output(run_tests, env=env, text=True)


def test_the_evaluation_passes():
    assert "2 of 2 passed" in subprocess.check_output(command("koog", "eval"), text=True)


def test_the_served_desk_outlives_a_kill():
    requests = [words for words in COMMANDS if words[0] == "curl"]
    ask, queue, approve, send_back, scan, read_refund, read_return = requests
    with served() as http:
        assert curl(http, ask).status_code == 202
    with served() as http:
        [asked] = curl(http, queue).json()["approvals"]
        curl(http, approve, asked["id"])
        assert curl(http, send_back).status_code == 202
        curl(http, scan)
        assert eventually(lambda: curl(http, read_refund).json()["output"]) == "Refunded 500 cents."
        returned = eventually(lambda: curl(http, read_return).json()["output"])
        assert returned == "The parcel is back, and unused."
