"""Finding and reading the text files in a folder."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import attrs

from koog.errors import ConfigError

MARKDOWN = (".md", ".markdown", ".mdx")
PATTERNS = tuple(f"*{suffix}" for suffix in (*MARKDOWN, ".txt", ".text", ".rst"))
MAX_FILE_BYTES = 20 * 2**20
_TOOLING = {"node_modules", "__pycache__", "site-packages"}


class NotText(Exception):
    """The file was read, and is not for the index. The message says why."""


@attrs.define
class Listing:
    """Paths are relative to the folder, with forward slashes."""

    files: list[str] = attrs.Factory(list)
    skipped: dict[str, str] = attrs.Factory(dict)
    unreadable: set[str] = attrs.Factory(set)

    def fail(self, path: str, error: OSError) -> None:
        self.unreadable.add(path)
        self.skipped[path] = f"cannot be read: {error.strerror}"

    def hides(self, path: str) -> bool:
        """Whether this file, or a folder above it, could not be read."""
        return any(each.as_posix() in self.unreadable for each in (Path(path), *Path(path).parents))


def scan(root: Path, include: Sequence[str], exclude: Sequence[str]) -> Listing:
    listing, folders = Listing(), [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(root / folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            if not folder:
                raise ConfigError(f"Cannot read the folder {root}: {error.strerror}.") from error
            listing.fail(folder, error)
            continue
        for entry in entries:
            path = f"{folder}/{entry.name}".removeprefix("/")
            if entry.name.startswith(".") or entry.name in _TOOLING or _matches(path, exclude):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(path)
            elif entry.is_symlink() and os.path.isdir(entry):
                listing.skipped[path] = "a link to a folder"
            elif not _matches(path, include):
                listing.skipped[path] = "not an included kind of file"
            elif entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(root):
                listing.skipped[path] = "a link that leads out of the folder"
            else:
                listing.files.append(path)
    listing.files.sort()
    return listing


def read(path: Path) -> str:
    """Return a file's text, with line feeds alone, or raise `NotText` or `OSError`."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise NotText("not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise NotText("larger than 20 MB; split it")
    try:
        text = path.read_text("utf-8-sig")
        if "\0" not in text:
            return text
    except UnicodeDecodeError:
        pass
    raise NotText("binary, or not UTF-8; if it is text, save it as UTF-8")


def _matches(path: str, patterns: Sequence[str]) -> bool:
    names = path.lower(), path.lower().rpartition("/")[2]
    plain = [each.lower().removeprefix("./").removeprefix("**/").rstrip("/") for each in patterns]
    return any(fnmatchcase(name, pattern) for pattern in plain for name in names)
