"""A file's text as the model sees it, and the bound on what it is shown."""

import re
from collections.abc import Iterator
from typing import Annotated, TypeAlias

from koog.plugins import Bounds
from koog_files._encoding import BOM, NotText
from koog_files._filesystem import FileSystem

MAX_OUTPUT = 20_000
MaxOutput: TypeAlias = Annotated[int, Bounds(ge=100)]

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def unify_line_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def as_shown(text: str) -> str:
    return unify_line_breaks(text.removeprefix(BOM))


def read_text(fs: FileSystem, path: str) -> str:
    text = fs.read(path)
    if "\0" in text:
        line = unify_line_breaks(text.partition("\0")[0]).count("\n") + 1
        raise NotText(
            f"{path!r} is binary: line {line} has a NUL. If it is text, remove the NULs, or save "
            "it as UTF-8."
        )
    return as_shown(text)


def lines(text: str) -> Iterator[str]:
    """Split where an editor does, one line at a time. `str.splitlines` also splits elsewhere."""
    return (found[0].removesuffix("\n") for found in _LINE.finditer(text))


class Page:
    """Lines of output that fit a number of characters."""

    def __init__(self, room: int) -> None:
        self.lines: list[str] = []
        self._room = room

    def add(self, line: str) -> bool:
        """Add the line if it fits, and say whether it did."""
        if fits := len(line) <= self._room:
            self.lines.append(line)
            self._room -= len(line) + 1
        return fits

    def text(self, *remarks: str) -> str:
        return "\n".join([*self.lines, *[f"[{remark}]" for remark in remarks]])
