"""The tool that searches files. RE2 takes time in proportion to the text, whatever the pattern."""

import time
from collections.abc import Iterator

import re2  # type: ignore[import-untyped]

from koog import ToolError
from koog.plugins import checked
from koog.tools import FunctionTool
from koog_files._filesystem import FileSystem, is_source, walk
from koog_files._text import MAX_OUTPUT, MaxOutput, Page, lines, read_text

MAX_SECONDS = 10.0
MAX_PATTERN_LENGTH = 10_000

_STEPS_AT_ONCE = 100_000_000  # characters times the size of the pattern: about a second at worst
_SHOWN = 200


@checked
class RegexSearchTool(FunctionTool[..., str]):
    """`search_files`: the lines that match a pattern in RE2's syntax, up to `max_output`."""

    def __init__(self, fs: FileSystem, *, max_output: MaxOutput = MAX_OUTPUT) -> None:

        def search_files(regex: str, path: str = ".") -> str:
            """Find which files under a folder have lines that match a regular expression."""
            search, page = _Search(regex), Page(max_output)
            try:
                for match in search.matches(fs, path):
                    if not page.add(match):
                        return page.text("There are more. Narrow the regex or the path.")
            except TimeoutError:
                return page.text(f"Stopped after {MAX_SECONDS:g} seconds. Narrow the path.")
            remarks = [] if page.lines else ["Nothing matches."]
            if skipped := search.skipped:
                remarks.append(f"{len(skipped)} could not be searched in full. First: {skipped[0]}")
            return page.text(*remarks)

        super().__init__(search_files, idempotent=True)


class _Search:
    def __init__(self, regex: str) -> None:
        if len(regex) > MAX_PATTERN_LENGTH:
            raise ToolError(f"The regex is longer than {MAX_PATTERN_LENGTH} characters.")
        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        try:
            self._pattern = re2.compile(f"(?m){regex}", options)
        except (re2.error, UnicodeError) as error:
            why = error.args[0]
            why = why.decode(errors="replace") if isinstance(why, bytes) else error
            raise ToolError(
                f"The regex is not valid ({str(why)[:200]}). Use RE2's syntax, which has no "
                "lookaround and no backreferences."
            ) from error
        self._at_once: int = _STEPS_AT_ONCE // self._pattern.programsize
        self._has_text_anchors = "\\A" in regex or "\\z" in regex
        self._deadline = time.monotonic() + MAX_SECONDS
        self.skipped: list[str] = []

    def matches(self, fs: FileSystem, path: str) -> Iterator[str]:
        for entry in walk(fs, path, is_source, lambda error: self.skipped.append(str(error))):
            self._check_time()
            try:
                text = "" if entry.endswith("/") else read_text(fs, entry)
            except ToolError as error:
                self.skipped.append(str(error))
            else:
                yield from self._in_file(entry, text.encode(errors="replace").decode())

    def _in_file(self, path: str, text: str) -> Iterator[str]:
        start, number = 0, 1
        while start < len(text):
            # Whole blocks of lines are ruled out at once, which is far quicker than one by one.
            end = text.find("\n", start + min(self._at_once, 4096)) + 1 or len(text)
            block = text[start:end]
            self._check_time()
            if len(block) > self._at_once or self._has_text_anchors or self._pattern.search(block):
                for offset, line in enumerate(lines(block)):
                    self._check_time()
                    if len(line) > self._at_once:
                        self.skipped.append(f"line {number + offset} of {path!r} is too long.")
                    if found := self._pattern.search(line[: self._at_once]):
                        yield f"{path}:{number + offset}: {_around(line, found.start())}"
            start, number = end, number + block.count("\n")

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError


def _around(line: str, at: int) -> str:
    start = max(0, min(at - _SHOWN // 4, len(line) - _SHOWN))
    return "…" * (start > 0) + line[start : start + _SHOWN] + "…" * (start + _SHOWN < len(line))
