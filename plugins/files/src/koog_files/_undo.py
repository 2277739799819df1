"""Taking back a change to a file.

What is kept is JSON in the session's journal, so another process can undo the change. Journals
outlive releases: add keys, and never change the meaning of one.
"""

import base64
import hashlib
import posixpath
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from koog import ToolError
from koog_files._common_ends import common_ends
from koog_files._filesystem import FAILURES, FileSystem


def write_and_keep(fs: FileSystem, path: str, text: str) -> dict[str, Any]:
    """Write a file, and return what `undo` needs. One too large to undo is written all the same."""
    try:
        old = fs.read_bytes(path) if fs.exists(path) else None
        new_folders = _missing_folders(fs, path) if old is None else []
    except FAILURES as error:
        fs.write(path, text)
        return {"problem": str(error)}

    fs.write(path, text)
    try:
        new = fs.read_bytes(path)
        [file] = fs.entries(path)  # its own name, should `path` be a link
    except FAILURES as error:
        return {"problem": str(error)}
    return {
        "file": file,
        "written": _digest(new),
        "old": None if old is None else _difference(old, new),
        "folders": new_folders,
    }


def undo(fs: FileSystem, kept: Mapping[str, Any] | None) -> None:
    """Put the file back as it was, unless that would lose what someone has done to it since."""
    if kept is None or "problem" in kept:
        cause = kept["problem"] if kept else "The call is older than this tool's undo."
        raise ToolError(f"The file's earlier content was not kept. {cause}")

    file = kept["file"]
    old = kept["old"]
    current = fs.read_bytes(file) if fs.exists(file) else None
    digest = None if current is None else _digest(current)
    is_back_already = digest == (old["digest"] if old else None)

    if not is_back_already:
        if current is None or digest != kept["written"] or fs.entries(file) != [file]:
            raise ToolError(f"{file!r} was changed since this call, so it is left as it is.")
        if old is None:
            fs.remove(file)
        else:
            fs.write_bytes(file, _restore(old, current))

    for folder in kept["folders"]:
        with suppress(ToolError):  # it is gone already
            if not fs.entries(folder):
                fs.remove(folder)


def _missing_folders(fs: FileSystem, path: str) -> list[str]:
    """Return the folders that a write would make, the deepest first."""
    folders = []
    folder = posixpath.dirname(posixpath.normpath(path))
    while folder.strip("/") and not fs.exists(folder):
        folders.append(folder)
        folder = posixpath.dirname(folder)
    return folders


def _difference(old: bytes, new: bytes) -> dict[str, Any]:
    """Keep only the part that changed, or each small edit would store its whole file."""
    head, tail = common_ends(old, new)
    middle = zlib.compress(old[head : len(old) - tail])
    return {
        "digest": _digest(old),
        "head": head,
        "middle": base64.b64encode(middle).decode(),
        "tail": tail,
    }


def _restore(old: Mapping[str, Any], new: bytes) -> bytes:
    middle = zlib.decompress(base64.b64decode(old["middle"]))
    return new[: old["head"]] + middle + new[len(new) - old["tail"] :]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
