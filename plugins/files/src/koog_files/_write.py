"""The tools that change files."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from koog import ToolContext, ToolError
from koog.tools import Approval, FunctionTool, UserRequest
from koog_files import _form, _undo
from koog_files._diff import describe
from koog_files._filesystem import FAILURES, FileSystem
from koog_files._text import as_shown

# Runs and sub-agents work at the same time, and two edits of one file must both take effect.
_changing = threading.Lock()


class _ChangeTool(FunctionTool[..., str]):
    """What writing and editing share: a diff for whoever approves, and an undo."""

    def __init__(
        self, fs: FileSystem, function: Callable[..., str], needs_approval: Approval
    ) -> None:
        self._fs = fs
        super().__init__(
            function, needs_approval=needs_approval, sequential=True, undo=self._take_back
        )

    async def ask(self, arguments: Mapping[str, Any], context: ToolContext) -> UserRequest | None:
        """If the call needs approval, ask with one line and a unified diff under it."""
        question = await super().ask(arguments, context)
        if question is None:
            return None
        return UserRequest(question.kind, await asyncio.to_thread(self._preview, **arguments))

    def _write(self, path: str, text: str, context: ToolContext | None) -> None:
        # A direct call has no context, and a test's own stand-in for one may keep nothing.
        if context is not None and hasattr(context, "keep_for_undo"):
            context.keep_for_undo(_undo.write_and_keep(self._fs, path, text))
        else:
            self._fs.write(path, text)

    def _take_back(self, arguments: Mapping[str, Any], result: str, context: ToolContext) -> None:
        with _changing:
            _undo.undo(self._fs, context.kept)

    @abstractmethod
    def _preview(self, *args: Any, **kwargs: Any) -> str:
        """Describe the change that these arguments would make."""


class WriteFileTool(_ChangeTool):
    """`write_file`: create or replace a file. One that is replaced keeps its form."""

    def __init__(self, fs: FileSystem, *, needs_approval: Approval = False) -> None:
        def write_file(path: str, content: str, *, context: ToolContext | None = None) -> str:
            """Create a file, or replace all of its text."""
            with _changing:
                text = _text_if_any(fs, path) or ""
                self._write(path, _form.rewrite(text, content), context)
            return f"Wrote {len(content)} characters to {path}."

        super().__init__(fs, write_file, needs_approval)

    def _preview(self, path: str, content: str) -> str:
        text = _text_if_any(self._fs, path)
        if text is not None:
            return describe(self.name, path, as_shown(text), as_shown(_form.rewrite(text, content)))
        note = "over a file that cannot be shown" if self._fs.exists(path) else "a new file"
        return describe(self.name, path, "", as_shown(content), note)


class EditFileTool(_ChangeTool):
    """`edit_file`: replace a piece of text. The file keeps its form."""

    def __init__(self, fs: FileSystem, *, needs_approval: Approval = False) -> None:
        def edit_file(
            path: str,
            old_text: str,
            new_text: str,
            replace_all: bool = False,
            *,
            context: ToolContext | None = None,
        ) -> str:
            """Replace old_text, copied exactly from a file, with new_text."""
            with _changing:
                text = fs.read(path)
                edited, count = _form.replace(
                    text, old_text, new_text, every=replace_all, path=path
                )
                self._write(path, edited, context)
            return f"Made {count} replacement{'s' * (count > 1)} in {path}."

        super().__init__(fs, edit_file, needs_approval)

    def _preview(self, path: str, old_text: str, new_text: str, replace_all: bool) -> str:
        try:
            text = self._fs.read(path)
            edited, _ = _form.replace(text, old_text, new_text, every=replace_all, path=path)
        except ToolError:
            # All of a reply's questions are put at once, so an earlier call may yet make this fit.
            note = "not yet possible in the file as it is" + (", everywhere" if replace_all else "")
            return describe(
                self.name, path, as_shown(f"{old_text}\n"), as_shown(f"{new_text}\n"), note
            )
        return describe(self.name, path, as_shown(text), as_shown(edited))


def _text_if_any(fs: FileSystem, path: str) -> str | None:
    """A file that is missing, or is no text, has no form to keep and nothing to compare."""
    try:
        text = fs.read(path)
    except FAILURES:
        return None
    return None if "\0" in text else text
