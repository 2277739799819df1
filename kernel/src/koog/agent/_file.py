"""Reading an agent file into the arguments of `AIAgent`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from koog._frozen import frozen
from koog._support import check_keys
from koog.errors import ConfigError, KoogError
from koog.graph import FINISH_NODE, START_NODE, AIAgentStrategy
from koog.plugins import PluginHost
from koog.plugins._options import call_with_options
from koog.prompt import LLMParams
from koog.run import Limits

MAX_FILE_BYTES = 2**20

_KEYS: dict[str, Any] = {
    "name": str,
    "description": str,
    "model": str,
    "client": dict,
    "system_prompt": str,
    "params": dict,
    "max_iterations": int,
    "limits": dict,
    "store": str,
    "keep_requests": bool,
    "deps_type": str,
    "strategy": str | dict,
    "tools": list,
    "interceptors": list,
}
_GRAPH = {"name": str, "max_steps": int, "nodes": dict, "edges": list}
_EDGE = dict.fromkeys(("from", "to", "when", "transform"), str)
_WORDS = {
    bool: "true or false",
    str: "text",
    int: "a whole number",
    float: "a number",
    dict: "a table",
    list: "a list",
}


def read_agent_file(path: str | os.PathLike[str], host: PluginHost) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than 1 MB, the limit for an agent file.")
        document = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from error
    try:
        return _Reader(host, Path(path).resolve().parent).agent(document)
    except ConfigError as error:
        raise type(error)(f"{path}: {error}") from error


@frozen
class _Reader:
    host: PluginHost
    folder: Path

    def agent(self, document: dict[str, Any]) -> dict[str, Any]:
        settings = _table(document, _KEYS, "the file")
        if "store" in settings:
            settings["store"] = _expanded(settings["store"], "store")
        for key, value in settings.get("client", {}).items():
            if isinstance(value, str):
                settings["client"][key] = _expanded(value, key)
        if "deps_type" in settings:
            settings["deps_type"] = self.function(settings["deps_type"])
        if "params" in settings:
            settings["params"] = call_with_options(
                LLMParams, "[params]", options=settings["params"]
            )
        if "limits" in settings:
            settings["limits"] = call_with_options(Limits, "[limits]", options=settings["limits"])
        for kind in "tools", "interceptors":
            settings[kind] = [self.use(kind, each) for each in settings.get(kind, ())]
        if (strategy := settings.get("strategy")) is not None:
            is_graph = isinstance(strategy, dict) and "use" not in strategy
            settings["strategy"] = (
                self.graph(strategy) if is_graph else self.use("strategies", strategy)
            )
        return settings

    def use(self, kind: str, table: Any) -> Any:
        options = dict(table) if isinstance(table, dict) else {"use": table}
        if not isinstance(name := options.pop("use", None), str):
            raise ConfigError(
                f'Each of the {kind} needs use = "name", or use = "module:attribute".'
            )
        try:
            return self.host.create(kind, self.findable(name), **options)
        except KoogError:
            raise
        except (TypeError, ValueError, AttributeError) as error:
            raise ConfigError(f"The options of {name!r} do not fit it: {error}") from error

    def graph(self, table: dict[str, Any]) -> AIAgentStrategy:
        _table(table, {**_GRAPH, "use": str}, "[strategy]")
        strategy = AIAgentStrategy(table.get("name", "custom"), table.get("max_steps"))
        nodes = table.get("nodes", {})
        for name, node in nodes.items():
            options = dict(node) if isinstance(node, dict) else {"kind": node}
            if "kind" not in options or not isinstance(options["kind"], str):
                raise ConfigError(f'Node {name!r} needs a kind, such as kind = "llm_request".')
            if isinstance(output := options.get("output"), str):
                self.findable(output)
            strategy.node(name, self.use("node_kinds", {"use": options.pop("kind"), **options}))
        ends = {"start": START_NODE, "finish": FINISH_NODE}
        for edge in table.get("edges", ()):
            if not isinstance(edge, dict) or not {"from", "to"} <= {
                *_table(edge, _EDGE, "an edge")
            }:
                raise ConfigError('Each edge is a table with from = "node" and to = "node".')
            source, target = (
                n if n in nodes else ends.get(n) or n for n in (edge["from"], edge["to"])
            )
            when, transform = edge.get("when", "always"), edge.get("transform")
            condition = self.function(when) if ":" in when else when.lower()
            strategy.edge(
                source, target, condition, self.function(transform) if transform else None
            )
        return strategy.check(self.host)

    def function(self, reference: str) -> Any:
        if ":" not in reference or not callable(
            found := self.host.resolve("", self.findable(reference))
        ):
            raise ConfigError(f'{reference!r} should name a function, as "module:attribute".')
        return found

    def findable(self, name: str) -> str:
        """Let a `module:attribute` find a module that lies beside the file."""
        if ":" not in name:
            return name
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        module = name.partition(":")[0].partition(".")[0]
        beside = PathFinder.find_spec(module, [str(self.folder)])
        if beside and beside.origin:
            taken = getattr(sys.modules.get(module), "__file__", None)
            taken = taken or getattr(find_spec(module), "origin", None) or beside.origin
            if Path(taken).resolve() != Path(beside.origin).resolve():
                raise ConfigError(
                    f"The module name {module!r} already stands for {taken}, so {beside.origin} "
                    "cannot be imported. Rename it."
                )
        return name


def _expanded(text: str, key: str) -> str:
    """Put the environment's values in the place of `${NAME}` and `${NAME:-default}`."""

    def value_of(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = os.environ.get(name) or default
        if value is None:
            raise ConfigError(f"{key} needs the environment variable {name}. Set it.")
        return value

    return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}", value_of, text)


def _table(table: dict[str, Any], kinds: Mapping[str, Any], where: str) -> dict[str, Any]:
    check_keys(table, kinds, where)
    for key, value in table.items():
        if isinstance(value, bool) or not isinstance(value, kinds[key]):
            words = " or ".join(
                _WORDS[each] for each in getattr(kinds[key], "__args__", [kinds[key]])
            )
            hint = f" Write [[{key}]], with two brackets." if kinds[key] is list else ""
            raise ConfigError(f"{key} must be {words}.{hint}")
    return dict(table)
