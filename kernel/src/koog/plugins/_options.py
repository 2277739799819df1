"""Checking options against annotations, the same for Python, agent files and the command line."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast, get_args, get_origin

from koog._annotations import class_hints, resolve_hint, signature_of
from koog._errors import ConfigError
from koog._support import check_keys
from koog.plugins._fitting import Misfit, fit, given, wanted

F = TypeVar("F", bound=Callable[..., Any])


def checked(target: F) -> F:
    """Have a function's or a class's arguments converted and checked from their annotations.

    A factory needs no such mark, since its host checks it. This is for what users also call
    themselves. A value that does not fit raises `ConfigError`, which names the argument.
    """
    if isinstance(target, type):
        constructor = target.__init__  # type: ignore[misc]
        target.__init__ = _checking(constructor, target.__name__)  # type: ignore[misc]
        return cast(F, target)
    return cast(F, _checking(target, target.__name__))


def _checking(function: Callable[..., Any], owner: str) -> Callable[..., Any]:
    options = _Options(function, owner)

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*options.fit_positional(args), **options.fit(kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    return functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


def call_with_options(
    factory: Callable[..., Any], owner: str, *args: Any, options: Mapping[str, Any]
) -> Any:
    """Call `factory(*args, **options)`, having refused what is unknown, missing or unfit."""
    known = _Options(factory, owner)
    known.check_names(options, skip=len(args))
    try:
        known.signature.bind(*args, **options)
    except TypeError as error:
        raise ConfigError(f"Cannot set up {owner}: {error}.") from error
    return factory(*args, **known.fit(options))


class _Options:
    """A function's parameters. Each annotation is resolved when its option is first given."""

    def __init__(self, function: Callable[..., Any], owner: str) -> None:
        self._function = function
        self._owner = owner
        self._hints: dict[str, Any] = {}

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return signature_of(self._function)

    def check_names(self, options: Mapping[str, Any], skip: int) -> None:
        parameters = list(self.signature.parameters.values())[skip:]
        names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        takes_any_name = len(names) < len(parameters) and not self._unpacked
        if not takes_any_name:
            check_keys(options, [*names, *self._unpacked], f"the options of {self._owner}")

    def fit(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if self._unpacked:  # Python itself would let any name through
            self.check_names(options, skip=0)
        return {name: self._fit(name, value) for name, value in options.items()}

    def fit_positional(self, values: tuple[Any, ...]) -> list[Any]:
        parameters = self.signature.parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        fitted = [self._fit(name, value) for name, value in zip(names, values, strict=False)]
        return [*fitted, *values[len(fitted) :]]

    def _fit(self, name: str, value: Any) -> Any:
        parameter = self.signature.parameters.get(name)
        if parameter and value is parameter.default:  # as in `name: str = None`
            return value
        if name not in self._hints:
            is_named = parameter and parameter.kind is not parameter.VAR_KEYWORD
            hint = self._resolve(parameter) if is_named else self._unpacked.get(name, Any)
            self._hints[name] = hint

        def from_table(kind: type, table: Mapping[str, Any]) -> Any:
            return call_with_options(kind, f"{self._owner}.{name}", options=table)

        try:
            return fit(value, self._hints[name], from_table)
        except Misfit as misfit:
            words = wanted(self._hints[name])
            found = given(misfit.value, words)
            problem = f"not {found}" if misfit.value is value else f"but it holds {found}"
            raise ConfigError(f"For {self._owner}, {name} must be {words}, {problem}.") from None

    def _resolve(self, parameter: Any) -> Any:
        source = self._function
        while isinstance(source, functools.partial):
            source = source.func
        if isinstance(source, type):
            source = source.__init__  # type: ignore[misc]
        try:
            return resolve_hint(inspect.unwrap(source), parameter.annotation)
        except ConfigError:  # it is imported only for type checkers
            return Any

    @functools.cached_property
    def _unpacked(self) -> dict[str, Any]:
        """The options that `**options: Unpack[SomeTypedDict]` declares."""
        for each in self.signature.parameters.values():
            hint = self._resolve(each) if each.kind is each.VAR_KEYWORD else None
            if get_origin(hint) is typing.Unpack:
                hints = class_hints(get_args(hint)[0])
                return {name: _without_requirement(hint) for name, hint in hints.items()}
        return {}


def _without_requirement(hint: Any) -> Any:
    is_marked = get_origin(hint) in (typing.Required, typing.NotRequired)
    return get_args(hint)[0] if is_marked else hint
