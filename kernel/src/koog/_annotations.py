"""Resolving annotations, also those that are postponed or name a function's local classes."""

import builtins
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from koog._errors import ConfigError

# A function's locals are gone once it returns, so the ones that annotations name are kept here.
_local_names: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()

if sys.version_info >= (3, 14):
    import annotationlib

    # Since 3.14 annotations are evaluated when read, which fails on one that only checkers see.
    _LAZILY = {"annotation_format": annotationlib.Format.FORWARDREF}

    def _own_annotations(kind: type) -> dict[str, Any]:
        return annotationlib.get_annotations(kind, format=annotationlib.Format.FORWARDREF)
else:
    _LAZILY: dict[str, Any] = {}
    _own_annotations = inspect.get_annotations


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, without minding annotations that cannot be resolved."""
    return inspect.signature(function, **_LAZILY)


def resolve_hint(function: Any, annotation: Any, known: Mapping[str, Any] | None = None) -> Any:
    """Resolve one of a function's annotations. `known` names serve where its module lacks them."""
    if annotation is inspect.Parameter.empty:
        return Any
    function = getattr(function, "__func__", function)
    module = getattr(function, "__globals__", {})
    names = {name: value for name, value in (known or {}).items() if name not in module}
    names |= _names_around(function, module, annotation)
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    return _resolve(function, holder, module, names)["hint"]


def class_hints(kind: type) -> dict[str, Any]:
    """Resolve the annotations of a class and its bases."""
    names: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        module = getattr(sys.modules.get(base.__module__), "__dict__", {})
        names |= {name: value for name, value in vars(base).items() if isinstance(value, type)}
        names |= _names_around(base, module, _own_annotations(base))
    return _resolve(kind, kind, None, names | {kind.__name__: kind})


def _resolve(
    owner: Any, holder: Any, module: dict[str, Any] | None, names: dict[str, Any]
) -> dict[str, Any]:
    try:
        return typing.get_type_hints(holder, module, names, include_extras=True)
    except (NameError, AttributeError, TypeError) as error:
        raise ConfigError(
            f"Cannot read the type hints of {owner.__name__}: {error}. Import or define that name "
            f"before {owner.__name__} is used, and not only under `if TYPE_CHECKING:`."
        ) from error


def _names_around(owner: Any, module: Mapping[str, Any], annotations: Any) -> dict[str, Any]:
    """Find what `annotations` name in the functions and class bodies that enclose `owner`."""
    names = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    if "." not in getattr(owner, "__qualname__", "") or not module:
        return names
    found = _local_names.setdefault(owner, {})
    wanted = set(re.findall(r"\w+", repr(annotations)))
    for scope in _enclosing_scopes(owner, module):
        for name in wanted.intersection(scope):
            # A method called `list`, or a variable called `date`, does not hide that type.
            is_taken = name in module or hasattr(builtins, name)
            if isinstance(scope[name], type) or not is_taken:
                found.setdefault(name, scope[name])
    return found | names


def _enclosing_scopes(owner: Any, module: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield the locals of each enclosing scope that is still running, the innermost first."""
    frame = inspect.currentframe()
    while frame:
        encloses = owner.__qualname__.startswith(f"{frame.f_code.co_qualname}.")
        if encloses and frame.f_globals is module:
            yield frame.f_locals
        frame = frame.f_back
