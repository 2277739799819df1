"""Commands as plugins, the listings, and `koog serve`."""

import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

import koog_cli_hooks
from koog import PluginHost, hookimpl


class Extras:
    served = None

    @hookimpl
    def koog_commands(self):
        hello = click.Command("hello", callback=lambda: click.echo("hello"), help="Greet.")
        return {"hello": lambda host: hello, "wreck": "no_such_module:command"}

    @hookimpl
    def koog_clients(self):
        return {"wreck": "no_such_module:client"}

    @hookimpl
    def koog_protocols(self):
        return {"fake": self.create}

    @hookimpl
    def koog_tools(self):
        raise RuntimeError("no tools today")

    def create(self, host, *, agent, **options):
        self.options = options
        return self

    async def serve(self):
        self.served = self.options


@pytest.fixture
def extras():
    return Extras()


@pytest.fixture
def host(extras):
    host = PluginHost(discover=False)
    host.register(koog_cli_hooks, "koog-cli")
    host.register(extras, "extras")
    return host


def test_a_plugin_adds_a_command_and_a_broken_one_fails_alone(koog, host):
    assert "Greet." in koog("--help", host=host).stdout
    assert koog("hello", host=host).stdout == "hello\n"
    assert "no_such_module" in koog("wreck --any thing", host=host, status=1).stderr
    assert "Choose from: chat," in koog("rnu", host=host, status=2).stderr


@pytest.mark.parametrize(
    ("name", "plugin"),
    [("index", "rag"), ("inspect", "inspector"), ("eval", "evals"), ("supervise", "supervisor")],
)
def test_a_command_whose_plugin_is_missing_says_what_to_install(koog, host, name, plugin):
    assert f"pip install koog-{plugin}\n" in koog(f"{name} --help", host=host, status=2).stderr


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from koog_cli import create_cli\n"
        "create_cli()(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"httpx", "rich", "numpy", "starlette", "koog_openai", "koog_local", "koog_anthropic"}
    heavy |= {"prompt_toolkit", "markdown_it", "charset_normalizer"}
    assert "sessions" in done.stdout
    assert not heavy & set(done.stdout.splitlines()[-1].split())


def test_plugins_lists_names_and_faults(koog, host):
    listed = json.loads(koog("plugins --json", host=host).stdout)
    assert listed["plugins"]["extras"]["protocols"] == ["fake"]
    assert listed["broken"] == {"extras": "RuntimeError: no tools today"}
    result = koog("plugins", host=host)
    assert ["koog-kernel", "stores", "memory"] in [x.split() for x in result.stdout.splitlines()]
    assert "extras is broken" in result.stderr


def test_models_lists_catalogues_without_a_key(koog, host):
    result = koog("models")
    assert "local:smollm2-1.7b" in result.stdout
    assert "anthropic:claude" in result.stdout
    assert result.stderr == ""
    assert json.loads(koog("models local --json").stdout)[0]["context_length"] == 8192
    assert "local:smollm2-135m" in koog("models local --live").stdout
    assert "Cannot list wreck" in koog("models", host=host).stderr


def test_graph_draws_a_named_strategy_or_an_agent_file(koog):
    assert "execute_tools" in koog("graph single_run").stdout
    Path("a.toml").write_text(
        'model = "openai:m"\n[strategy]\nnodes = {ponder = "llm_request"}\n'
        'edges = [{from = "start", to = "ponder"}, {from = "ponder", to = "finish"}]'
    )
    drawn = koog("graph --agent a.toml").stdout
    assert drawn.startswith("flowchart TD")
    assert "ponder" in drawn
    assert koog("graph a.toml").stdout == drawn
    koog("graph", status=2)


def test_serve_passes_on_only_what_was_given(koog, host, extras, monkeypatch):
    serve = "serve --agent support.cli_agent:agent --protocol fake"
    monkeypatch.delenv("KOOG_TOKEN", raising=False)
    assert koog(serve, host=host).stdout == ""
    assert extras.served == {}
    monkeypatch.setenv("KOOG_TOKEN", "secret")
    koog(f"{serve} --port 0 --address ::1 -o max_runs=5", host=host)
    assert extras.served == {"port": 0, "address": "::1", "token": "secret", "max_runs": 5}
    monkeypatch.setenv("KOOG_TOKEN", "")
    assert "KOOG_TOKEN is set but empty" in koog(serve, host=host, status=2).stderr
    monkeypatch.delenv("KOOG_TOKEN")
    missing = koog("serve --agent support.cli_agent:agent", host=host, status=1)
    assert "pip install koog-server" in missing.stderr
