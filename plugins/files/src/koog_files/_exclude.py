"""Which paths the `exclude` option keeps out of reach."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


class Exclusions:
    """Patterns as in `.gitignore`, in any letter case. Paths are relative to the root."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._rules = [_Rule(each.casefold()) for each in patterns]

    def hides(self, path: str, *, is_folder: bool) -> bool:
        """Whether this entry, or a folder above it, is excluded."""
        while path:
            if self.hides_entry(path, is_folder=is_folder):
                return True
            path = path.rpartition("/")[0]
            is_folder = True
        return False

    def hides_entry(self, path: str, *, is_folder: bool) -> bool:
        """Whether this entry itself is excluded. The last pattern that names it decides."""
        path = path.casefold()
        for rule in reversed(self._rules):
            if rule.matches_as_glob(path):
                return True
            if rule.matches_as_in_git(path, is_folder=is_folder):
                return not rule.is_exception
        return False


class _Rule:
    def __init__(self, text: str) -> None:
        self.is_exception = text.startswith("!")
        self._glob = text.removeprefix("./").strip("/")
        self._folders_only = text.endswith("/")
        self._pattern = GitIgnoreSpecPattern("")
        with suppress(ValueError, re.error):  # in git, a malformed pattern matches nothing
            self._pattern = GitIgnoreSpecPattern(re.sub(r"^(!?)\./", r"\1/", text).rstrip("/"))

    def matches_as_glob(self, path: str) -> bool:
        """The wider reading, in which `*` spans folders and outer slashes mean nothing.

        Users' lists rely on it, so git's reading alone would expose files.
        """
        name = path.rpartition("/")[2]
        return fnmatchcase(name, self._glob) or fnmatchcase(path, self._glob)

    def matches_as_in_git(self, path: str, *, is_folder: bool) -> bool:
        if self._folders_only and not is_folder:
            return False
        found = self._pattern.match_file(path)
        # pathspec captures a group when the pattern names only a folder above the path.
        return found is not None and found.match.lastgroup is None
