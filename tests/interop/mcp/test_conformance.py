"""The protocol's own conformance suite. Our server advertises tools, and nothing else."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def url(serving):
    with serving(HERE / "conformance_server.py") as (_, url):
        yield url


def check(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    output = done.stdout + done.stderr
    assert done.returncode == 0 and re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", output), output


@pytest.mark.parametrize(
    "scenario",
    [
        "server-initialize",
        "ping",
        "tools-list",
        "tools-call-simple-text",
        "tools-call-image",
        "tools-call-audio",
        "tools-call-embedded-resource",
        "tools-call-mixed-content",
        "tools-call-error",
        "tools-call-with-progress",
        "json-schema-2020-12",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
)
def test_server(npm, url, scenario, tmp_path):
    check(npm("conformance", "server", "--url", url, "--scenario", scenario), tmp_path)


@pytest.mark.parametrize("scenario", ["initialize", "tools_call"])
def test_client(npm, scenario, tmp_path):
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
    check(npm("conformance", "client", "--command", client, "--scenario", scenario), tmp_path)


def test_the_suites_servers_stay_on_loopback(npm):
    code = "const s = require('http').createServer().listen(0); console.log(s.address().address)"
    preloaded = npm("conformance")[:3]
    assert subprocess.check_output([*preloaded, "-e", f"{code}; s.close()"]) == b"127.0.0.1\n"
