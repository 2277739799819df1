"""The tools that change files."""

import re
import threading

from koog import ToolError
from koog.tools import Approval, FunctionTool
from koog_files._filesystem import FileSystem
from koog_files._text import unify_line_breaks

# Runs and sub-agents work at the same time, and two edits of one file must both take effect.
_changing = threading.Lock()
_LINE_BREAK = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"


class WriteFileTool(FunctionTool[..., str]):
    """`write_file`: create or replace a file."""

    def __init__(self, fs: FileSystem, *, needs_approval: Approval = False) -> None:
        def write_file(path: str, content: str) -> str:
            """Create a file, or replace all of its text."""
            with _changing:
                fs.write(path, content)
            return f"Wrote {len(content)} characters to {path}."

        super().__init__(write_file, needs_approval=needs_approval, sequential=True)


class EditFileTool(FunctionTool[..., str]):
    """`edit_file`: replace a piece of text. The file keeps its line endings and byte order mark."""

    def __init__(self, fs: FileSystem, *, needs_approval: Approval = False) -> None:
        def edit_file(path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
            """Replace old_text, copied exactly from a file, with new_text."""
            if not old_text:
                raise ToolError("old_text is empty. Give the text to replace.")
            pattern = _LINE_BREAK.join(map(re.escape, unify_line_breaks(old_text).split("\n")))
            with _changing:
                text = fs.read(path)
                usual = re.search(r"\r\n?|\n", text)
                new_text = unify_line_breaks(new_text).replace("\n", usual[0] if usual else "\n")
                count = unify_line_breaks(text).count(unify_line_breaks(old_text))
                if not count:
                    raise ToolError(f"old_text is not in {path!r}. Read it, and copy exactly.")
                if count > 1 and not replace_all:
                    raise ToolError(
                        f"old_text is in {path!r} {count} times. Include more of the text around "
                        "it, or set replace_all."
                    )
                fs.write(path, re.sub(pattern, lambda _: new_text, text))
            return f"Made {count} replacement{'s' * (count > 1)} in {path}."

        super().__init__(edit_file, needs_approval=needs_approval, sequential=True)
