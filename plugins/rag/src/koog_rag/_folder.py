"""Finding and reading the files in a folder."""

from __future__ import annotations

import os
import stat
from collections.abc import Container, Sequence
from pathlib import Path

import attrs

from koog.errors import ConfigError
from koog_rag._patterns import Selection

MAX_TEXT_BYTES = 20 * 2**20
MAX_DOCUMENT_BYTES = 100 * 2**20
_TOOLING = {"node_modules", "__pycache__", "site-packages"}
_HIDDEN = (".", "~$")  # Office keeps a hidden `~$name.docx` beside a file that is open


class NotText(Exception):
    """The file was read, and is not for the index. The message says why."""


class NotNow(Exception):
    """The file may be readable another time, so it keeps its passages. The message says why."""


@attrs.define
class Listing:
    """Paths are relative to the folder, with forward slashes."""

    files: list[str] = attrs.Factory(list)
    skipped: dict[str, str] = attrs.Factory(dict)
    unreadable: set[str] = attrs.Factory(set)

    def fail(self, path: str, error: OSError | NotNow) -> None:
        self.unreadable.add(path)
        self.skipped[path] = (
            f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        )

    def hides(self, path: str) -> bool:
        """Whether this file, or a folder above it, could not be read."""
        return any(each.as_posix() in self.unreadable for each in (Path(path), *Path(path).parents))


def scan(
    root: Path,
    include: Sequence[str],
    exclude: Sequence[str],
    *,
    by_name: bool,
    also: Container[str],
) -> Listing:
    """List the files that are included, or in `also`, and not excluded.

    With `by_name` the patterns are kinds of file, and do not take all of a folder called `a.md`.
    """
    selection = Selection(include, exclude)
    listing = Listing()
    folders = [""]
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
            if entry.name.startswith(_HIDDEN) or entry.name in _TOOLING:
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if selection.excludes(path, is_folder=is_folder):
                continue
            if is_folder:
                folders.append(path)
            elif entry.is_symlink() and os.path.isdir(entry):
                listing.skipped[path] = "a link to a folder"
            elif path not in also and not selection.includes(entry.name if by_name else path):
                listing.skipped[path] = "not an included kind of file"
            elif entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(root):
                listing.skipped[path] = "a link that leads out of the folder"
            elif entry.is_symlink() and _leads_to_excluded(root, path, selection):
                listing.skipped[path] = "a link to an excluded file"
            else:
                listing.files.append(path)
    listing.files.sort()
    return listing


def read(path: Path, max_bytes: int) -> bytes:
    """Return a file's bytes, or raise `NotText` or `OSError`."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise NotText("not a regular file")
    if status.st_size > max_bytes:
        raise NotText(f"larger than {max_bytes // 2**20} MB; split it")
    return path.read_bytes()


def name_of(folder: str | os.PathLike[str]) -> str:
    """Return the name as it was given, not as links resolve: `current` may point anywhere."""
    return Path(os.path.abspath(folder)).name or "root"


def is_another(indexed_from: str, folder: str | os.PathLike[str]) -> bool:
    """Whether passages came from a different folder. One that is gone may have moved here."""
    try:
        return os.path.isdir(indexed_from) and not os.path.samefile(indexed_from, folder)
    except FileNotFoundError:
        return True


def _leads_to_excluded(root: Path, link: str, selection: Selection) -> bool:
    target = Path(os.path.realpath(root / link)).relative_to(root)
    return any(
        selection.excludes(each.as_posix(), is_folder=each != target)
        for each in (target, *target.parents[:-1])
    )
