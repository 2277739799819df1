"""A node's own side effect, journalled."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from koog._annotations import resolve_hint, signature_of
from koog._threads import call_off_loop
from koog.errors import ConfigError
from koog.journal._changes import StepTaken
from koog.journal._path import EntryPath
from koog.journal._values import Unstorable, dump_value, load_value
from koog.run._scope import Scope, StepInProgress, current_step
from koog.tools import from_json, to_json

_NO_INPUT = object()


class StorageChanges(NamedTuple):
    set: Mapping[str, Any] = {}
    removed: tuple[str, ...] = ()


class StepStorage(Protocol):
    """A node's storage. A step that is skipped must still leave its changes there."""

    def _watch(self) -> Callable[[], StorageChanges]: ...
    def _apply(self, changes: StorageChanges) -> None: ...


class Step(NamedTuple):
    name: str
    function: Callable[[], Any]
    returns: Any


async def take_step(scope: Scope, path: EntryPath, step: Step, storage: StepStorage | None) -> Any:
    if taken := scope.run.replay.find(path, StepTaken, f"step {step.name}"):
        scope.catch_up(path)
        if storage is not None:
            storage._apply(StorageChanges(taken.set, taken.removed))
        if taken.typed:
            return from_json(taken.value, _result_type(step))
        return load_value(taken.value, (), None)

    await scope.run.flush()  # an owner that has lost its claim stops here
    changes_since = StorageChanges if storage is None else storage._watch()
    token = current_step.set(StepInProgress(taken_by=scope, inside=scope.child(path)))
    try:
        value = await call_off_loop(step.function)
    finally:
        current_step.reset(token)

    try:
        stored = dump_value(value, (), _NO_INPUT)
        is_typed = False
    except (Unstorable, RecursionError):
        stored = to_json(value)
        is_typed = True
        value = from_json(stored, _result_type(step))  # now as on a resume
    changed = changes_since()
    scope.catch_up(path)
    scope.record(path, StepTaken(step.name, stored, is_typed, changed.set, changed.removed))
    await scope.run.flush()
    return value


def _result_type(step: Step) -> Any:
    try:
        return step.returns or _return_hint(getattr(step.function, "func", step.function))
    except (ConfigError, ValueError, TypeError):
        raise ConfigError(
            f"Step {step.name!r} returns more than plain data, so a resumed run needs its type. "
            "Pass returns=TheType."
        ) from None


def _return_hint(function: Callable[..., Any]) -> Any:
    signature = signature_of(function)
    if signature.return_annotation is signature.empty:
        raise ValueError("it has no return annotation")
    return resolve_hint(inspect.unwrap(function), signature.return_annotation)
