"""Tools made from functions."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_origin, overload

from koog._annotations import resolve_hint, signature_of
from koog._support import check_keys
from koog._threads import call_off_loop
from koog.errors import ConfigError
from koog.tools import _hints
from koog.tools._check import check_common
from koog.tools._convert import build_fields
from koog.tools._descriptor import ToolDescriptor
from koog.tools._docstrings import describe
from koog.tools._marks import is_field_info
from koog.tools._schema import object_schema
from koog.tools._tool import Approval, Tool, ToolContext, ToolOutput, read_result

P = ParamSpec("P")
R = TypeVar("R")

# These are often imported only for type checkers. All that matters here is that they are contexts.
_CONTEXTS = dict.fromkeys(("ToolContext", "RunContext"), ToolContext)
_KNOWN_NAMES = {**_CONTEXTS, "koog": types.SimpleNamespace(**_CONTEXTS)}


class FunctionTool(Tool, Generic[P, R]):
    """A function as a tool. It can still be called like the function."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        needs_approval: Approval = False,
        idempotent: bool = False,
        timeout: float | None = None,
        sequential: bool = False,
        approver: str = "",
        approval_timeout: timedelta | float | None = None,
        background: bool = False,
        undo: Callable[..., object] | None = None,
    ) -> None:
        self._function: Callable[..., R] = function
        source, bound, inner = _look_inside(function)
        settings: dict[str, Any] = {
            "needs_approval": needs_approval,
            "idempotent": idempotent,
            "timeout": timeout,
            "sequential": sequential,
            "approver": approver,
            "approval_timeout": approval_timeout,
            "background": background,
            "undo": undo,
        }
        if inner:  # wrapping a tool must not strip it of its safeguards
            name = name or inner.name
            description = description or inner.descriptor.description
            settings = {key: settings[key] or value for key, value in _settings_of(inner).items()}
        name = name or getattr(source, "__name__", type(source).__name__)
        if name == "<lambda>":
            raise ConfigError("A lambda has no name. Use def, or tool(function, name='…').")
        prose, notes = describe(source)
        self._read_signature(name, source if inspect.isroutine(source) else source.__call__, bound)
        try:
            schema = object_schema(self._fields, notes)
            self._checking_schema = object_schema(self._fields, {}, for_checking=True)
        except ConfigError as error:
            raise ConfigError(f"Tool {name!r}, parameter {error}") from error
        description = prose if description is None else description
        super().__init__(ToolDescriptor(name, description, schema), **settings)
        functools.update_wrapper(self, function, updated=())

    def _read_signature(self, name: str, source: Any, bound: Mapping[str, Any]) -> None:
        if inspect.isgeneratorfunction(self._function) or inspect.isasyncgenfunction(source):
            raise ConfigError(f"Tool {name!r} is a generator. Return its result instead.")
        self._fields: list[_hints.Field] = []
        self._contexts: list[str] = []
        for each in signature_of(self._function).parameters.values():
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise ConfigError(
                    f"Tool {name!r} cannot take {each}: arguments are passed by name."
                )
            if is_field_info(each.default):
                raise ConfigError(f"In tool {name!r}, write {each.name}: Annotated[…, Field(…)].")
            if each.name in bound:
                continue
            hint = resolve_hint(source, each.annotation, _KNOWN_NAMES)
            if any(map(_is_context, (hint, *get_args(hint)))):
                self._contexts.append(each.name)
            else:
                required = each.default is each.empty
                field = _hints.field(each.name, hint, required=required, default=each.default)
                self._fields.append(field)

    def parse(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """Check the arguments, build their types and fill in the defaults."""
        check_common(arguments, self._checking_schema)
        defaults = {field.name: field.default for field in self._fields}
        return defaults | build_fields(arguments, self._fields)

    async def execute(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        """Call the function; a plain one runs in a thread."""
        contexts = dict.fromkeys(self._contexts, context)
        return await call_off_loop(self._function, **arguments, **contexts)

    def _parameters(self) -> list[str]:
        return [field.name for field in self._fields]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> FunctionTool[..., R]:
        """Let `@tool` decorate a method: an instance gets a tool without `self`."""
        if instance is None:
            return self
        method = self._function.__get__(instance, owner)
        description = self.descriptor.description
        return FunctionTool(method, name=self.name, description=description, **_settings_of(self))


def _is_context(hint: Any) -> bool:
    return ToolContext in getattr(get_origin(hint) or hint, "__mro__", ())


def _settings_of(tool: Tool) -> dict[str, Any]:
    return {
        "needs_approval": tool.needs_approval,
        "idempotent": tool.idempotent,
        "timeout": tool.timeout,
        "sequential": tool.sequential,
        "approver": tool.approver,
        "approval_timeout": tool.approval_timeout,
        "background": tool.background,
        "undo": tool._undo,
    }


async def run_tool(tool: Tool, arguments: Mapping[str, Any], context: ToolContext) -> ToolOutput:
    """Execute a tool, and read its result for the model."""
    is_ours = getattr(tool.execute, "__func__", None) is FunctionTool.execute
    if is_ours and isinstance(tool, FunctionTool):
        if not inspect.iscoroutinefunction(tool._function):
            given = {**arguments, **dict.fromkeys(tool._contexts, context)}
            return read_result(await call_off_loop(_call_and_read, tool._function, given))
    return read_result(await tool.execute(arguments, context))


def _call_and_read(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """A lazy result, such as a cursor, blocks, and may work only in the thread that made it."""
    value = function(**arguments)
    return value if inspect.isawaitable(value) else read_result(value)


def _look_inside(function: Any) -> tuple[Any, dict[str, Any], Tool | None]:
    """Return what is under partials and decorators, the keywords they fix, and any tool met."""
    if not callable(function):
        raise ConfigError(f"@tool takes a function, not {function!r}. Write @tool(name='…').")
    bound: dict[str, Any] = {}
    inner = None
    while isinstance(function, functools.partial) or hasattr(function, "__wrapped__"):
        inner = inner or (function if isinstance(function, Tool) else None)
        if isinstance(function, functools.partial):
            function, bound = function.func, function.keywords | bound
        else:
            function = function.__wrapped__
    return function, bound, inner


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    needs_approval: Approval = False,
    idempotent: bool = False,
    timeout: float | None = None,
    sequential: bool = False,
    approver: str = "",
    approval_timeout: timedelta | float | None = None,
    background: bool = False,
    undo: Callable[..., object] | None = None,
) -> FunctionTool[P, R]: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    needs_approval: Approval = False,
    idempotent: bool = False,
    timeout: float | None = None,
    sequential: bool = False,
    approver: str = "",
    approval_timeout: timedelta | float | None = None,
    background: bool = False,
    undo: Callable[..., object] | None = None,
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **settings: Any) -> Any:
    """Make a function a tool. Its schema comes from its type hints and docstring.

    The settings are those of `Tool`; `name` and `description` replace the function's own.
    """
    check_keys(settings, list(inspect.signature(FunctionTool.__init__).parameters)[2:], "@tool")
    if function is None:
        return functools.partial(FunctionTool, **settings)
    return FunctionTool(function, **settings)
