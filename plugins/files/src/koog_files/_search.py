"""The tool that searches files. RE2 takes time in proportion to the text, whatever the pattern."""

import time
from collections.abc import Iterator

import re2  # type: ignore[import-untyped]

from koog import ToolError
from koog.plugins import checked
from koog.tools import FunctionTool
from koog_files._filesystem import FileSystem, is_file, start_of_walk, walk
from koog_files._glob import Glob
from koog_files._ignore import Ignored
from koog_files._text import MAX_OUTPUT, MaxOutput, Page, lines, read_text

MAX_SECONDS = 10.0
MAX_PATTERN_LENGTH = 10_000

_STEPS_AT_ONCE = 100_000_000  # characters times the size of the pattern: about a second at worst
_SHOWN = 200
_NAMED = 10


@checked
class RegexSearchTool(FunctionTool[..., str]):
    """`search_files`: the lines that match a pattern in RE2's syntax, up to `max_output`.

    With `gitignore`, what git ignores is searched only when the path names it.
    """

    def __init__(
        self, fs: FileSystem, *, max_output: MaxOutput = MAX_OUTPUT, gitignore: bool = False
    ) -> None:

        def search_files(regex: str, path: str = ".", glob: str | None = None) -> str:
            """Find which files under a folder have lines that match a regular expression.

            Args:
                glob: Search only the files that fit it, such as *.py or src/**/*.{ts,tsx}.
            """
            search = _Search(regex)
            files = _Files(fs, path, glob, gitignore=gitignore)
            page = Page(max_output)
            try:
                for match in search.matches(fs, files):
                    if not page.add(match):
                        return page.text("There are more. Narrow the regex or the path.")
            except TimeoutError:
                return page.text(f"Stopped after {MAX_SECONDS:g} seconds. Narrow the path.")
            remarks = [] if page.lines else ["Nothing matches."]
            skipped = [*files.errors, *search.skipped]
            if skipped:
                remarks.append(f"{len(skipped)} could not be searched in full. First: {skipped[0]}")
            return page.text(*remarks, *files.remarks())

        super().__init__(search_files, idempotent=True)


class _Files:
    """The files to search, and a record of what was left out, of which the model is told."""

    def __init__(self, fs: FileSystem, path: str, glob: str | None, *, gitignore: bool) -> None:
        self._fs = fs
        self._path = path
        start = start_of_walk(fs, path)
        self._glob = Glob(glob, start) if glob else None
        self._ignored = Ignored(fs, start, gitignore=gitignore)
        self._is_one_file = is_file(fs, path)
        self._passed_over: list[str] = []
        self._has_file = False
        self.errors: list[ToolError] = []

    def entries(self) -> Iterator[str]:
        """Yield every entry of the walk. `takes` says which to read."""
        return walk(
            self._fs, self._path, lambda entry: entry not in self._ignored, self.errors.append
        )

    def takes(self, entry: str) -> bool:
        is_folder = entry.endswith("/")
        if not is_folder and self._glob and not self._glob.fits(entry):
            return False
        if entry in self._ignored and not self._is_one_file:
            if not entry.endswith("__pycache__/"):  # they would crowd out the names that matter
                self._passed_over.append(entry)
            return False
        self._has_file |= not is_folder
        return not is_folder

    def remarks(self) -> Iterator[str]:
        if self._glob and not self._has_file:
            yield "No file that was looked at fits the glob."
        if self._passed_over:
            names = ", ".join(self._passed_over[:_NAMED])
            rest = len(self._passed_over) - _NAMED
            names += f" and {rest} more" if rest > 0 else ""
            yield f"Hidden or ignored, and searched only if given as the path: {names}"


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

    def matches(self, fs: FileSystem, files: _Files) -> Iterator[str]:
        for entry in files.entries():
            self._check_time()
            if not files.takes(entry):
                continue
            try:
                text = read_text(fs, entry)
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
