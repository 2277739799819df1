"""What a stranger gets: the wheels in dist/ and the git repository, in fresh environments."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support import stand_in
from support.wire import WireServer

ROOT = Path(__file__).parents[2]
NAMES = ["kernel", *sorted(path.name for path in ROOT.glob("plugins/*/"))]

ALONE = """
import importlib, sys, koog
name = sys.argv[1]
package = importlib.import_module("koog" if name == "kernel" else f"koog_{name}")
assert "site-packages" in package.__file__ and package.__all__
assert (__import__("pathlib").Path(package.__file__).parent / "py.typed").exists()
host = koog.default_host()
assert not host.broken(), host.broken()
for each in host.registrations():
    if "." not in each.name:  # the others need an extra
        host.resolve(each.kind, each.name)
    if each.kind == "clients":
        host.create("clients", each.name).catalogue
"""
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("doors")
server.tool(name="door_code")(lambda: "the code is 58213")
server.run()
"""
AGENT = """
import sys, koog
mcp = koog.default_host().create("tools", "mcp", command=[sys.executable, "-c", sys.argv[1]])
print(koog.AIAgent(model="openai:gpt-5.4-mini", tools=[mcp]).run_sync("What is the door code?"))
"""


def wheel(name):
    [found] = ROOT.glob(f"dist/koog_{name}-*.whl")
    return found


def run(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *wanted):
    """Install with only declared dependencies. Ours come from dist/, and never from an index."""
    ours = "".join(f"koog-{name} @ {wheel(name).as_uri()}\n" for name in NAMES)
    (folder / "ours.txt").write_text(ours)
    run("uv", "venv", "-p", sys.executable, "env", cwd=folder)
    pins = ["-c", "ours.txt", "-c", ROOT / "constraints.txt"]
    run("uv", "pip", "install", "-p", "env", "--no-sources", *pins, *wanted, cwd=folder)
    return folder / "env/bin/python"


def ask(*command, cwd):
    with WireServer(stand_in.respond) as model:
        return run(*command, cwd=cwd, OPENAI_BASE_URL=model.url)


@pytest.mark.parametrize("name", NAMES)
def test_a_wheel_works_alone(tmp_path, name):
    run(install(tmp_path, wheel(name)), "-c", ALONE, name, cwd=tmp_path)


def test_four_wheels_run_an_agent_with_an_mcp_tool(tmp_path):
    python = install(tmp_path, *map(wheel, ["kernel", "openai", "supervisor", "mcp"]))
    assert "58213" in ask(python, "-c", AGENT, SERVER, cwd=tmp_path)


def test_so_do_the_same_from_a_git_url_through_pip(tmp_path):
    venv.create(tmp_path / "env", with_pip=True, symlinks=True)
    python = tmp_path / "env/bin/python"
    folders = ["kernel", "plugins/openai", "plugins/supervisor", "plugins/mcp"]
    urls = [f"git+{ROOT.as_uri()}#subdirectory={folder}" for folder in folders]
    run(python, "-m", "pip", "install", "--no-compile", *urls, cwd=tmp_path)
    assert "58213" in ask(python, "-c", AGENT, SERVER, cwd=tmp_path)


def test_a_third_partys_plugin_adds_a_tool(tmp_path):
    python = install(tmp_path, wheel("cli"), ROOT / "docs/examples/koog-dice")
    command = ["run", "--model", "openai:gpt-5.4-mini", "--tool", "dice", "Roll."]
    answer = ask(python.with_name("koog"), *command, cwd=tmp_path)
    assert answer.strip().removeprefix("An answer to: ") in [*"123456"]


def test_the_kernel_with_a_provider_is_light(tmp_path):
    [site] = install(tmp_path, wheel("openai")).parents[1].glob("lib/*/site-packages")
    assert len([*site.glob("*.dist-info")]) <= 20
    assert sum(file.stat().st_size for file in site.rglob("*") if file.is_file()) <= 6e6
