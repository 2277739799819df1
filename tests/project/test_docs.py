"""The manual's code runs as it is written."""

import ast
import importlib
import os
import re
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

from support import stand_in

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")])]
EXAMPLES = sorted(ROOT.glob("docs/examples/*.py"))
FENCE = re.compile(r"(<!-- not run:[^\n]*\n+)? *```(python|toml)[^\n]*\n(.*?)^ *```", re.S | re.M)
RUNNER = """
import ast, asyncio, inspect, linecache, sys
with asyncio.Runner() as runner:
    for number, source in enumerate(sys.argv[1:], 1):
        name = f"fence {number}"
        linecache.cache[name] = len(source), None, source.splitlines(True), name
        result = eval(compile(source, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), globals())
        if inspect.iscoroutine(result):
            runner.run(result)
"""


def label(path):
    return str(path.relative_to(ROOT))


@pytest.fixture
def python(wire, tmp_path):
    wire.responder = stand_in.respond
    env = {k: v for k, v in os.environ.items() if not k.endswith(("_API_KEY", "_BASE_URL"))}
    env |= {"OPENAI_BASE_URL": f"{wire.url}/v1", "OPENAI_API_KEY": "stand-in"}

    def python(*arguments):
        command = [sys.executable, *arguments]
        options = {"cwd": tmp_path, "env": env, "stdin": subprocess.DEVNULL, "timeout": 200}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr

    return python


def check_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("koog"):
            module = importlib.import_module(node.module)
            assert not [name.name for name in node.names if not hasattr(module, name.name)]


@pytest.mark.parametrize("page", [p for p in PAGES if FENCE.search(p.read_text())], ids=label)
def test_a_page_runs(page, python):
    fences = []
    for is_not_run, language, source in FENCE.findall(page.read_text()):
        source = textwrap.dedent(source)
        if included := re.fullmatch(r'--8<-- "([^":]+)(:\w+)?"\n', source):
            assert (ROOT / included[1]).is_file()
        elif language == "toml":
            assert tomllib.loads(source)
        elif is_not_run:
            check_imports(source)
        else:
            fences.append(source)
    if fences:
        python("-c", RUNNER, *fences)


@pytest.mark.parametrize("example", EXAMPLES, ids=label)
def test_an_example_runs(example, python):
    python(str(example))


def test_an_install_line_leaves_pip_no_plugin_to_look_for_on_an_index():
    for page in ROOT.glob("docs/*.md"):
        for line in re.findall(r"pip install ([^`#\n]*)", page.read_text()):
            named = set(re.findall(r"koog-([a-z0-9]+)", line)) - {"kernel"}
            for name in named:
                project = tomllib.loads((ROOT / f"plugins/{name}/pyproject.toml").read_text())
                needed = re.findall(r"koog-(\w+)", " ".join(project["project"]["dependencies"]))
                assert set(needed) <= named | {"kernel"}, f"{page.name}: {line}"
