"""Plugins use the doors that third parties have, and no others."""

import ast
import importlib
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

PLUGINS = sorted(Path(__file__).parents[2].glob("plugins/*/"))
BUILT_ON = {
    "mcp": "koog-supervisor",
    **dict.fromkeys(["deepseek", "mistral", "openrouter", "alibaba", "local"], "koog-openai"),
    "bedrock": "koog-anthropic koog-openai",
    "vertex": "koog-anthropic koog-google",
    "evals": "koog-cost",
    **dict.fromkeys(["acp", "server"], "koog-supervisor"),
    **dict.fromkeys(["agui", "vercel"], "koog-server"),
    "a2a": "koog-server koog-supervisor",
    "inspector": "koog-cost koog-server koog-supervisor",
}


def public_names(name):
    if "._" in name:
        return set()
    module = importlib.import_module(name)
    inside = pkgutil.iter_modules(getattr(module, "__path__", []))
    return {*module.__all__, *[each.name for each in inside if each.name[0] != "_"]}


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_a_plugin_imports_only_public_names(plugin):
    for file in plugin.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if not isinstance(node, ast.ImportFrom) or not (node.module or "").startswith("koog"):
                continue
            if node.module.partition(".")[0] != f"koog_{plugin.name}":
                names = {name.name for name in node.names}
                assert names <= public_names(node.module), f"{file}:{node.lineno}"


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_a_plugin_requires_no_other_unless_it_is_built_on_it(plugin):
    required = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]["dependencies"]
    ours = {found[0] for each in required if (found := re.match(r"koog-\w+", each))}
    assert ours == {"koog-kernel", *BUILT_ON.get(plugin.name, "").split()}
