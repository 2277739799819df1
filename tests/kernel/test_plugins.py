import dataclasses
import enum
import subprocess
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Literal, TypedDict, Unpack

import pytest

from koog import AIAgent, ConfigError, PluginHost, default_host, hookimpl, hookspec
from koog.errors import PluginError
from koog.llm import LLModel
from koog.plugins import Bounds, checked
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


class Shape(enum.Enum):
    CUBE = "cube"


@dataclasses.dataclass
class Cup:
    size: int = 1


class Extras(TypedDict, total=False):
    loaded: bool


def game(
    host,
    sides: Annotated[int, Bounds(ge=2, le=100)] = 6,
    weight: float | None = None,
    shape: Shape = Shape.CUBE,
    mode: Literal["sum", "max"] = "sum",
    names: Sequence[str] = (),
    faces: tuple[int, ...] = (),
    table: Path | None = None,
    key: str = None,  # noqa: RUF013
    cups: Mapping[str, Cup] | None = None,
    rules: "OnlyForCheckers" = None,  # noqa: F821
    **extras: Unpack[Extras],
):
    return locals() | extras


@pytest.mark.parametrize(
    ("option", "given", "got"),
    [
        ("weight", 2, 2),
        ("shape", "cube", Shape.CUBE),
        ("faces", [1, 2], (1, 2)),
        ("table", "a/b", Path("a/b")),
        ("key", None, None),
        ("cups", {"a": {"size": 2}}, {"a": Cup(2)}),
        ("rules", "anything", "anything"),
        ("loaded", True, True),
    ],
)
def test_an_option_is_converted_by_its_annotation(host, option, given, got):
    host.register(plugin(koog_tools=lambda: {"game": game}))
    assert host.create("tools", "game", **{option: given})[option] == got


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"sides": "many"}, "'game', sides must be a whole number from 2 up to 100, not text"),
        ({"sides": 1}, "not 1"),
        ({"sides": True}, "not True"),
        ({"loaded": "false"}, "loaded must be true or false"),
        ({"laoded": True}, "Did you mean 'loaded'"),
        ({"mode": "Sum"}, "one of 'sum', 'max', not 'Sum'"),
        ({"shape": "ball"}, "one of 'cube'"),
        ({"names": "ann"}, "names must be a list in which each is text, not text"),
        ({"names": ["ann", 7]}, "but it holds 7"),
        ({"cups": {"a": {"sise": 2}}}, "Did you mean 'size'"),
        ({"cups": {"a": {"size": "sk-secret"}}}, "cups, size must be a whole number, not text.$"),
    ],
)
def test_an_unfit_option_is_named(host, options, says):
    host.register(plugin(koog_tools=lambda: {"game": game}))
    with pytest.raises(ConfigError, match=says):
        host.create("tools", "game", **options)


def test_a_class_is_checked_in_the_same_way():
    @checked
    class Die:
        def __init__(self, sides: int, *, table: Path = Path()):
            self.table = table

    assert Die(6, table="a").table == Path("a")
    with pytest.raises(ConfigError, match="Die, sides must be a whole number"):
        Die("many")


def test_our_own_nodes_take_no_text_for_a_boolean():
    with pytest.raises(ConfigError, match="block must be true or false"):
        default_host().create("node_kinds", "moderate", model="openai:m", block="false")


@pytest.mark.parametrize(("mark", "wins"), [("tryfirst", "mine"), ("trylast", (6, 1))])
def test_a_plugin_can_override_a_name_or_yield_it(host, mark, wins):
    hook = hookimpl(**{mark: True})(lambda: {"dice": lambda host, count: "mine"})
    host.register(SimpleNamespace(koog_tools=hook), "koog-other")
    assert host.create("tools", "dice", count=1) == wins


def test_a_wrapper_can_hide_replace_and_add_names(host):
    class Policy:
        @hookimpl(wrapper=True)
        def koog_tools(self):
            offers = yield
            kept = [{n: f for n, f in each.items() if n != "late"} for each in offers]
            return [*kept, {"coin": lambda host: "heads"}]

    class OldStyle:
        @hookimpl(hookwrapper=True)
        def koog_stores(self):
            (yield).get_result().append({"memory": lambda host, url: "mine"})

    host.register(Policy(), "policy")
    host.register(OldStyle(), "old")
    offered = [(each.name, each.plugin) for each in host.registrations("tools")]
    assert offered == [("coin", "policy"), ("dice", "koog-dice")]
    assert host.open_store("memory:") == "mine"
    assert not host.broken()


def test_a_wrapper_that_fails_lets_nothing_past_it(host):
    def koog_tools():
        yield
        raise OSError("no policy file")

    host.register(SimpleNamespace(koog_tools=hookimpl(wrapper=True)(koog_tools)), "policy")
    with pytest.raises(PluginError, match="policy failed to load: OSError"):
        host.create("tools", "dice", count=1)


@pytest.mark.parametrize("name", ["koog_store", "koog_stroes", "kog_stores"])
def test_a_misspelt_hook_is_reported_by_name(host, name):
    host.register(plugin(**{name: lambda: {"redis": dice}}, koog_games=lambda: None), "koog-redis")
    assert host.broken() == {"koog-redis": f"there is no hook {name}. Did you mean koog_stores?"}
    with pytest.raises(PluginError, match=f"koog-redis.*{name}"):
        host.open_store("redis://here")


def test_a_plugin_can_name_capabilities_of_its_own():
    model = LLModel("acme", "m", ["tools", "acme:batch"])
    assert model.supports("acme:batch") and not model.supports("acme:other")
