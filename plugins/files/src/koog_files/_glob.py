"""Which files a search's `glob` chooses."""

import re

from koog import ToolError
from koog_files._ignore import Patterns

MAX_GLOB_LENGTH = 1_000
MAX_ALTERNATIVES = 100

_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


class Glob:
    """A pattern as in `.gitignore`, with `{a,b}` for either, and a first `!` for all but these."""

    def __init__(self, text: str, start: str) -> None:
        if len(text) > MAX_GLOB_LENGTH:
            raise ToolError(f"The glob is longer than {MAX_GLOB_LENGTH} characters.")
        self._start = start
        self._is_negated = text.startswith("!")
        text = re.sub(r"^\./", "/", text.removeprefix("!"))
        if text.endswith("/"):
            text += "**"
        self._patterns = Patterns(_expand(text))

    def fits(self, file: str) -> bool:
        """A model may count a glob's folders from the root, or from where the search starts."""
        spellings = {file, file.removeprefix(self._start)}
        return any(map(self._patterns.judge, spellings)) != self._is_negated


def _expand(text: str) -> list[str]:
    done: list[str] = []
    waiting = [text]
    while waiting:
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise ToolError(f"The glob has more than {MAX_ALTERNATIVES} alternatives. Widen it.")
        text = waiting.pop()
        braces = _BRACES.search(text)
        if braces is None:
            done.append(text)
        else:
            before = text[: braces.start()]
            after = text[braces.end() :]
            waiting += [before + each + after for each in braces[1].split(",")]
    return done
