"""What `include` and `exclude` choose. Both are read as in `.gitignore`, in any letter case."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


class Selection:
    """Paths are relative to the folder. Of the patterns that match one, the last decides."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = [_compile(each.lower()) for each in include]
        self._exclude = [_Exclusion(each.lower()) for each in exclude]

    def includes(self, file: str) -> bool:
        for pattern in reversed(self._include):
            if pattern.match_file(file.lower()):
                return bool(pattern.include)
        return False

    def excludes(self, path: str, *, is_folder: bool) -> bool:
        """Whether this entry itself is left out. The folders above it are the caller's to check."""
        path = path.lower()
        for rule in reversed(self._exclude):
            if rule.matches_as_glob(path):
                return True
            if rule.matches_as_in_git(path, is_folder=is_folder):
                return not rule.is_exception
        return False


class _Exclusion:
    def __init__(self, text: str) -> None:
        self.is_exception = text.startswith("!")
        self._glob = text.removeprefix("./").removeprefix("**/").rstrip("/")
        self._folders_only = text.endswith("/")
        self._pattern = _compile(text.rstrip("/"))

    def matches_as_glob(self, path: str) -> bool:
        """The wider reading, in which `*` spans folders. Users' lists rely on it to hide files."""
        name = path.rpartition("/")[2]
        return fnmatchcase(name, self._glob) or fnmatchcase(path, self._glob)

    def matches_as_in_git(self, path: str, *, is_folder: bool) -> bool:
        if self._folders_only and not is_folder:
            return False
        found = self._pattern.match_file(path)
        # pathspec captures a group when the pattern names only a folder above the path.
        return found is not None and found.match.lastgroup is None


def _compile(text: str) -> GitIgnoreSpecPattern:
    try:
        return GitIgnoreSpecPattern(re.sub(r"^(!?)\./", r"\1/", text))
    except (ValueError, re.error):  # in git, a malformed pattern matches nothing
        return GitIgnoreSpecPattern("")
