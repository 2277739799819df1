"""From the JSON of a case to a `Case`, or to an error that says what is wrong with it."""

from __future__ import annotations

import hashlib
import json
import pkgutil
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any, TypeVar

from koog import ConfigError, KoogError, Message, Role, StructuredSchema, ToolOutput, ToolResult
from koog.prompt import ToolOutcome, pair_calls
from koog.tools import to_json
from koog_evals._case import CallPattern, Case, Checks, RecordedCall, Turn
from koog_evals._text import brief, quoted, suggestion

T = TypeVar("T")


def parse_case(data: Any, where: str) -> Case:
    _require_keys(data, [*_TURN_KEYS, "turns", "name", "metadata", "source"], "a case")
    if ("input" in data) == ("turns" in data):
        raise ConfigError('A case needs either "input" or "turns", and not both.')

    # A case is read as a conversation. Its own `output` and `reference` are the last turn's.
    written = _read(data, "turns", _turn_list) or [{"input": data.get("input")}]
    written[-1] = {key: data[key] for key in ("output", "reference") if key in data} | written[-1]
    turns = []
    recorded = _recorded_calls(data, turn=None)
    for index, each in enumerate(written):
        try:
            turns.append(_turn(each))
            recorded += _recorded_calls(each, turn=index)
        except ConfigError as error:
            raise ConfigError(f"Turn {index + 1}: {error}" if "turns" in data else error) from None

    case = Case(
        name=brief(_read(data, "name", _text) or turns[0].input.text or "(no text)", 60),
        where=where,
        turns=tuple(turns),
        checks=_checks(data),
        recorded=tuple(recorded),
        metadata=_read(data, "metadata", _json_object) or {},
        digest=hashlib.sha256(
            json.dumps(data, sort_keys=True, default=_label).encode()
        ).hexdigest(),
    )
    if all(checks == Checks() for checks in case._all_checks()):
        raise ConfigError(f"The case checks nothing. Add one of: {', '.join(_CHECKS)}.")
    return case


def _turn(data: Mapping[str, Any]) -> Turn:
    _require_keys(data, _TURN_KEYS, "a turn")
    input = _read(data, "input", _message)
    if input is None:
        raise ConfigError('It needs an "input".')
    output = _read(data, "output", _schema)
    return Turn(input, output, _read(data, "reference", _any_text), _checks(data))


def _checks(data: Mapping[str, Any]) -> Checks:
    stated: dict[str, Any] = {key: _read(data, key, _CHECKS[key]) for key in data if key in _CHECKS}
    return Checks(**stated)


def _recorded_calls(data: Mapping[str, Any], *, turn: int | None) -> list[RecordedCall]:
    found = _read(
        data, "tools", lambda given: [_recorded_call(each, turn) for each in _list(given)]
    )
    return found or []


def _recorded_call(data: Any, turn: int | None) -> RecordedCall:
    _require_keys(data, ["tool", "arguments", "result", "outcome", "attachments"], "a call")
    tool = _read(data, "tool", _text)
    if tool is None or "result" not in data:
        raise ConfigError('Write each as {"tool": "stock", "arguments": {"sku": 4}, "result": 7}.')
    result = ToolResult(
        id="",
        tool=tool,
        output=ToolOutput.of(data["result"]).text,
        outcome=_read(data, "outcome", _outcome) or ToolOutcome.OK,
        attachments=_read(data, "attachments", _attachments) or (),
    )
    return RecordedCall(_read(data, "arguments", _json_object), result, turn)


def _read(data: Mapping[str, Any], key: str, read: Callable[[Any], T]) -> T | None:
    if key not in data:
        return None
    try:
        return read(data[key])
    except KoogError as error:
        raise ConfigError(f'In "{key}": {error}') from None


def _require_keys(data: Any, known: Collection[str], what: str) -> None:
    if not isinstance(data, Mapping):
        raise _expected(f"{what} as a JSON object", data)
    for key in data:
        if key not in known:
            advice = suggestion(str(key), known)
            raise ConfigError(f"There is no key {quoted(key)} in {what}. {advice}")


def _expected(what: str, given: Any) -> ConfigError:
    return ConfigError(f"Expected {what}, not {quoted(given)}.")


def _label(value: Any) -> Any:
    """Stand in for what a case from Python may hold, in a way that is the same in each process."""
    if isinstance(value, Message):
        return value.to_json()
    if isinstance(value, StructuredSchema):
        return value.schema
    if callable(value):
        return getattr(value, "__qualname__", type(value).__name__)
    return str(value)


# Each of these reads the value of one kind of key.


def _any_text(given: Any) -> str:
    if not isinstance(given, str):
        raise _expected("text in quotes", given)
    return given


def _text(given: Any) -> str:
    if not _any_text(given).strip():
        raise ConfigError("The text is empty.")
    return str(given)


def _list(given: Any) -> list[Any]:
    """One item may stand without its brackets."""
    return list(given) if isinstance(given, list | tuple) else [given]


def _texts(given: Any) -> tuple[str, ...]:
    return tuple(_text(each) for each in _list(given))


def _json_object(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise _expected("a JSON object", given)
    return dict(to_json(given))


def _turn_list(given: Any) -> list[dict[str, Any]]:
    if not isinstance(given, list | tuple) or not given:
        raise _expected("a list with at least one turn", given)
    return [dict(each) if isinstance(each, Mapping) else {"input": each} for each in given]


def _message(given: Any) -> Message:
    if isinstance(given, Mapping):
        given = Message.from_json(given)
    if not isinstance(given, Message):
        return Message.user(_text(given))
    if not pair_calls([given]):
        raise ConfigError("The message is empty.")
    return given


def _attachments(given: Any) -> Any:
    return Message.from_json({"role": Role.USER, "parts": _list(given)}).attachments


def _outcome(given: Any) -> ToolOutcome:
    if given not in list(ToolOutcome):
        raise _expected(f"one of {', '.join(ToolOutcome)}", given)
    return ToolOutcome(given)


def _pattern(given: Any) -> re.Pattern[str]:
    try:
        return re.compile(_text(given))
    except (re.error, OverflowError) as error:
        raise ConfigError(f"This is no regular expression: {error}.") from None


def _call_patterns(given: Any) -> tuple[CallPattern, ...]:
    patterns = []
    for each in _list(given):
        call = {"tool": each} if isinstance(each, str) else each
        _require_keys(call, ["tool", "arguments"], "a call")
        tool = _read(call, "tool", _text)
        if tool is None:
            raise ConfigError('A call needs a "tool".')
        patterns.append(CallPattern(tool, _read(call, "arguments", _json_object) or {}))
    return tuple(patterns)


def _count(given: Any) -> int:
    if type(given) not in (int, float) or given < 1 or given % 1:  # a spreadsheet writes 3.0
        raise _expected("a whole number from 1", given)
    return int(given)


def _dollars(given: Any) -> Decimal:
    if type(given) not in (int, float, Decimal) or not 0 <= given < float("inf"):
        raise _expected("a number of US dollars, such as 0.05", given)
    return Decimal(str(given))


def _imported(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if ":" not in given:
        raise _expected('"module:attribute"', given)
    try:
        return pkgutil.resolve_name(given)
    except Exception as error:
        why = brief(f"{type(error).__name__}: {error}")
        raise ConfigError(f"Cannot import {quoted(given)} ({why}).") from error


def _function(given: Any) -> Any:
    function = _imported(given)
    if not callable(function):
        raise _expected('a function, as "module:attribute"', given)
    return function


def _schema(given: Any) -> StructuredSchema[Any]:
    if isinstance(given, int | float | list | None):
        raise _expected('a JSON Schema, or a type as "module:attribute"', given)
    return StructuredSchema.of(_imported(given))


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "contains": _texts,
    "not_contains": _texts,
    "equals": _text,
    "matches": _pattern,
    "value": lambda given: (to_json(given),),
    "calls": _call_patterns,
    "not_calls": _call_patterns,
    "max_steps": _count,
    "max_cost": _dollars,
    "judge": _text,
    "check": _function,
}
_TURN_KEYS = ["input", "output", "reference", "tools", *_CHECKS]
