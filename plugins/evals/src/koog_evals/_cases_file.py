"""Reading all the cases, so that every mistake is known before anything is spent."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from koog import ConfigError
from koog_evals._case import Case
from koog_evals._parsing import parse_case
from koog_evals._text import quoted

Cases: TypeAlias = str | os.PathLike[str] | Iterable[Case | Mapping[str, Any]]

MAX_FILE_BYTES = 2**28
_MISTAKES_SHOWN = 10


def load_cases(cases: Cases) -> list[Case]:
    """Read a file with one case on each line, or cases that are dictionaries of the same form.

    Raises `ConfigError`, which names each bad line.
    """
    if isinstance(cases, str | os.PathLike):
        return _parse_all(_lines_of(Path(cases)), _parse_line, source=str(cases))
    if isinstance(cases, Mapping | Case):
        cases = [cases]
    items = [(f"Case {number}", each) for number, each in enumerate(cases, 1)]
    return _parse_all(items, _parse_item, source="The list")


def refuse(mistakes: list[str]) -> None:
    """Raise one error for all of the mistakes, if there are any."""
    if len(mistakes) > _MISTAKES_SHOWN:
        mistakes = [*mistakes[:_MISTAKES_SHOWN], f"And {len(mistakes) - _MISTAKES_SHOWN:,} more."]
    if mistakes:
        raise ConfigError("\n".join(mistakes))


def _parse_all(
    items: Iterable[tuple[str, Any]], parse: Callable[[Any, str], Case], *, source: str
) -> list[Case]:
    cases = []
    mistakes = []
    for where, item in items:
        try:
            cases.append(parse(item, where))
        except ConfigError as error:
            mistakes.append(f"{where}: {error}")
        except RecursionError:
            mistakes.append(f"{where}: It is nested too deeply.")
    refuse(mistakes)
    if not cases:
        raise ConfigError(f"{source} has no cases.")
    return cases


def _lines_of(path: Path) -> list[tuple[str, str]]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is larger than 256 MB, which is the limit. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error

    if text.lstrip().startswith("["):
        raise ConfigError(f"{path} is a JSON array. Write each case on a line of its own instead.")

    folder = str(path.resolve().parent)
    if folder not in sys.path:  # a case may name a function in a module beside its file
        sys.path.append(folder)
    lines = enumerate(text.split("\n"), 1)  # `splitlines` would also cut at U+2028 in a string
    return [(f"{path}, line {number}", line) for number, line in lines if line.strip()]


def _parse_item(item: Any, where: str) -> Case:
    return item if isinstance(item, Case) else parse_case(item, where)


def _parse_line(line: str, where: str) -> Case:
    try:
        data = json.loads(line, object_pairs_hook=_without_repeats, parse_constant=_no_number)
    except ValueError as error:
        why = error
        if isinstance(error, json.JSONDecodeError):
            why = ValueError(f"{error.msg.removesuffix(' at')} at column {error.colno}")
        raise ConfigError(f"This is not JSON ({why}). Write one whole case on each line.") from None
    return parse_case(data, where)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last of two equal keys, and a check would be lost without a word."""
    data = {}
    for key, value in pairs:
        if key in data:
            raise ConfigError(f"The key {quoted(key)} is there twice. For two values, use a list.")
        data[key] = value
    return data


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")
