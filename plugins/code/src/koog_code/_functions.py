"""Tools as the functions that a script calls."""

from __future__ import annotations

import builtins
import inspect
import json
import keyword
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints
from weakref import WeakKeyDictionary

import attrs

from koog import Attachment, ConfigError, Tool, ToolDescriptor
from koog.errors import ValidationError
from koog.tools import FunctionTool, ToolOutput, check_json, json_schema
from koog_code._types import aliases_in, type_of

MODULES = (
    *("asyncio", "base64", "collections", "csv", "dataclasses", "datetime", "decimal", "functools"),
    *("hashlib", "itertools", "json", "math", "random", "re", "statistics", "time", "typing"),
)
"""The more useful of those that the sandbox has."""

_TEXT = {"type": "string"}
_result_schemas: WeakKeyDictionary[Tool, Mapping[str, Any]] = WeakKeyDictionary()


@attrs.frozen
class Function:
    """One tool, under a name that Python accepts."""

    name: str
    tool: Tool

    def signature(self, descriptor: ToolDescriptor) -> str:
        """Return what the model reads. An interceptor may have reworded the tool's descriptor."""
        schema = descriptor.schema
        result = _result_schema(self.tool)
        parameters = _parameters(schema)
        lines = dict.fromkeys([*aliases_in(schema), *aliases_in(result)])
        head = f"async def {self.name}({', '.join(parameters)}) -> {type_of(result)}:"
        body = f'"""{descriptor.description}"""' if descriptor.description else "..."
        return "\n".join([*lines, head, textwrap.indent(body, "    ")])

    def arguments(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Give the script's keywords the names that the tool knows."""
        names = _python_names(self.tool.descriptor.schema.get("properties", {}))
        originals = {alias: name for name, alias in names.items()}
        return {originals.get(alias, alias): value for alias, value in keywords.items()}

    def value(self, output: str) -> Any:
        """Read a result, which is stored as text, as the type that the signature promised."""
        schema = _result_schema(self.tool)
        # Text stays text: "17" from a tool that returns `str` is no number.
        with suppress(ValueError, RecursionError, ValidationError):
            value = json.loads(output)
            if _may_be_text(schema):
                check_json(value, schema)
            if not isinstance(value, str):
                return value
        return output


def functions_of(tools: Iterable[Tool]) -> dict[str, Function]:
    """Return a function for each tool, by the tool's name."""
    by_name = {tool.name: tool for tool in tools}
    names = _python_names(by_name, reserved={*MODULES, *vars(builtins)})
    return {name: Function(names[name], tool) for name, tool in by_name.items()}


def _python_names(names: Collection[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Give each name an identifier of its own, such as `from_` for "from"."""

    def is_usable(name: str) -> bool:
        return name.isidentifier() and not keyword.iskeyword(name) and name not in reserved

    chosen = {name: name for name in names if is_usable(name)}
    taken = set(chosen)
    for name in sorted(set(names) - taken):
        alias = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
        while alias in taken or not is_usable(alias):
            alias += "_"
        taken.add(alias)
        chosen[name] = alias
    return chosen


def _parameters(schema: Mapping[str, Any]) -> list[str]:
    properties = schema.get("properties", {})
    names = _python_names(properties)
    parameters = ["*"] if properties else []
    for name, field in properties.items():
        default = "" if name in schema.get("required", ()) else " = ..."
        if isinstance(field, Mapping) and "default" in field:
            field = dict(field)
            default = f" = {field.pop('default')!r}"
        parameters.append(f"{names[name]}: {type_of(field)}{default}")
    if others := schema.get("additionalProperties"):
        parameters.append(f"**others: {type_of(others)}")
    elif "properties" not in schema and others is None:
        parameters.append(f"**arguments: {type_of(schema)}")
    return parameters


def _result_schema(tool: Tool) -> Mapping[str, Any]:
    """Return what a function's annotation says of its result. Any other tool gives text."""
    # All that a background call gives at once is word that it has begun.
    if not isinstance(tool, FunctionTool) or tool.background:
        return _TEXT
    if tool not in _result_schemas:
        _result_schemas[tool] = _read_result_schema(tool)
    return _result_schemas[tool]


def _read_result_schema(tool: FunctionTool[..., Any]) -> Mapping[str, Any]:
    function = inspect.unwrap(tool)
    # A tool may return what has no schema, or name a type that only a type checker imports.
    with suppress(ConfigError, NameError, TypeError, AttributeError, KeyError):
        # The result alone is resolved, since the context's type is often such a name.
        result = SimpleNamespace(__annotations__={"return": function.__annotations__["return"]})
        hint = get_type_hints(result, function.__globals__, include_extras=True)["return"]
        if not _holds_output(hint):
            return json_schema(hint)
    return _TEXT


def _holds_output(hint: Any) -> bool:
    return hint in (ToolOutput, Attachment) or any(map(_holds_output, get_args(hint)))


def _may_be_text(schema: Mapping[str, Any]) -> bool:
    kinds = schema.get("type")
    return kinds is None or "string" in kinds
