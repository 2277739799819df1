"""Every public name, parameter, hook, option, flag and route of the release is still there.

A line of api.txt is a name, followed by its parameters if it is callable: `a, b=, *, c=, **`.
"""

import inspect
import pkgutil
from inspect import Parameter
from pathlib import Path

import httpx
import pytest

import koog.plugins.hookspecs
import koog_cli.hookspecs
from koog import AIAgent, PluginHost
from koog_server import AgentEndpoint
from release.third_party import Client

LINES = (Path(__file__).parent / "api.txt").read_text().splitlines()
BY_PLACE = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def lines(start):
    found = [line for line in LINES if line.startswith(start)]
    assert found
    return found


def still_accepts(function, promise, skip=0):
    """Whether each call that fitted the parameters in `promise` fits `function`."""
    listed, _, kind = promise.partition("(")[2].partition(")")
    was = [word for word in listed.split(", ") if word]
    now = list(inspect.signature(function).parameters.values())[skip:]
    now = {each.name: each for each in now if each.name not in ("self", "cls")}
    kinds = {each.kind for each in now.values()}
    named = [word.rstrip("=") for word in was if word[0] != "*"]
    stars = [place for place, word in enumerate(was) if word[0] == "*"]
    by_place = named[: stars[0]] if stars else named
    required = {
        name
        for name, each in now.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    return (
        inspect.iscoroutinefunction(function) == (kind == " async")
        and [name for name in now if now[name].kind in BY_PLACE][: len(by_place)] == by_place
        and set(named) <= set(now)
        and required <= set(was)
        and ("*args" not in was or Parameter.VAR_POSITIONAL in kinds)
        and ("**" not in was or Parameter.VAR_KEYWORD in kinds)
    )


def name_holds(line):
    path = line.partition("(")[0]
    owner_path, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(owner_path)
    if not hasattr(owner, name):  # it may be a field that only instances have
        return any(name in inspect.get_annotations(base) for base in getattr(owner, "__mro__", ()))
    if inspect.ismodule(owner) and name not in owner.__all__:
        return False
    thing = getattr(owner, name)
    function = thing.__init__ if inspect.isclass(thing) else thing
    return "(" not in line or still_accepts(function, line)


@pytest.fixture
def host():
    host = PluginHost()
    host.add_hookspecs(koog_cli.hookspecs)
    return host


def test_names_and_parameters():
    assert [line for line in lines("koog") if not name_holds(line)] == []


def test_hooks_and_what_is_registered_in_them(host):
    def holds(line):
        _, hook, *registered = line.partition("(")[0].split()
        if not registered:
            return hasattr(koog.plugins.hookspecs, hook) or hasattr(koog_cli.hookspecs, hook)
        factory = host.resolve(hook.removeprefix("koog_"), registered[0])
        return still_accepts(factory, line, skip=1)

    assert [line for line in lines("hook ") if not holds(line)] == []


def test_commands_and_flags(host):
    def holds(line):
        _, _, name, *words = line.split()
        command = host.resolve("commands", name)(host)
        for word in words:
            if word not in getattr(command, "commands", {}):
                return any(word in (*each.opts, *each.secondary_opts) for each in command.params)
            command = command.commands[word]
        return True

    assert [line for line in lines("command ") if not holds(line)] == []


async def test_routes():
    endpoint = AgentEndpoint(AIAgent(Client(), model="acme:one"))
    async with endpoint, httpx.AsyncClient(transport=httpx.ASGITransport(endpoint)) as http:
        paths = (await http.get("http://localhost/openapi.json")).json()["paths"]
    served = {f"route {verb.upper()} {path}" for path in paths for verb in paths[path]}
    assert set(lines("route ")) <= served


@pytest.mark.parametrize(
    ("now", "holds"),
    [
        (lambda a, b=1, *, c=1: 0, True),
        (lambda a=1, b=1, c=1, d=1: 0, True),
        (lambda a, b=1: 0, False),
        (lambda a, b, *, c=1: 0, False),
        (lambda a, *, b=1, c=1: 0, False),
        (lambda a, x=1, b=1, *, c=1: 0, False),
        (lambda a, b=1, *, c=1, d: 0, False),
    ],
)
def test_what_counts_as_a_break(now, holds):
    assert still_accepts(now, "f(a, b=, *, c=)") == holds
