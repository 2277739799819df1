"""How a tool call looks in an editor. The file and shell tools are known by their names."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from acp import schema

from koog import ToolResult
from koog_acp._content import block_of
from koog_acp._settings import Settings, includes

FOLDER_TOOLS: dict[str, tuple[schema.ToolKind, str, str]] = {
    "read_file": ("read", "Read", "path"),
    "list_directory": ("read", "List", "path"),
    "search_files": ("search", "Search for", "regex"),
    "write_file": ("edit", "Write", "path"),
    "edit_file": ("edit", "Edit", "path"),
    "execute_shell_command": ("execute", "Run", "command"),
}
"""The kind of each, and the verb and the argument that make its title."""


def describe(tool: str, arguments: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """Return the fields of a call. Its arguments are the model's, and may be of any type."""
    kind, verb, subject = FOLDER_TOOLS.get(tool, ("other", "", ""))
    fields: dict[str, Any] = {"title": tool, "kind": kind}
    if not includes(settings.show_arguments, tool):
        return fields
    fields["raw_input"] = arguments
    if tool not in FOLDER_TOOLS:
        return fields
    if isinstance(arguments.get(subject), str):
        fields["title"] = f"{verb} {_printable(arguments[subject])}"
    if path := _locate(arguments.get("path"), settings):
        fields["locations"] = [schema.ToolCallLocation(path=path)]
        fields["content"] = _diff(tool, path, arguments)
    return fields


def content_of(result: ToolResult, settings: Settings) -> list[Any] | None:
    """Return `None` to leave what the call shows as it is."""
    if not includes(settings.show_results, result.tool):
        return None
    blocks = [fenced(result.output), *map(block_of, result.attachments)]
    return [schema.ContentToolCallContent(content=block) for block in blocks]


def fenced(text: str) -> schema.TextContentBlock:
    """Editors draw text as Markdown, in which a tool's text could hide lines or load an image."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return schema.TextContentBlock(text=f"{fence}\n{text}\n{fence}")


def _printable(text: str) -> str:
    """Spell out line breaks and control characters, so that a title hides no part of a command."""
    return "".join([each if each.isprintable() else ascii(each)[1:-1] for each in text])


def _locate(path: object, settings: Settings) -> str | None:
    """An editor may open a location by itself, so one outside the folder is left out."""
    if not isinstance(path, str) or not path.isprintable():
        return None
    file = settings.folder / path
    is_inside = file.is_relative_to(settings.folder) and ".." not in file.parts
    return str(file) if is_inside else None


def _diff(tool: str, path: str, arguments: Mapping[str, Any]) -> list[Any] | None:
    """No file is read for this, since only the tools know which files are private."""
    texts = {name: value for name, value in arguments.items() if isinstance(value, str)}
    if tool == "edit_file" and {"old_text", "new_text"} <= texts.keys():
        return [
            schema.FileEditToolCallContent(
                path=path, old_text=texts["old_text"], new_text=texts["new_text"]
            )
        ]
    # To an editor, a diff without an old text says that the file is new.
    if tool == "write_file" and "content" in texts and not os.path.lexists(path):
        return [schema.FileEditToolCallContent(path=path, new_text=texts["content"])]
    return None
