"""What the model is told when a script has ended."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
from pydantic_monty import MontyError, MontyRuntimeError, MontySyntaxError

from koog import ToolResult
from koog.tools import ToolOutput
from koog_code._functions import Function
from koog_code._leaving import MAX_CHARACTERS

SCRIPT_FILE = "<python-input-1>"
"""What the sandbox calls the script. Its first input defines the tools' functions."""

_NOTE_OF_EDIT = re.compile(r"\[A person changed the arguments [^\n]*\]\n")
"""The kernel puts this before the result of a call that was approved with other arguments."""
_MAX_ATTACHMENTS = 20
_MAX_FRAMES = 10
_SHOWN_CHARACTERS = 100


@attrs.define
class Call:
    """A tool call that a script made."""

    function: Function
    keywords: Mapping[str, Any]
    result: ToolResult | None = None
    is_awaited: bool = False

    @property
    def note_of_edit(self) -> str:
        """This is for the model. The script gets the result without it."""
        found = _NOTE_OF_EDIT.match(self.result.output) if self.result else None
        return found[0] if found else ""

    @property
    def output(self) -> str:
        return self.result.output.removeprefix(self.note_of_edit) if self.result else ""

    def __str__(self) -> str:
        shown = ", ".join(f"{key}={_short(repr(value))}" for key, value in self.keywords.items())
        return f"{self.function.name}({shown})"


def describe_error(error: MontyError, code: str, waited_at: int | None) -> str:
    """Return the error with the script's own lines that led to it.

    `waited_at` is the byte at which the script last waited. It stands in for the lines of a call
    that failed under `gather`, for which the sandbox gives none.
    """
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return f"The sandbox stopped: {error}"
    frames = error.traceback()
    numbers = [frame.line for frame in frames if frame.filename == SCRIPT_FILE]
    source = code.encode(errors="replace")
    if frames and not numbers and waited_at is not None:
        numbers = [len(source[: waited_at + 1].splitlines())]
    lines = dict(enumerate(source.splitlines(), 1))
    shown = [
        f"Line {number}: {_short(lines.get(number, b'').decode().strip())}"
        for number in numbers[-_MAX_FRAMES:]
    ]
    return "\n".join([*shown, error.display("type-msg")[:MAX_CHARACTERS]])


def success(value: str | None, printed: str, calls: Sequence[Call]) -> ToolOutput:
    # What is printed comes last, since the model may see only the start of a long result.
    sections = {
        "Calls that did not run as written": _edits(calls),
        "Result": value or "",
        "Calls that the script did not wait for": _list([c for c in calls if not c.is_awaited]),
        "Printed": printed,
    }
    filled = {title: text for title, text in sections.items() if text}
    if not filled:
        return _output("The script ended with no value, and printed nothing.", calls)
    if list(filled) in (["Result"], ["Printed"]):
        return _output(value or printed, calls)
    return _output(_join(filled), calls)


def failure(error: str, printed: str, calls: Sequence[Call]) -> ToolOutput:
    """The model will try again, so it must know what is done already."""
    unsafe = [call for call in calls if not call.function.tool.idempotent]
    sections = {
        "The script failed": error,
        "Calls that did not run as written": _edits(calls),
        "It had made these calls, which are not undone. Do not repeat their work": _list(unsafe),
        "Printed": printed,
    }
    return attrs.evolve(_output(_join(sections), calls), is_error=True)


def _output(text: str, calls: Sequence[Call]) -> ToolOutput:
    """A script cannot look at a picture, so the model gets those that its calls gave."""
    files = [file for call in calls if call.result for file in call.result.attachments]
    if len(files) > _MAX_ATTACHMENTS:
        text = f"[Of {len(files)} files, the last {_MAX_ATTACHMENTS} are attached.]\n{text}"
    return ToolOutput(text, files[-_MAX_ATTACHMENTS:])


def _list(calls: Sequence[Call]) -> str:
    return "\n".join(
        f"{call} -> {call.result.outcome}: {_short(repr(call.output))}"
        for call in calls
        if call.result
    )


def _edits(calls: Sequence[Call]) -> str:
    return "".join(f"{call} {call.note_of_edit}" for call in calls if call.note_of_edit).strip()


def _join(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"{title}:\n{text}" for title, text in sections.items() if text)


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
