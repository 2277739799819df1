"""Showing a call that waits, so that a person can judge it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from koog import PendingCall
from koog_cli._display import show_call
from koog_cli._terminal import plain, visible
from koog_cli._times import when

_SHORT_CALL = 100
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def list_pending(pending: Sequence[PendingCall]) -> str:
    """Each call's id and description, without colour."""
    described = [f"  {visible(call.id)}  {click.unstyle(describe_call(call))}" for call in pending]
    return "\n".join([each.replace("\n", "\n  ") for each in described])


def describe_call(call: PendingCall, heading: str = "Needs approval") -> str:
    """Return lines in colour. All but the first are indented, so none can pass for Koog's own."""
    if call.kind != "approval":
        first, *rest = plain(call.prompt).split("\n")
    elif _has_own_question(call):
        question, *details = call.prompt.removesuffix("\n").split("\n")
        first = f"{heading}: {question}"
        rest = [*_coloured(details)]
        if not _tells_all(call):
            rest += _arguments(call.arguments)
    elif len(show_call(call.tool, call.arguments)) <= _SHORT_CALL:
        first = f"{heading}: {show_call(call.tool, call.arguments)}"
        rest = []
    else:
        first = f"{heading}: {call.tool}"
        rest = [*_arguments(call.arguments)]
    return "\n  ".join([click.style(visible(first), fg="yellow"), *rest, *_terms(call)])


def _terms(call: PendingCall) -> Iterator[str]:
    if call.approver:
        yield visible(f"It is for the role {call.approver!r} to decide.")
    if call.deadline is not None:
        yield f"It is denied unless decided by {when(call.deadline)}."


def describe_arguments(call: PendingCall) -> str:
    return "\n  ".join([visible(call.tool), *_arguments(call.arguments)])


def has_diff(call: PendingCall) -> bool:
    return _has_own_question(call) and "\n@@ -" in call.prompt


def _has_own_question(call: PendingCall) -> bool:
    """The question that a tool gets by default only repeats the arguments, as JSON."""
    return bool(call.prompt) and not call.prompt.startswith(f"Run {call.tool} with {{")


def _tells_all(call: PendingCall) -> bool:
    """Whether the question can stand for the arguments, which are what the person agrees to."""
    match list(call.arguments.values()):
        case [str(only)] if only in call.prompt:
            return True
    return has_diff(call)


def _coloured(lines: Sequence[str]) -> Iterator[str]:
    is_in_diff = False
    for line in lines:
        is_in_diff = is_in_diff or line.startswith(("--- ", "@@ -"))
        colour = _DIFF_COLOURS.get(line[:1]) if is_in_diff else None
        yield click.style(_shown(line), fg=colour) if colour else _shown(line)


def _arguments(arguments: Mapping[str, Any]) -> Iterator[str]:
    """Text of several lines is shown as those lines, and anything else as JSON."""
    for name, value in arguments.items():
        if isinstance(value, str) and "\n" in value:
            yield f"{visible(name)}:"
            yield from (f"  │ {_shown(line)}" for line in value.split("\n"))
            continue
        text = json.dumps(value, ensure_ascii=False)
        if len(text) > _SHORT_CALL:
            text = json.dumps(value, ensure_ascii=False, indent=2)
        yield from map(_shown, f"{visible(name)}: {text}".split("\n"))


def _shown(line: str) -> str:
    """Tabs are layout. All else that cannot be seen is spelt out."""
    return "\t".join([visible(piece) for piece in line.split("\t")])
