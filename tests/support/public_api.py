"""The public API as lines of text, and what would break a program written against them.

A line is a name, followed by its parameters if it is callable: `a, b=, *, c=, **`. Run this module
(`nox -s api`) to bring the snapshot up to date; it refuses to record a break.
"""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SNAPSHOT = ROOT / "tests/project/public_api.txt"
# Koog makes these, and users only get them. docs/reference.md names them too.
MADE_BY_KOOG = {
    *("Agenda", "Due", "HeldSession", "StoredRequest"),
    *("Case", "ChatHistory", "Comparison", "Report", "Result", "SupervisedRun"),
}


def parameters(function, skip=0):
    words = []
    for each in list(inspect.signature(function).parameters.values())[skip:]:
        if each.name.startswith("_") and each.kind is each.KEYWORD_ONLY:
            continue
        if each.kind is each.KEYWORD_ONLY and not {"*", "*args"} & {*words}:
            words.append("*")
        spread = {each.VAR_POSITIONAL: "*args", each.VAR_KEYWORD: "**"}.get(each.kind)
        if each.name not in ("self", "cls"):
            words.append(spread or each.name + ("" if each.default is each.empty else "="))
    return f"({', '.join(words)})" + (" async" if inspect.iscoroutinefunction(function) else "")


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("koog")


def members(cls):
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        found |= dict.fromkeys([*inspect.get_annotations(base), *vars(base)])
    for name in found:
        if not name.startswith("_"):
            member = getattr(cls, name, None)
            is_method = inspect.isroutine(member) and is_ours(member)
            yield name + (parameters(member) if is_method else "")


def modules():
    for source in ROOT / "kernel/src", *sorted(ROOT.glob("plugins/*/src")):
        for package in (each.name for each in pkgutil.iter_modules([source]) if each.ispkg):
            yield package
            inside = pkgutil.iter_modules([source / package])
            public = (each.name for each in inside if each.name[0] != "_")
            yield from (f"{package}.{name}" for name in public if name != "hookspecs")


def python_names():
    described = set()
    for module in sorted(modules(), key=lambda name: name == "koog"):
        for name in importlib.import_module(module).__all__:
            thing, path = getattr(sys.modules[module], name), f"{module}.{name}"
            if id(thing) in described or not is_ours(thing):
                yield path
            elif inspect.isclass(thing):
                is_made_by_users = is_ours(thing.__init__) and name not in MADE_BY_KOOG
                yield path + (parameters(thing.__init__) if is_made_by_users else "")
                yield from (f"{path}.{member}" for member in members(thing))
            else:
                yield path + (parameters(thing) if inspect.isfunction(thing) else "")
            described.add(id(thing))


def flags(path, command):
    yield path
    for parameter in command.params:
        yield from (f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{path} {name}", inner)


def plugin_names():
    import koog
    import koog_cli.hookspecs

    (host := koog.PluginHost()).add_hookspecs(koog_cli.hookspecs)
    specs = [*vars(koog.plugins.hookspecs), *vars(koog_cli.hookspecs)]
    yield from (f"hook {name}" for name in specs if name.startswith("koog_"))
    for each in host.registrations():
        if each.plugin != "koog-dice":
            factory = host.resolve(each.kind, each.name)
            yield f"hook koog_{each.kind} {each.name}{parameters(factory, skip=1)}"
            if each.kind == "commands":
                yield from flags(f"command koog {each.name}", factory(host))


def routes():
    from starlette.testclient import TestClient

    from koog import AIAgent
    from koog_server import AgentEndpoint
    from koog_testing import MockClient

    app = AgentEndpoint(AIAgent(MockClient(), model="mock:m"))
    with TestClient(app, base_url="http://localhost", client=("127.0.0.1", 1)) as client:
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            yield from (f"route {verb.upper()} {path}" for verb in methods if verb != "parameters")


def current():
    return sorted({*python_names(), *plugin_names(), *routes()})


def breaks(old_lines, new_lines):
    """Say what each old line has lost."""
    new = {name: rest for name, _, rest in (line.partition("(") for line in new_lines)}
    for name, _, was in (line.partition("(") for line in old_lines):
        if name not in new:
            yield f"{name} is gone"
        elif was and not still_accepts(was, new[name]):
            yield f"{name}({was} became ({new[name]}"


def still_accepts(was, now):
    (old, old_kind), (new, new_kind) = (text.partition(")")[::2] for text in (was, now))
    old, new = ([word for word in text.split(", ") if word] for text in (old, new))
    by_place = [[w.rstrip("=") for w in words[: [*words, "*"].index("*")]] for words in (old, new)]
    return (
        old_kind == new_kind
        and by_place[1][: len(by_place[0])] == by_place[0]
        and all(word in new or f"{word}=" in new for word in old if word != "*")
        and all(word in old or word.endswith("=") or word[0] == "*" for word in new)
    )


if __name__ == "__main__":
    lines = current()
    if problems := list(breaks(SNAPSHOT.read_text().splitlines(), lines)):
        sys.exit("\n".join(problems))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in lines))
