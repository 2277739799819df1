"""The tools as a set."""

import os
from collections.abc import Sequence

from koog import PluginHost, Tool
from koog.plugins import checked
from koog.tools import Approval
from koog_files._filesystem import FileSystem
from koog_files._local import LEGACY_ENCODING, PRIVATE, LocalFileSystem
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
    gitignore: bool = False,
    prefix: str = "",
) -> list[Tool]:
    """Return the tools that read, list and search, and if asked those that write and edit.

    Args:
        root: The folder that they are confined to, or a `FileSystem`.
        writable: Add `write_file` and `edit_file`.
        needs_approval: Whether those two wait for a person: always, or when a predicate says so.
        max_output: The most characters of files, names or matches in one result.
        gitignore: Whether listing and searching pass over what `.gitignore` files name.
        prefix: Goes in front of each tool's name, as in `"docs_"`, for an agent with several roots.
    """
    fs = root if isinstance(root, FileSystem) else LocalFileSystem(root)
    tools: list[Tool] = [
        ReadFileTool(fs, max_output=max_output),
        ListDirectoryTool(fs, max_output=max_output, gitignore=gitignore),
        RegexSearchTool(fs, max_output=max_output, gitignore=gitignore),
    ]
    if writable:
        tools.append(WriteFileTool(fs, needs_approval=needs_approval))
        tools.append(EditFileTool(fs, needs_approval=needs_approval))
    return [tool.replace(name=prefix + tool.name) for tool in tools]


def create(
    host: PluginHost,
    *,
    root: str | os.PathLike[str] = ".",
    writable: bool = False,
    needs_approval: Approval = False,
    exclude: Sequence[str] = PRIVATE,
    encoding: str = LEGACY_ENCODING,
    max_output: MaxOutput = MAX_OUTPUT,
    gitignore: bool = False,
    prefix: str = "",
) -> list[Tool]:
    fs = LocalFileSystem(root, exclude=exclude, encoding=encoding)
    return file_tools(
        fs,
        writable=writable,
        needs_approval=needs_approval,
        max_output=max_output,
        gitignore=gitignore,
        prefix=prefix,
    )
