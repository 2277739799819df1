"""Which commands an allow-list covers.

Nothing here looks for dangerous syntax. A command is covered only if all of it fits a small
grammar in which a POSIX shell can do nothing but start one program with arguments.
"""

import re
import shlex
from collections.abc import Iterable

from koog import ConfigError

_PLAIN = r"""[\w \t@%+=:,./~-]++|'[^']*+'|"[^"$`\\]*+\""""
_ENTRY = re.compile(rf"(?:{_PLAIN})++")
_COMMAND = re.compile(rf"(?:{_PLAIN}|[*?])++")


class AllowList:
    """Each entry is the words that a command must begin with."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = tuple(entries)
        for entry in self.entries:
            if not isinstance(entry, str) or not _ENTRY.fullmatch(entry) or not entry.strip():
                raise ConfigError(
                    f"Cannot allow {entry!r}. An entry is the first words of a command, such as "
                    '"git status", with no wildcards or operators. Any arguments may follow them.'
                )
        self._prefixes = [shlex.split(entry) for entry in self.entries]

    def covers(self, command: str) -> bool:
        if not _COMMAND.fullmatch(command := command.strip(" \t\n")):
            return False
        words = shlex.split(command)
        return any(words[: len(prefix)] == prefix for prefix in self._prefixes)
