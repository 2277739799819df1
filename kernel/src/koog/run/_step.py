"""A node's own side effect, journalled."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from koog._annotations import resolve_hint, signature_of
from koog._threads import call_off_loop
from koog.errors import ConfigError
from koog.journal._values import Unstorable, dump_value, load_value
from koog.run._scope import Scope, current_step
from koog.tools import from_json, to_json

_NO_INPUT = object()


class StepStorage(Protocol):
    """A node's storage. A step that is skipped must still leave its changes there."""

    def _watch(self) -> Callable[[], dict[str, Any]]: ...
    def _apply(self, changes: Mapping[str, Any]) -> None: ...


async def take_step(
    scope: Scope,
    path: str,
    name: str,
    function: Callable[[], Any],
    returns: Any,
    storage: StepStorage | None,
) -> Any:
    if entry := scope.run.replay.find(path, "step", name):
        scope.catch_up(path)
        if storage is not None:
            storage._apply(entry.data)
        if entry.data.get("typed"):
            return from_json(entry.data["value"], _type_of(name, function, returns))
        return load_value(entry.data["value"], (), None)
    await scope.run.writer.flush()  # an owner that has lost its claim stops here
    changes = dict if storage is None else storage._watch()
    token = current_step.set((scope, scope.child(path)))
    try:
        value = await call_off_loop(function)
    finally:
        current_step.reset(token)
    try:
        data = {"name": name, "value": dump_value(value, (), _NO_INPUT)}
    except (Unstorable, RecursionError):
        data = {"name": name, "value": to_json(value), "typed": True}
        value = from_json(data["value"], _type_of(name, function, returns))
    scope.catch_up(path)
    scope.write(path, "step", data | changes())
    await scope.run.writer.flush()
    return value


def _type_of(name: str, function: Callable[[], Any], returns: Any) -> Any:
    try:
        return returns or _return_hint(getattr(function, "func", function))
    except (ConfigError, ValueError, TypeError):
        raise ConfigError(
            f"Step {name!r} returns more than plain data, so a resumed run needs its type. "
            "Pass returns=TheType."
        ) from None


def _return_hint(function: Callable[..., Any]) -> Any:
    signature = signature_of(function)
    if signature.return_annotation is signature.empty:
        raise ValueError("it has no return annotation")
    return resolve_hint(inspect.unwrap(function), signature.return_annotation)
