"""The tools as a set."""

import os
from collections.abc import Sequence

from koog import PluginHost, Tool
from koog.plugins import checked
from koog.tools import Approval
from koog_files._filesystem import FileSystem
from koog_files._local import PRIVATE, LocalFileSystem
from koog_files._read import ListDirectoryTool, ReadFileTool
from koog_files._search import RegexSearchTool
from koog_files._text import MAX_OUTPUT, MaxOutput
from koog_files._write import EditFileTool, WriteFileTool


@checked
def file_tools(
    root: str | os.PathLike[str] | FileSystem = ".",
    *,
    writable: bool = False,
    needs_approval: Approval = False,
    max_output: MaxOutput = MAX_OUTPUT,
) -> list[Tool]:
    """Return the tools that read, list and search, and if asked those that write and edit.

    Args:
        root: The folder that they are confined to, or a `FileSystem`.
        writable: Add `write_file` and `edit_file`.
        needs_approval: Whether those two wait for a person: always, or when a predicate says so.
        max_output: The most characters of files, names or matches in one result.
    """
    fs = root if isinstance(root, FileSystem) else LocalFileSystem(root)
    readers = (ReadFileTool, ListDirectoryTool, RegexSearchTool)
    writers = (WriteFileTool, EditFileTool) if writable else ()
    return [
        *[reader(fs, max_output=max_output) for reader in readers],
        *[writer(fs, needs_approval=needs_approval) for writer in writers],
    ]


def create(
    host: PluginHost,
    *,
    root: str | os.PathLike[str] = ".",
    writable: bool = False,
    needs_approval: Approval = False,
    exclude: Sequence[str] = PRIVATE,
    max_output: MaxOutput = MAX_OUTPUT,
) -> list[Tool]:
    fs = LocalFileSystem(root, exclude=exclude)
    return file_tools(fs, writable=writable, needs_approval=needs_approval, max_output=max_output)
