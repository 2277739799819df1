"""The tools that read a file and list a folder."""

from itertools import islice
from typing import Any

from koog import ToolError, ToolOutput
from koog.plugins import checked
from koog.tools import FunctionTool
from koog_files._encoding import NotText
from koog_files._filesystem import FileSystem, start_of_walk, walk
from koog_files._ignore import Ignored
from koog_files._image import as_image
from koog_files._text import MAX_OUTPUT, MaxOutput, Page, lines, read_text


@checked
class ReadFileTool(FunctionTool[..., Any]):
    """`read_file`: an image, or at most `max_output` characters of a file's text."""

    def __init__(self, fs: FileSystem, *, max_output: MaxOutput = MAX_OUTPUT) -> None:

        def read_file(
            path: str, start_line: int = 1, end_line: int | None = None
        ) -> str | ToolOutput:
            """Read a file and return its text, or its image. Give only the path to read all of it.

            Args:
                path: A relative path, exactly as the user or a listing gave it.
            """
            try:
                text = read_text(fs, path)
            except NotText:
                image = as_image(path, fs.read_bytes(path))
                if image is None:
                    raise
                return ToolOutput(f"[The image {path} is attached.]", [image])
            return _page(path, text, start_line, end_line, max_output)

        super().__init__(read_file, idempotent=True)


def _page(path: str, text: str, start_line: int, end_line: int | None, max_output: int) -> str:
    total = text.count("\n") + (not text.endswith("\n"))
    if not text:
        return "[The file is empty.]"
    if not 1 <= start_line <= total or (end_line is not None and end_line < start_line):
        raise ToolError(f"{path!r} has lines 1 to {total}. Ask for a range within those.")
    page = Page(max_output)
    last = min(end_line or total, total)
    for number, line in enumerate(islice(lines(text), start_line - 1, last), start_line):
        if page.add(line):
            continue
        if page.lines:
            return page.text(f"Cut short. Go on with start_line={number} of {total}.")
        page.add(line[:max_output])
        rest = f" Go on with start_line={number + 1} of {total}." if number < last else ""
        return page.text(f"Line {number} is cut: it has {len(line)} characters.{rest}")
    if start_line == 1 and last == total:
        return page.text()
    return page.text(f"Lines {start_line} to {last} of {total}.")


@checked
class ListDirectoryTool(FunctionTool[..., str]):
    """`list_directory`: the paths under a folder, the shallowest first, up to `max_output`.

    With `gitignore`, a folder that git ignores is named and not entered.
    """

    def __init__(
        self, fs: FileSystem, *, max_output: MaxOutput = MAX_OUTPUT, gitignore: bool = False
    ) -> None:

        def list_directory(path: str = ".") -> str:
            """List the names of the files in a folder."""
            page = Page(max_output)
            errors: list[ToolError] = []
            ignored = Ignored(fs, start_of_walk(fs, path), gitignore=gitignore)
            for entry in walk(fs, path, lambda folder: folder not in ignored, errors.append):
                if not page.add(entry):
                    return page.text("There are more. List a folder that is further down.")
            if not page.lines:
                return "[The folder is empty.]"
            return page.text(*map(str, errors[:3]))

        super().__init__(list_directory, idempotent=True)
