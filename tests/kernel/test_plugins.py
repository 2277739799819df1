import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest

from koog import AIAgent, ConfigError, PluginHost, default_host, hookimpl, hookspec
from koog.errors import PluginError
from koog.plugins._directory import DISTRIBUTIONS


def plugin(**hooks):
    return SimpleNamespace(**{name: hookimpl(each) for name, each in hooks.items()})


def dice(host, sides=6, *, count):
    return sides, count


@pytest.fixture
def host():
    host = PluginHost(discover=False)
    host.register(
        plugin(koog_tools=lambda: {"dice": dice, "late": "no_such_module:x"}), "koog-dice"
    )
    return host


def test_a_factory_gets_its_options(host):
    assert host.create("tools", "dice", count=2) == (6, 2)


@pytest.mark.parametrize(
    ("options", "says"), [({"count": 1, "side": 3}, "Did you mean 'sides'"), ({}, "count")]
)
def test_options_are_checked(host, options, says):
    with pytest.raises(ConfigError, match=says):
        host.create("tools", "dice", **options)


def test_a_factory_is_imported_only_when_named(host):
    assert [each.name for each in host.registrations("tools")] == ["dice", "late"]
    with pytest.raises(PluginError, match="koog-dice.*no_such_module"):
        host.create("tools", "late")


def test_a_broken_hook_fails_only_those_who_name_it(host):
    host.register(plugin(koog_tools=lambda: 1 / 0), "koog-bad")
    assert host.create("tools", "dice", count=1)
    assert "ZeroDivisionError" in host.broken()["koog-bad"]
    with pytest.raises(PluginError, match="koog-bad failed to load"):
        host.create("tools", "bad")


def test_two_plugins_with_one_name_are_both_named(host):
    host.register(plugin(koog_tools=lambda: {"dice": dice}), "koog-other")
    with pytest.raises(PluginError, match="koog-dice and koog-other"):
        host.create("tools", "dice", count=1)


def test_a_missing_plugin_says_what_to_install(host):
    with pytest.raises(PluginError, match="pip install koog-anthropic"):
        AIAgent(model="anthropic:claude", host=host)
    with pytest.raises(PluginError, match="Did you mean 'openai'"):
        AIAgent(model="opnai:gpt", host=host)
    with pytest.raises(PluginError, match="pip install koog-postgres") as caught:
        host.open_store("PostgreSQL://me:hunter2@db/x")
    assert "hunter2" not in str(caught.value)


def test_the_directory_agrees_with_what_our_plugins_register():
    host, table = default_host(), DISTRIBUTIONS.items()
    found = [each for kind in DISTRIBUTIONS for each in host.registrations(kind)]
    listed = {(kind, n, who.partition("[")[0]) for kind, names in table for n, who in names.items()}
    others = "koog-kernel", "koog-cli", "koog-dice"
    assert {(r.kind, r.name, r.plugin) for r in found if r.plugin not in others} == listed


def test_a_plugin_can_add_a_kind(host):
    host.add_hookspecs(SimpleNamespace(koog_games=hookspec(lambda: None)))
    host.register(plugin(koog_games=lambda: {"dice": dice}))
    assert host.create("games", "dice", count=3) == (6, 3)


def test_discovery_survives_a_broken_plugin_and_imports_no_dependency(tmp_path):
    info = tmp_path / "koog_bad-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: koog-bad\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[koog]\nbad = no_such_module\n")
    code = """
        import sys, koog
        host = koog.default_host()
        assert len(host.registrations()) > 20
        assert list(host.broken()) == ["koog-bad"], host.broken()
        loaded = {name.partition(".")[0] for name in sys.modules}
        assert {n for n in loaded if n.startswith("koog_") and "hooks" not in n} <= {"koog_dice"}
        assert not loaded & {"httpx", "cattrs", "structlog", "click", "mcp", "numpy", "starlette"}
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], cwd=tmp_path, check=True)
