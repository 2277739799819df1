"""What a listing or a search passes over, unless its path names it."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress

import re2  # type: ignore[import-untyped]
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from koog import ToolError
from koog_files._filesystem import FAILURES, FileSystem
from koog_files._text import lines, read_text

_MAX_MATCHER_BYTES = 64 * 2**20  # RE2's default is too little for some thousands of patterns
_PACKAGES = ("node_modules", "__pycache__", "site-packages")
# Other hidden folders are caches, or hold keys, as `.ssh` and `.aws` do.
_HIDDEN_SOURCE = (
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".ci"),
    *(".devcontainer", ".husky", ".changeset", ".storybook", ".well-known", ".agents"),
)


class Ignored:
    """Judges the entries of one walk, which must not enter the folders that it rejects."""

    def __init__(self, fs: FileSystem, start: str, *, gitignore: bool) -> None:
        """`start` is where the walk begins, as the file system spells it, with its slash."""
        self._fs = fs
        self._reads_git = gitignore
        self._patterns: dict[str, Patterns] = {}
        # To name an ignored folder is to ask for all that is in it.
        if any(self._by_git(folder) for folder in [start, *_folders_above(start)]):
            self._reads_git = False

    def __contains__(self, entry: str) -> bool:
        if entry.endswith("/"):
            name = posixpath.basename(entry.rstrip("/"))
            if name in _PACKAGES or (name.startswith(".") and name not in _HIDDEN_SOURCE):
                return True
        return self._by_git(entry)

    def _by_git(self, entry: str) -> bool:
        """The nearest `.gitignore` that names the entry decides."""
        if not self._reads_git:
            return False
        for folder in _folders_above(entry):
            verdict = self._patterns_in(folder).judge(entry.removeprefix(folder))
            if verdict is not None:
                return verdict
        return False

    def _patterns_in(self, folder: str) -> "Patterns":
        if folder not in self._patterns:
            try:
                text = read_text(self._fs, f"{folder}.gitignore")
            except FAILURES:  # most folders have none
                text = ""
            self._patterns[folder] = Patterns(lines(text))
        return self._patterns[folder]


def _folders_above(entry: str) -> list[str]:
    """Return them from the nearest to the root, which is the empty text."""
    folders = []
    while entry:
        parent, slash, _ = entry.rstrip("/").rpartition("/")
        entry = parent + slash
        folders.append(entry)
    return folders


class Patterns:
    """Lines as in `.gitignore`. RE2 matches them, since a repository or a model wrote them."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._options = re2.Options()
        self._options.log_errors = False
        self._options.max_mem = _MAX_MATCHER_BYTES
        self._all = re2.Set.SearchSet(self._options)
        self._rules: list[tuple[str, str]] = []  # each as it was written, and as a regex
        for text in texts:
            with suppress(ValueError, re2.error):  # in git, a malformed pattern matches nothing
                # `judge` tells folders from files, so the regex need not.
                regex, _ = GitIgnoreSpecPattern.pattern_to_regex(re.sub(r"/ *$", "", text))
                if isinstance(regex, str):
                    self._all.Add(regex)
                    self._rules.append((text.rstrip(), regex))
        if self._rules:
            try:
                self._all.Compile()
            except re2.error as error:
                raise ToolError(
                    "A .gitignore has too many patterns. Set the `gitignore` option of these "
                    "tools to false."
                ) from error

    def judge(self, entry: str) -> bool | None:
        """Whether the last pattern that names the entry itself is no exception, if one does."""
        if not self._rules:
            return None
        path = entry.rstrip("/").encode(errors="replace").decode()
        for index in sorted(self._all.Match(path) or (), reverse=True):
            text, regex = self._rules[index]
            if text.endswith("/") and not entry.endswith("/"):
                continue
            # pathspec captures a group when the pattern names only a folder above the path.
            if re2.search(regex, path, self._options).lastgroup is None:
                return not text.startswith("!")
        return None
